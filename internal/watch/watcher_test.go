package watch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/watch"
)

func TestOnlyANewMessageIsNews(t *testing.T) {
	for name, quirks := range map[string]beepertest.Quirks{
		"plain": {}, "repeated events": {RepeatEvents: true}, "events without entries": {OmitEntries: true, RepeatPages: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, beepertest.Options{Quirks: quirks})
			old, recent := w.sayAt(alice, "old", time.Now().Add(-time.Hour)), w.say(alice, "recent")
			r := w.watch(watch.Options{Timing: eventsOnly})
			fresh := w.say(alice, "<p>new &amp; <b>bold</b></p>")
			r.expect("new & bold")

			for _, message := range []beepertest.Message{old, recent, fresh} {
				w.Beeper.UpdateMessage(message.ID, nil)
				w.Beeper.UpdateMessage(message.ID, func(m *beepertest.Message) { m.Text, m.Edited = "edited", true })
				w.Beeper.AddMessage(alice, beepertest.Message{Text: "👍", ReactionTo: message.ID})
			}
			w.sayAt(bob, "backfilled", time.Now().Add(-time.Hour))
			w.Beeper.AddMessage(alice, beepertest.Message{Deleted: true})
			w.Beeper.AddMessage(alice, beepertest.Message{Text: "mine", Sender: beepertest.Self})
			w.say(alice, "last")
			r.expect("last")
		})
	}
}

func TestAGapIsFilledInOrderBeforeAnythingLive(t *testing.T) {
	w := newWorld(t, beepertest.Options{Quirks: beepertest.Quirks{RepeatEvents: true, EmptyPages: true}})
	r := w.watch(watch.Options{Chats: []string{w.Beeper.Chat(alice).LocalID}, Timing: eventsOnly})
	w.say(alice, "before")
	r.expect("before")
	var missed []string
	w.duringGap(func() {
		missed = w.sayMany(alice, 70, time.Now(), 0)
		w.say(bob, "not watched")
	})
	w.say(alice, "after")
	r.expect(append(missed, "after")...)
	r.until("it reports both changes", func() bool { return slices.Equal(r.links, []bool{false, true}) })
}

func TestChatsThatBeginOrWakeDuringAGapAreFound(t *testing.T) {
	w := newWorld(t)
	r := w.watch(watch.Options{Timing: eventsOnly})
	var want []string
	w.duringGap(func() {
		start := time.Now()
		ids := []string{bob, beepertest.MergedSignalMember}
		for range 120 {
			ids = append(ids, w.Beeper.AddChat(beepertest.Chat{Title: "New"}).ID)
		}
		for i, id := range ids {
			want = append(want, w.sayAt(id, fmt.Sprint("hello ", i), start.Add(time.Duration(i)*time.Millisecond)).Text)
		}
	})
	got := r.expect(want...)
	if got[1].Chat != "Dana" || got[1].ChatID != beepertest.MergedSignalMember || got[2].Chat != "New" {
		t.Errorf("got %+v and %+v", got[1], got[2])
	}
}

func TestALateMessageIsStillNews(t *testing.T) {
	w := newWorld(t)
	r := w.watch(watch.Options{Timing: eventsOnly})
	now := time.Now()
	r.expect(w.sayMany(alice, 25, now, time.Millisecond)...)
	w.sayAt(alice, "late and live", now.Add(-3*time.Second))
	r.expect("late and live")
	for i := range 2 {
		w.duringGap(func() {
			w.sayAt(alice, "late in a gap", now.Add(-time.Duration(2-i)*time.Second))
			w.Beeper.UpdateChat(alice, func(c *beepertest.Chat) { c.Unread-- }) // read at once, so the list shows nothing
		})
		r.expect("late in a gap")
	}
}

func TestAWrongClockLosesAndRepeatsNothing(t *testing.T) {
	for _, skew := range []time.Duration{-9 * time.Hour, 9 * time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			w := newWorld(t)
			w.Beeper.Advance(skew)
			w.say(alice, "already there")
			r := w.watch(watch.Options{Timing: eventsOnly})
			w.say(bob, "live")
			r.expect("live")
			w.duringGap(func() { w.say(alice, "missed") })
			r.expect("missed")
		})
	}
}

func TestAMessageFromTheFutureHidesNoOthers(t *testing.T) {
	w := newWorld(t)
	w.sayAt(alice, "next year", time.Now().AddDate(1, 0, 0))
	r := w.watch(watch.Options{Timing: eventsOnly})
	var missed []string
	w.duringGap(func() { missed = w.sayMany(alice, 70, time.Now(), time.Millisecond) })
	r.expect(missed...)
}

func TestOurOwnSendComesOnceUnderItsFinalID(t *testing.T) {
	w := newWorld(t, beepertest.Options{Quirks: beepertest.Quirks{RepeatEvents: true}})
	r := w.watch(watch.Options{IncludeOwn: true, Timing: eventsOnly})
	_, err := w.guard.Send(t.Context(), chat.Outgoing{ID: chat.NewSendID(), ChatID: alice, Text: "mine"})
	w.must(err)
	w.say(alice, "theirs")
	if got := r.expect("mine", "theirs"); !got[0].Own || got[0].MessageID != w.Beeper.Received(alice)[0].MessageID {
		t.Errorf("got %+v", got[0])
	}
}

func TestPollingFindsWhatRaisesNoEvent(t *testing.T) {
	for name, chats := range map[string][]string{"all": nil, "one": {"erin"}, "many": {erin, alice, bob, family, "Dana"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r := w.watch(watch.Options{Chats: chats, Timing: polling})
			first := w.say(erin, "first")
			r.expect("first")
			w.sayAt(erin, "same moment", first.Time)
			r.expect("same moment")
		})
	}
}

func TestAPollCostsTheSameHoweverManyChatsAreQuiet(t *testing.T) {
	w := newWorld(t)
	var quiet []string
	for range 300 {
		quiet = append(quiet, w.Beeper.AddChat(beepertest.Chat{Title: "Quiet"}).ID)
		w.sayAt(quiet[len(quiet)-1], "long ago", time.Now().AddDate(0, -1, 0))
	}
	w.say(alice, "recent")
	for name, chats := range map[string][]string{"all": nil, "named": append(quiet[:100:100], alice)} {
		t.Run(name, func(t *testing.T) {
			w := world{w.World, t, w.guard}
			r := w.watch(watch.Options{Chats: chats, Timing: polling})
			r.looks(1)
			before := w.Beeper.Requests()
			r.looks(5)
			var polls, requests int
			_ = r.locked(func() { polls, requests = r.idles+2, w.Beeper.Requests()-before })
			if requests > 2*polls {
				t.Errorf("%d requests in at most %d polls", requests, polls)
			}
		})
	}
}

func TestMessagesComeWhileOnlyTheEventStreamIsDown(t *testing.T) {
	w := newWorld(t)
	w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteEvents, Every: 1})
	r := w.watch(watch.Options{Timing: eventsOnly})
	w.say(alice, "polled")
	r.expect("polled")
	r.until("it reports one loss", func() bool { return slices.Equal(r.links, []bool{false}) })
}

func TestFailedReadsLoseNothing(t *testing.T) {
	w := newWorld(t)
	r := w.watch(watch.Options{Timing: eventsOnly})
	var missed []string
	w.duringGap(func() {
		missed = w.sayMany(alice, 70, time.Now(), time.Millisecond)
		w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteChats})
		w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteMessages, Skip: 2, Times: 3, CutBody: true})
	})
	r.expect(missed...)
}

func TestADeadTokenEndsTheWatch(t *testing.T) {
	w := newWorld(t)
	r := w.watch(watch.Options{Timing: eventsOnly})
	w.Beeper.Revoke(w.Beeper.Token)
	r.until("it ends", func() bool { return false })
	if chat.CodeOf(r.ended) != chat.AuthRequired || !strings.Contains(r.ended.Error(), "chatferry login") {
		t.Errorf("it ended with %v", r.ended)
	}
}

func TestClosedChatsStaySilentAndOpeningOneReplaysNothing(t *testing.T) {
	w := newWorld(t)
	allow := func(ids ...string) { w.Configure(`"allowed": [{"id": "` + strings.Join(ids, `"}, {"id": "`) + `"}]`) }
	allow(alice, beepertest.MergedWhatsAppMember, beepertest.MergedSignalMember)
	if _, err := watch.New(t.Context(), w.guard, watch.Options{Chats: []string{bob}}); chat.CodeOf(err) != chat.Forbidden {
		t.Errorf("watching a closed chat: %v", err)
	}
	r := w.watch(watch.Options{Timing: eventsOnly})
	w.say(bob, "closed and live")
	w.duringGap(func() {
		for range 60 {
			w.say(w.Beeper.AddChat(beepertest.Chat{}).ID, "closed")
		}
		w.say(beepertest.MergedSignalMember, "in a member")
	})
	r.expect("in a member")

	w.duringGap(func() {
		allow(bob)
		w.say(alice, "closed since")
	})
	r.looks(1)
	r.until("it is back", func() bool { return len(r.links) == 4 })
	w.sayAt(bob, "open", time.Now().Add(time.Second))
	r.expect("open")

	w.Configure(`"allowed": []`)
	if _, err := watch.New(t.Context(), w.guard, watch.Options{}); chat.CodeOf(err) != chat.Forbidden {
		t.Errorf("watching with nothing allowed: %v", err)
	}
}

func TestFromMatchesPartOfANameOrID(t *testing.T) {
	w := newWorld(t)
	byName, byID := w.watch(watch.Options{From: " ZOË ", Timing: eventsOnly}), w.watch(watch.Options{From: "@z1:", Timing: eventsOnly})
	w.say(family, "someone else")
	w.Beeper.AddMessage(family, beepertest.Message{Text: "her", Sender: beepertest.User{ID: "@z1:beeper.local", Name: "Aunt Zoe\u0308"}})
	byName.expect("her")
	byID.expect("her")
}

func TestALongHistoryIsReplayedInOrderAcrossChats(t *testing.T) {
	w := newWorld(t)
	start := time.Now().Add(-time.Hour)
	w.sayAt(alice, "too old", start.Add(-time.Millisecond))
	var want []string
	for i := range 2300 {
		want = append(want, w.sayAt([]string{alice, bob, family}[i%3], fmt.Sprint(i), start.Add(time.Duration(i)*time.Second)).Text)
	}
	watcher := w.watcher(watch.Options{Timing: eventsOnly})
	watcher.StartAt(start)
	record(t, watcher).expect(want...)
}
