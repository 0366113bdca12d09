package watch_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/watch"
)

// window is one more process with a feed.
func (w world) window() (*watch.Feed, *recording) {
	r := &recording{t: w.t}
	feed := watch.NewFeed(w.t.Context(), watch.FeedOptions{
		Chats: w.Open(app.Options{}).Chats, Home: w.Home, Timing: polling, Push: r.add,
		Stopped: func(err error) { _ = r.locked(func() { r.ended = err }) },
	})
	var running sync.WaitGroup
	running.Go(feed.Run)
	w.t.Cleanup(running.Wait)
	return feed, r
}

func (w world) follow(feed *watch.Feed, chatID string, senders ...string) {
	w.t.Helper()
	_, err := feed.Watch(w.t.Context(), chatID, senders)
	w.must(err)
}

func TestWindowsShareTheListAndEachHearsEveryMessage(t *testing.T) {
	w := newWorld(t)
	w.say(alice, "before")
	first, one := w.window()
	_, two := w.window()
	w.follow(first, "Alice")
	apptest.Eventually(t, "the other window follows", func() bool { return w.Beeper.Subscribers() == 2 })
	w.say(bob, "not watched")
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "mine", Sender: beepertest.Self})
	w.say(alice, "hello")
	one.expect("hello")
	two.expect("hello")

	w.follow(first, beepertest.MergedChat)
	if removed, err := first.Unwatch(t.Context(), "alice"); !removed || err != nil {
		t.Fatal(removed, err)
	}
	w.say(alice, "no longer watched")
	w.say(beepertest.MergedSignalMember, "merged")
	one.expect("merged")
}

func TestEditsFromManyWindowsAreAllKeptOwnerOnly(t *testing.T) {
	w := newWorld(t)
	var editing sync.WaitGroup
	for range 6 {
		feed, _ := w.window()
		id := w.Beeper.AddChat(beepertest.Chat{Participants: []beepertest.User{beepertest.Bob}}).ID
		editing.Go(func() {
			if _, err := feed.Watch(t.Context(), id, nil); err != nil {
				t.Error(err)
			}
		})
	}
	editing.Wait()
	later, _ := w.window()
	if watched, _, err := later.List(t.Context()); len(watched) != 6 || err != nil {
		t.Errorf("got %+v, %v", watched, err)
	}
	if info, err := os.Stat(filepath.Join(w.Home, "watched-beeper.json")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestSendersAreAllowedByIDAlone(t *testing.T) {
	w := newWorld(t)
	twin := beepertest.User{ID: "@twin:beeper.local", Name: "Bob"}
	group := w.Beeper.AddChat(beepertest.Chat{Group: true, Participants: []beepertest.User{beepertest.Alice, beepertest.Bob, twin}}).ID
	feed, r := w.window()
	for code, senders := range map[chat.Code][][]string{chat.Validation: {{"Bob"}, {}}, chat.NotFound: {{"Carol"}, {""}}} {
		for _, typed := range senders {
			if _, err := feed.Watch(t.Context(), group, typed); chat.CodeOf(err) != code {
				t.Errorf("%q: got %v, want %s", typed, err, code)
			}
		}
	}
	w.follow(feed, group, "alice", "+1 415 555 0102")
	for i, sender := range []beepertest.User{twin, {ID: "@fake:beeper.local", Name: beepertest.Alice.ID}, beepertest.Alice, beepertest.Bob} {
		w.Beeper.AddMessage(group, beepertest.Message{Text: sender.ID, Sender: sender, Time: time.Now().Add(time.Duration(i) * time.Millisecond)})
	}
	r.expect(beepertest.Alice.ID, beepertest.Bob.ID)
}

func TestAChatThatIsClosedIsWithheldAndStopsNoOther(t *testing.T) {
	w := newWorld(t)
	feed, r := w.window()
	w.follow(feed, alice)
	w.follow(feed, bob)
	w.Configure(`"allowed": [{"id": "` + bob + `"}]`)
	w.duringGap(func() { w.say(alice, "closed") })
	w.say(bob, "open")
	r.expect("open")
	if watched, withheld, err := feed.List(t.Context()); len(watched) != 1 || withheld != 1 || err != nil {
		t.Errorf("got %+v, %d, %v", watched, withheld, err)
	}
	if removed, err := feed.Unwatch(t.Context(), alice); !removed || err != nil {
		t.Error(removed, err)
	}
}

func TestAFeedStopsAtADeadTokenAndSaysWhy(t *testing.T) {
	w := newWorld(t)
	feed, running := w.window()
	w.follow(feed, alice)
	w.Beeper.Revoke(w.Beeper.Token)
	_, startedLater := w.window()
	for _, r := range []*recording{running, startedLater} {
		r.until("it stops", func() bool { return false })
		_ = r.locked(func() {
			if chat.CodeOf(r.ended) != chat.AuthRequired {
				t.Errorf("it stopped with %v", r.ended)
			}
		})
	}
	if watched, _, err := feed.List(t.Context()); err != nil || !strings.HasPrefix(watched[0].Problem, "AUTH_REQUIRED") {
		t.Errorf("got %+v, %v", watched, err)
	}
}

func TestABrokenListIsReportedAndKept(t *testing.T) {
	w := newWorld(t)
	path := w.Write(".chatferry/watched-beeper.json", []byte("[{"))
	feed, _ := w.window()
	_, err := feed.Watch(t.Context(), alice, nil)
	if kept, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) || string(kept) != "[{" {
		t.Errorf("got %v, and the file holds %s", err, kept)
	}
}
