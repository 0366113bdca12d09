// Package watch reports each new message once, and in order within its chat.
//
// Live events make it quick, and history makes it right: after every connection and at every poll,
// a sweep reads the chats that were active and hands over whatever the ledger does not know.
// The service's timestamps decide what is new, so this machine's clock may be hours wrong.
package watch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
)

// grace is how far a message's timestamp may lag behind the newest activity and still be looked for.
const grace = 5 * time.Minute

// Timing holds a watcher's delays. A zero field is the default.
type Timing struct {
	// Poll is the pause between looks for messages that raised no event.
	Poll time.Duration
	// FirstRetry and LongestRetry bound the growing pause between attempts to reconnect.
	FirstRetry, LongestRetry time.Duration
}

func (t Timing) orDefault() Timing {
	return Timing{cmp.Or(t.Poll, 5*time.Second), cmp.Or(t.FirstRetry, 100*time.Millisecond), cmp.Or(t.LongestRetry, 15*time.Second)}
}

// Options selects messages. The zero value selects what other people write in any chat that may be read.
type Options struct {
	// Chats are IDs of any kind, or exact titles.
	Chats []string
	// From is part of the sender's name or ID.
	From       string
	IncludeOwn bool
	// MaxText is where a message's text is cut. The default is plain.MaxText.
	MaxText int
	Timing  Timing
}

// Listener receives what a Watcher finds. An error from any of its functions ends Run with that error.
type Listener struct {
	// Message gets each message. One that it refuses with an error is still new afterwards.
	Message func(Message) error
	// Idle, when set, is called whenever all that was found has been handed over.
	Idle func() error
	// Link, when set, is told once why the connection was lost, and nil when it is back.
	Link func(lost error) error
}

// Watcher follows some chats, or all. Call one of its Start methods, or Resume, and then Run.
// It is not safe for concurrent use.
type Watcher struct {
	guard   *policy.Guard
	options Options
	// chosen are the chats that the caller named, and named the IDs under which those hold messages.
	chosen []chat.Chat
	named  []string

	ledger ledger
	chats  map[string]*chatState
	// horizon is how far back the next survey must reach.
	horizon time.Time
	// settled is a time before which no message is known to be waiting.
	settled time.Time
	// swept is when the last complete sweep began, by this machine's clock, and rules were the rights then.
	swept time.Time
	rules policy.Rules
}

// New finds the chats to watch, and refuses those that may not be read.
func New(ctx context.Context, guard *policy.Guard, options Options) (*Watcher, error) {
	w := newWatcher(guard, options)
	for _, typed := range options.Chats {
		found, err := lookup.Chat(ctx, guard, typed)
		if err != nil {
			return nil, err
		}
		members, err := guard.Members(ctx, found.ID, policy.Read)
		if err != nil {
			return nil, err
		}
		w.chosen = append(w.chosen, found)
		for _, member := range members {
			if !slices.Contains(w.named, member.ID) {
				w.named = append(w.named, member.ID)
			}
		}
	}
	rules, err := guard.Rules()
	if ids, finite := w.scope(rules); err == nil && finite && len(ids) == 0 {
		err = w.nothingReadable()
	}
	return w, err
}

func newWatcher(guard *policy.Guard, options Options) *Watcher {
	options.Timing, options.MaxText = options.Timing.orDefault(), cmp.Or(options.MaxText, plain.MaxText)
	return &Watcher{guard: guard, options: options, ledger: ledger{seen: map[key]int64{}}, chats: map[string]*chatState{}}
}

func (w *Watcher) nothingReadable() error {
	return chat.Errorf(chat.Forbidden, "there is no chat to watch that may be read; only the user may allow one, with: %s", w.guard.AllowCommand("CHAT --read"))
}

// Run hands over messages until ctx ends, the listener stops it, or a failure comes that waiting cannot cure,
// such as a dead token. A later Run goes on where this one ended.
func (w *Watcher) Run(ctx context.Context, listener Listener) error {
	timing := w.options.Timing
	r := &run{Watcher: w, listener: listener, pauses: backoff.ExponentialBackOff{
		InitialInterval: timing.FirstRetry, MaxInterval: timing.LongestRetry, Multiplier: 2, RandomizationFactor: 0.25,
	}}
	for {
		err := r.follow(ctx)
		if stop, ok := errors.AsType[stopped](err); ok {
			return stop.error
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !curable(err):
			return err
		}
		if err := r.report(err); err != nil {
			return err
		}
		if err := chat.Sleep(ctx, r.pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// stopped marks a listener's error, which no retry may swallow.
type stopped struct{ error }

func asStop(err error) error {
	if err == nil {
		return nil
	}
	return stopped{err}
}

// curable includes Validation, since that is how a config file looks in the middle of an edit.
func curable(err error) bool {
	return slices.Contains([]chat.Code{chat.Unavailable, chat.RateLimited, chat.Validation, chat.Internal}, chat.CodeOf(err))
}

// gone reports a chat that was deleted or closed, which is no reason to stop watching the others.
func gone(err error) bool {
	return chat.CodeOf(err) == chat.NotFound || chat.CodeOf(err) == chat.Forbidden
}
