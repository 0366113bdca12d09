package watch

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
)

// FeedOptions configures a Feed.
type FeedOptions struct {
	Chats *policy.Guard
	// Home is the state folder, which holds the list.
	Home string
	// Push gets the allowed senders' messages in the watched chats.
	Push func(Message) error
	// Stopped is told of a failure that waiting cannot cure. Any call to the Feed then tries again.
	Stopped func(error)
	Timing  Timing
}

// Feed follows a saved list of chats with one Watcher. Other processes may edit the list at any time.
// It is safe for concurrent use.
type Feed struct {
	FeedOptions
	life context.Context
	list listFile

	// turn is held to change the fields below. The running watcher reads members, so it is halted first.
	turn    chan struct{}
	watcher *Watcher
	members map[string][]string
	refused map[string]error
	halt    func()

	mu sync.Mutex
	// problem is why nothing is arriving, and dead says that the watcher has given up.
	problem error
	dead    bool
}

// NewFeed returns a feed that lasts until life ends. It does no work yet.
func NewFeed(life context.Context, options FeedOptions) *Feed {
	options.Timing = options.Timing.orDefault()
	return &Feed{
		FeedOptions: options, life: life, list: listFile(filepath.Join(options.Home, "watched-"+options.Chats.Traits().Name+".json")),
		turn: make(chan struct{}, 1), members: map[string][]string{}, halt: func() {},
		watcher: newWatcher(options.Chats, Options{IncludeOwn: true, Timing: options.Timing}),
	}
}

// Run keeps to the list until the feed's life ends, and returns once nothing more will be pushed.
func (f *Feed) Run() {
	for ticks := time.Tick(f.Timing.Poll); f.life.Err() == nil; {
		_, _ = f.sync(f.life, false) // a broken list is reported by the next call that needs it
		select {
		case <-ticks:
		case <-f.life.Done():
		}
	}
	f.turn <- struct{}{}
	f.halt()
	<-f.turn
}

// sync makes the watcher follow the list, and returns why it cannot follow some entries.
// What has failed for good is tried again only when asked.
func (f *Feed) sync(ctx context.Context, asked bool) (refused map[string]error, err error) {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	entries, err := f.list.load()
	if err != nil {
		return nil, err
	}
	members, refused := map[string][]string{}, map[string]error{}
	var added []*Watcher
	for _, entry := range entries {
		id := entry.ChatID
		if following, ok := f.members[id]; ok {
			members[id] = following
		} else if before := f.refused[id]; before != nil && !curable(before) && !asked {
			refused[id] = before
		} else if started, err := f.start(ctx, id); err != nil {
			refused[id] = err
			f.announce(err, asked)
		} else {
			members[id], added = started.named, append(added, started)
		}
	}
	f.refused = refused
	if _, dead := f.health(); len(added) > 0 || len(members) != len(f.members) || dead && asked {
		f.restart(members, added)
	}
	return refused, nil
}

// announce reports a login that was dead from the start, which no running watcher is there to notice.
func (f *Feed) announce(err error, asked bool) {
	code := chat.CodeOf(err)
	if asked || code != chat.AuthRequired && code != chat.LoggedOut {
		return
	}
	if _, dead := f.health(); !dead {
		f.setHealth(err, true)
		f.Stopped(err)
	}
}

func (f *Feed) start(ctx context.Context, chatID string) (*Watcher, error) {
	started, err := New(ctx, f.Chats, Options{Chats: []string{chatID}})
	if err != nil {
		return nil, err
	}
	return started, started.StartNow(ctx)
}

// restart loses nothing, since the watcher keeps its position.
func (f *Feed) restart(members map[string][]string, added []*Watcher) {
	f.halt()
	for _, started := range added {
		f.watcher.adopt(started)
	}
	f.members, f.watcher.named = members, slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(members))...))))
	f.setHealth(nil, false)
	if len(members) == 0 || f.life.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(f.life)
	var running sync.WaitGroup
	f.halt = func() { cancel(); running.Wait() }
	running.Go(func() {
		err := f.watcher.Run(ctx, Listener{Message: f.pass, Link: func(lost error) error { f.setHealth(lost, false); return nil }})
		if ctx.Err() == nil {
			f.setHealth(err, true)
			f.Stopped(err)
		}
	})
}

// pass reads the list afresh, so that a sender or chat removed by another process is out at once.
func (f *Feed) pass(message Message) error {
	entries, err := f.list.load()
	if slices.ContainsFunc(entries, func(entry Entry) bool {
		return slices.Contains(f.members[entry.ChatID], message.raw.ChatID) && entry.allows(message.raw.Sender)
	}) {
		return f.Push(message)
	}
	return err
}

func (f *Feed) health() (problem string, dead bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.problem != nil {
		problem = chat.Describe(f.problem)
	}
	return problem, f.dead
}

func (f *Feed) setHealth(problem error, dead bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.problem, f.dead = problem, dead
}
