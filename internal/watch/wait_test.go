package watch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/watch"
)

// look is one call by a process that knows nothing but the cursor.
func (w world) look(cursor string, chats ...string) watch.Batch {
	w.t.Helper()
	watcher := w.watcher(watch.Options{Chats: chats})
	w.must(watcher.Resume(cursor))
	batch, err := watcher.Wait(w.t.Context(), 0)
	w.must(err)
	return batch
}

func (w world) cursorNow(chats ...string) string {
	w.t.Helper()
	watcher := w.watcher(watch.Options{Chats: chats})
	w.must(watcher.StartNow(w.t.Context()))
	return watcher.Cursor()
}

func TestCursorsNeitherLoseNorRepeat(t *testing.T) {
	w := newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		chats := []string{w.Beeper.AddChat(beepertest.Chat{}).ID, w.Beeper.AddChat(beepertest.Chat{}).ID}
		cursor, clock := w.cursorNow(chats...), time.Now()
		for round := range rapid.IntRange(1, 3).Draw(t, "rounds") {
			var want, got []string
			count := rapid.SampledFrom([]int{0, 1, 5, 45}).Draw(t, "count")
			for i := range count {
				clock = clock.Add(rapid.SampledFrom([]time.Duration{0, 0, time.Millisecond, time.Second}).Draw(t, "step"))
				at := clock.Add(-time.Duration(rapid.IntRange(0, 1).Draw(t, "late")) * time.Millisecond)
				text := fmt.Sprint(round, ".", i, strings.Repeat("x", rapid.SampledFrom([]int{0, 0, 2500}).Draw(t, "length")))
				want = append(want, w.sayAt(rapid.SampledFrom(chats).Draw(t, "chat"), text, at).ID)
			}
			for more := true; more; {
				batch := w.look(cursor, chats...)
				cursor, more = batch.Cursor, batch.More
				for _, message := range batch.Messages {
					got = append(got, message.MessageID)
				}
			}
			if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestALongBacklogIsPagedBehindAShortCursor(t *testing.T) {
	for _, step := range []time.Duration{time.Millisecond, time.Minute, 0} {
		w := newWorld(t)
		start := time.Now().Add(-300 * step)
		watcher := w.watcher(watch.Options{})
		watcher.StartAt(start)
		cursor, want := watcher.Cursor(), w.sayMany(alice, 300, start, step)
		var got []string
		for more := true; more; {
			batch := w.look(cursor)
			cursor, more, got = batch.Cursor, batch.More, append(got, textsOf(batch.Messages)...)
			if len(batch.Messages) == len(want) || step > 0 && len(cursor) > 290 {
				t.Fatalf("%d messages, and a cursor of %d characters", len(batch.Messages), len(cursor))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || !w.look(cursor).TimedOut {
			t.Errorf("%s apart: %s", step, diff)
		}
	}
}

func TestMessagesFromTheFutureDoNotCarryTheCursorAway(t *testing.T) {
	w := newWorld(t)
	cursor := w.cursorNow()
	w.sayMany(bob, 40, time.Now().Add(time.Hour), time.Minute)
	cursor = w.look(cursor).Cursor
	w.say(alice, "now")
	if got := textsOf(w.look(cursor).Messages); !slices.Equal(got, []string{"now"}) {
		t.Errorf("got %q", got)
	}
}

func TestAWaitStartsAfterTheUsersLastMessage(t *testing.T) {
	for _, replies := range []int{1, 45} {
		w := newWorld(t)
		now := time.Now()
		w.sayAt(alice, "answered", now)
		w.Beeper.AddMessage(alice, beepertest.Message{Text: "question", Sender: beepertest.Self, Time: now})
		want := w.sayMany(alice, replies, now, time.Millisecond)
		watcher := w.watcher(watch.Options{Chats: []string{alice}, IncludeOwn: true})
		w.must(watcher.StartAfterOwn(t.Context()))
		batch, err := watcher.Wait(t.Context(), 0)
		if diff := cmp.Diff(want, textsOf(batch.Messages)); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
		w.sayAt(alice, "crossed in the post", now.Add(-time.Second))
		if got := textsOf(w.look(batch.Cursor, alice).Messages); replies == 1 && !slices.Equal(got, []string{"crossed in the post"}) {
			t.Errorf("then got %q", got)
		}
	}
}

func TestAWaitDuringAnOutageSaysSoAndKeepsItsPlace(t *testing.T) {
	w := newWorld(t)
	cursor := w.cursorNow()
	w.say(alice, "meanwhile")
	w.Beeper.Inject(beepertest.Fault{Every: 1})
	batch := w.look(cursor)
	w.Beeper.ClearFaults()
	if !strings.HasPrefix(batch.Warning, "UNAVAILABLE") || len(w.look(batch.Cursor).Messages) != 1 {
		t.Errorf("got %+v", batch)
	}
}

func TestACursorIsRefusedWhenDamagedOrForAnotherChat(t *testing.T) {
	w := newWorld(t)
	w.say(alice, "hello")
	cursor := w.cursorNow(alice)
	w.must(w.watcher(watch.Options{Chats: []string{"Alice"}}).Resume(" " + cursor + "\n"))
	for _, err := range []error{
		w.watcher(watch.Options{Chats: []string{alice}}).Resume(cursor[:len(cursor)-8]),
		w.watcher(watch.Options{Chats: []string{bob}}).Resume(cursor),
		w.watcher(watch.Options{}).Resume(cursor),
	} {
		if chat.CodeOf(err) != chat.Validation {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzResume(f *testing.F) {
	w := apptest.New(f)
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "hello"})
	guard := w.Open(app.Options{}).Chats
	seed, err := watch.New(f.Context(), guard, watch.Options{})
	if err != nil || seed.StartNow(f.Context()) != nil {
		f.Fatal("no cursor to start from")
	}
	for _, cursor := range []string{seed.Cursor(), "", "w1.", "w1.AAAAAA", "w1.é"} {
		f.Add(cursor)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		resumed, _ := watch.New(t.Context(), guard, watch.Options{})
		if resumed.Resume(cursor) == nil && resumed.Resume(resumed.Cursor()) != nil {
			t.Errorf("%q was accepted, and its successor is not", cursor)
		}
	})
}
