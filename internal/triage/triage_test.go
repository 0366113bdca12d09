package triage_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/triage"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

const (
	alice  = beepertest.WhatsAppChat
	bob    = beepertest.SignalChat
	family = beepertest.FamilyGroup
)

// desk is a Service whose clock the test sets.
type desk struct {
	*triage.Service
	*apptest.World
	ctx context.Context
	now time.Time
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	d := &desk{World: apptest.New(t), ctx: t.Context(), now: time.Now()}
	a := d.Open(app.Options{})
	d.Service = triage.New(triage.Options{Home: d.Home, Chats: a.Chats, Authored: a.Outbox.Authored, Now: func() time.Time { return d.now }})
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func (d *desk) write(chatID string, count int) {
	for i := range count {
		d.Beeper.AddMessage(chatID, beepertest.Message{Sender: beepertest.Self, Text: fmt.Sprint("line ", i), Time: d.now.Add(time.Second)})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (d *desk) pending() (ids []string) {
	pending, _, err := d.Pending(d.ctx)
	for _, p := range must(pending, err) {
		ids = append(ids, p.ID)
	}
	return ids
}

func wantCode(t *testing.T, err error, code chat.Code) {
	t.Helper()
	if err == nil || chat.CodeOf(err) != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestPendingPutsMarkedChatsFirstThenFullOnesThenTheNewest(t *testing.T) {
	d := newDesk(t)
	add := func(c beepertest.Chat, level triage.Level) string {
		d.now = d.now.Add(time.Minute)
		c.LastActivity = d.now
		return must(d.SetWatchLevel(d.ctx, d.Beeper.AddChat(c).ID, level)).ID
	}
	marked := add(beepertest.Chat{Group: true, MarkedUnread: true}, triage.Normal)
	full := add(beepertest.Chat{Group: true, Unread: 1}, triage.Full)
	older := add(beepertest.Chat{Unread: 9, Muted: true}, triage.Normal)
	newer := add(beepertest.Chat{Unread: 1}, triage.Normal)
	add(beepertest.Chat{Group: true, Unread: 1}, triage.Normal)
	add(beepertest.Chat{MarkedUnread: true}, triage.Muted)
	add(beepertest.Chat{MarkedUnread: true, Archived: true}, triage.Full)
	add(beepertest.Chat{}, triage.Full)

	if got, want := d.pending(), []string{marked, full, newer, older}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASnoozeEndsByItself(t *testing.T) {
	d := newDesk(t)
	d.Beeper.AddMessage(alice, beepertest.Message{Text: "hi"})
	must(d.Snooze(d.ctx, alice, "2h"))
	if d.now = d.now.Add(119 * time.Minute); len(d.pending()) != 0 {
		t.Error("the chat is pending while snoozed")
	}
	if d.now = d.now.Add(time.Minute); len(d.pending()) != 1 {
		t.Error("the chat did not come back")
	}
}

func TestStateFollowsLocalIDsAndMergedChats(t *testing.T) {
	d := newDesk(t)
	must(d.SetCategory(d.ctx, d.Beeper.Chat(alice).LocalID, " Friends "))
	must(d.SetCategory(d.ctx, beepertest.MergedSignalMember, "work"))
	for id, want := range map[string]string{alice: "friends", bob: triage.General, beepertest.MergedChat: "work", beepertest.MergedWhatsAppMember: "work"} {
		if got := must(d.Chat(d.ctx, id)).Category; got != want {
			t.Errorf("%s is in %q, want %q", id, got, want)
		}
	}
}

func TestWhenTwoChatsTurnOutToBeOnePersonTheOlderSettingsWin(t *testing.T) {
	server, backend := watest.Linked(t)
	service, ctx := openWhatsApp(apptest.New(t), backend), t.Context()
	zoe := server.AddPerson("Zoe", "14155550199")
	server.SyncHistory(watest.Chunk(100,
		server.Conversation(zoe.PN.String(), watest.Incoming{From: server.Self, Text: "by number"}),
		server.Conversation(zoe.LID.String(), watest.Incoming{From: server.Self, Text: "by LID"})))
	byLID := must(service.SetWatchLevel(ctx, zoe.LID.String(), triage.Full))
	byNumber := must(service.SetWatchLevel(ctx, zoe.PN.String(), triage.Muted))
	must(service.SaveNotes(ctx, zoe.PN.String(), "calls her Zo"))
	if byLID.ID == byNumber.ID {
		t.Fatal("the two were one chat from the start")
	}

	server.Deliver(watest.Incoming{From: zoe, Text: "it's me"})
	for _, id := range []string{zoe.LID.String(), "+1 415 555 0199", "14155550199@c.us"} {
		if got := must(service.Chat(ctx, id)); got.Watch != triage.Full || got.Notes.Text != "calls her Zo" {
			t.Errorf("%s has %+v", id, got.State)
		}
	}
	must(service.SetWatchLevel(ctx, zoe.PN.String(), triage.Normal))
	if got := must(service.Chat(ctx, zoe.LID.String())); got.Watch != triage.Normal || got.Notes.Text != "calls her Zo" {
		t.Errorf("after a change it has %+v", got.State)
	}
}

func openWhatsApp(w *apptest.World, backend chat.Backend) *triage.Service {
	w.Configure(`"allowed": [{"id": "*"}]`)
	return w.Open(app.Options{Use: backend}).Triage
}

func TestEachBackendHasItsOwnProfilesAndPlans(t *testing.T) {
	d := newDesk(t)
	_, backend := watest.Linked(t)
	other := openWhatsApp(d.World, backend)
	must(d.SaveProfile(d.ctx, triage.General, "terse"))

	if due, _, err := other.Overdue(d.ctx); len(due) != 1 || due[0].Freshness != triage.Missing {
		t.Errorf("the other backend has %+v, %v", due, err)
	}
	_, _, err := other.Claim(d.ctx, must(d.Plan(d.ctx, 30)).ID, []string{family})
	wantCode(t, err, chat.NotFound)
}

func TestAVoiceGoesStaleAfterThirtyTypedMessagesOrThreeWeeks(t *testing.T) {
	d := newDesk(t)
	expect := func(when string, profile, notes triage.Freshness, chatSamples, categorySamples int) {
		t.Helper()
		got := must(d.Voice(d.ctx, alice))
		if got.ProfileFreshness != profile || got.NotesFreshness != notes || len(got.ChatSamples) != chatSamples || len(got.CategorySamples) != categorySamples {
			t.Errorf("%s: profile %s, notes %s, %d and %d samples", when, got.ProfileFreshness, got.NotesFreshness, len(got.ChatSamples), len(got.CategorySamples))
		}
	}
	d.write(alice, 70)
	expect("at first", triage.Missing, triage.Missing, 60, 40)

	d.now = d.now.Add(time.Minute)
	must(d.SaveProfile(d.ctx, triage.General, "terse"))
	expect("with a profile", triage.Fresh, triage.Missing, 60, 0)
	must(d.SaveNotes(d.ctx, alice, "calls her Al"))
	must(d.SetCategory(d.ctx, family, "family"))
	d.write(bob, 29)
	d.write(family, 40)
	expect("after 29 in the category", triage.Fresh, triage.Fresh, 0, 0)
	d.write(bob, 1)
	expect("after 30", triage.Stale, triage.Fresh, 60, 40)

	d.now = d.now.Add(21 * 24 * time.Hour)
	must(d.SaveProfile(d.ctx, triage.General, "terser"))
	expect("after three weeks", triage.Fresh, triage.Stale, 60, 0)
	due, _, err := d.Overdue(d.ctx)
	if len(due) != 2 || due[0].Category != "family" || due[0].Freshness != triage.Missing || due[1].Chat.ID != alice {
		t.Errorf("overdue are %+v, %v", due, err)
	}
}

func TestALargeCategoryGivesOnlyItsOwnChatsMessages(t *testing.T) {
	d := newDesk(t)
	for range 45 {
		id := d.Beeper.AddChat(beepertest.Chat{}).ID
		must(d.SetCategory(d.ctx, id, "work"))
		d.write(id, 1)
	}
	d.write(alice, 3)
	for category, want := range map[string]int{"work": 45, triage.General: 3, "unused": 0} {
		if got := must(must(d.OwnMessages(d.ctx, "", category)).Take("", 200, nil)); len(got.Items) != want {
			t.Errorf("%s gave %d messages, want %d", category, len(got.Items), want)
		}
	}
}

func TestATextOverItsLimitLeavesTheSavedOne(t *testing.T) {
	d := newDesk(t)
	longest := strings.Repeat("é", 2000)
	must(d.SaveNotes(d.ctx, alice, longest))
	_, err := d.SaveNotes(d.ctx, alice, longest+"!")
	wantCode(t, err, chat.Validation)
	_, err = d.SaveProfile(d.ctx, "work", longest+longest+"!")
	wantCode(t, err, chat.Validation)
	if must(d.Chat(d.ctx, alice)).Notes.Text != longest {
		t.Error("the notes changed")
	}
}

func TestAPlanExpiresAfterThirtyMinutes(t *testing.T) {
	d := newDesk(t)
	plan := must(d.Plan(d.ctx, 30))
	d.now = d.now.Add(30*time.Minute - time.Second)
	must(d.SavedPlan(d.ctx, plan.ID))
	d.now = d.now.Add(time.Second)
	_, _, err := d.Claim(d.ctx, plan.ID, []string{family})
	wantCode(t, err, chat.NotFound)
}

func TestAPlanListsAnnouncementGroupsAndSaysWhereHistoryIsShort(t *testing.T) {
	d := newDesk(t)
	d.Beeper.AddMessage(family, beepertest.Message{Text: "you were added", Time: d.now.Add(-time.Hour)})
	d.Beeper.AddMessage(beepertest.ReadOnlyChat, beepertest.Message{Text: "news", Time: d.now.AddDate(0, 0, -31)})
	short := map[string]bool{}
	for _, inactive := range must(d.Plan(d.ctx, 30)).Groups {
		short[inactive.Group.ID] = inactive.ShortHistory
	}
	if len(short) != 2 || !short[family] || short[beepertest.ReadOnlyChat] {
		t.Errorf("got %v", short)
	}
}
