package watch_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/watch"
)

const (
	alice  = beepertest.WhatsAppChat
	bob    = beepertest.SignalChat
	erin   = beepertest.IMessageChat
	family = beepertest.FamilyGroup
)

var (
	// eventsOnly never polls within a test, and polling does all the time.
	eventsOnly = watch.Timing{Poll: time.Hour, FirstRetry: time.Millisecond, LongestRetry: 10 * time.Millisecond}
	polling    = watch.Timing{Poll: 10 * time.Millisecond, FirstRetry: time.Millisecond, LongestRetry: 10 * time.Millisecond}
)

type world struct {
	*apptest.World
	t     *testing.T
	guard *policy.Guard
}

func newWorld(t *testing.T, options ...beepertest.Options) world {
	t.Helper()
	w := apptest.New(t, options...)
	return world{w, t, w.Open(app.Options{}).Chats}
}

func (w world) say(chatID, text string) beepertest.Message {
	return w.sayAt(chatID, text, time.Time{})
}

func (w world) sayAt(chatID, text string, at time.Time) beepertest.Message {
	return w.Beeper.AddMessage(chatID, beepertest.Message{Text: text, Time: at})
}

// sayMany writes numbered messages a step apart, and returns their texts.
func (w world) sayMany(chatID string, count int, first time.Time, step time.Duration) (texts []string) {
	for i := range count {
		texts = append(texts, w.sayAt(chatID, fmt.Sprint("message ", i), first.Add(time.Duration(i)*step)).Text)
	}
	return texts
}

func (w world) watcher(options watch.Options) *watch.Watcher {
	w.t.Helper()
	watcher, err := watch.New(w.t.Context(), w.guard, options)
	if err != nil {
		w.t.Fatal(err)
	}
	return watcher
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// recording is what a running watcher has reported.
type recording struct {
	t *testing.T

	mu       sync.Mutex
	messages []watch.Message
	links    []bool
	idles    int
	ended    error
}

// watch starts a watcher from now, and returns once it is live.
func (w world) watch(options watch.Options) *recording {
	w.t.Helper()
	watcher := w.watcher(options)
	w.must(watcher.StartNow(w.t.Context()))
	return record(w.t, watcher)
}

func record(t *testing.T, watcher *watch.Watcher) *recording {
	t.Helper()
	r := &recording{t: t}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		err := watcher.Run(t.Context(), watch.Listener{
			Message: r.add,
			Link:    func(lost error) error { return r.locked(func() { r.links = append(r.links, lost == nil) }) },
			Idle:    func() error { return r.locked(func() { r.idles++ }) },
		})
		if !errors.Is(err, context.Canceled) {
			_ = r.locked(func() { r.ended = err })
		}
	})
	r.until("it is live", func() bool { return r.idles > 0 })
	return r
}

func (r *recording) add(message watch.Message) error {
	return r.locked(func() { r.messages = append(r.messages, message) })
}

func (r *recording) locked(change func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	return nil
}

func (r *recording) until(what string, holds func() bool) {
	r.t.Helper()
	apptest.Eventually(r.t, what, func() (done bool) {
		_ = r.locked(func() { done = holds() || r.ended != nil })
		return done
	})
}

// expect waits for the last of these texts, and checks that they are all that came since it was last called.
func (r *recording) expect(texts ...string) (got []watch.Message) {
	r.t.Helper()
	r.until(texts[len(texts)-1]+" arrives", func() bool { return slices.Contains(textsOf(r.messages), texts[len(texts)-1]) })
	var ended error
	_ = r.locked(func() { got, r.messages, ended = r.messages, nil, r.ended })
	if diff := cmp.Diff(texts, textsOf(got)); diff != "" {
		r.t.Fatalf("ended with %v; -want +got:\n%s", ended, diff)
	}
	return got
}

// looks waits for some more rounds of the watcher.
func (r *recording) looks(count int) {
	r.t.Helper()
	_ = r.locked(func() { r.idles = 0 })
	r.until("it has looked", func() bool { return r.idles >= count })
}

// duringGap runs while the watcher is disconnected and cannot read anything.
func (w world) duringGap(happen func()) {
	hold, attempts := make(chan struct{}), w.Beeper.Requests(beepertest.RouteEvents)
	w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteEvents, Hold: hold})
	w.Beeper.DropSockets()
	apptest.Eventually(w.t, "it tries again", func() bool { return w.Beeper.Requests(beepertest.RouteEvents) > attempts })
	happen()
	close(hold)
}

func textsOf(messages []watch.Message) (texts []string) {
	for _, message := range messages {
		texts = append(texts, message.Text)
	}
	return texts
}
