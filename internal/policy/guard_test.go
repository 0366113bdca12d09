package policy_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/sqlite"
)

const (
	alice = beepertest.WhatsAppChat
	bob   = beepertest.SignalChat
)

func guarded(t *testing.T, allowed string) (*apptest.World, *policy.Guard) {
	t.Helper()
	w := apptest.New(t)
	w.Configure(apptest.NoPacing + `, "allowed": [` + allowed + `]`)
	return w, w.Open(app.Options{}).Chats
}

func wantCode(t *testing.T, err error, want chat.Code) {
	t.Helper()
	if err == nil || chat.CodeOf(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestRightsFollowTheList(t *testing.T) {
	person := chat.Chat{ID: "7@lid", Aliases: []string{"14155551234@c.us"}, MergedInto: []string{"merged"}}
	read, send := config.Entry{CanRead: true}, config.Entry{CanRead: true, CanSend: true}
	on := func(id string, entry config.Entry) config.Entry { entry.ID = id; return entry }
	for name, c := range map[string]struct {
		backend string
		list    config.AllowList
		want    policy.Right
	}{
		"no list on Beeper":            {chat.Beeper, nil, policy.All},
		"no list on WhatsApp":          {chat.WhatsApp, nil, policy.None},
		"an empty list":                {chat.Beeper, config.AllowList{}, policy.None},
		"a typed number":               {chat.WhatsApp, config.AllowList{on("+1 (415) 555-1234", read)}, policy.Read},
		"the stricter of two aliases":  {chat.WhatsApp, config.AllowList{on("7@lid", send), on("14155551234@c.us", read)}, policy.Read},
		"its own entry over the star":  {chat.Beeper, config.AllowList{on("*", send), {ID: "7@lid"}}, policy.None},
		"the merged chat's entry":      {chat.Beeper, config.AllowList{on("*", send), on("merged", read)}, policy.Read},
		"its own over the merged chat": {chat.Beeper, config.AllowList{on("merged", send), on("7@lid", read)}, policy.Read},
		"the other backend's entry":    {chat.WhatsApp, config.AllowList{{ID: "*", Backend: chat.Beeper, CanRead: true}}, policy.None},
	} {
		if got := policy.NewRules(config.Config{Allowed: c.list}, c.backend).On(person); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got.Names(), c.want.Names())
		}
	}
}

func TestARefusalQuotesTheCommandAndAnEditCountsAtOnce(t *testing.T) {
	w, guard := guarded(t, "")
	local := w.Beeper.Chat(alice).LocalID
	_, err := guard.Send(t.Context(), chat.Outgoing{ChatID: local, Text: "hi"})
	wantCode(t, err, chat.Forbidden)
	if want := "chatferry allow '" + alice + "' --send --backend beeper"; !strings.Contains(err.Error(), want) {
		t.Errorf("%q lacks %q", err, want)
	}
	w.Configure(`"allowed": [{"id": "` + local + `"}]`)
	if _, err := guard.Send(t.Context(), chat.Outgoing{ChatID: alice, Text: "hi"}); err != nil || len(w.Beeper.Received(alice)) != 1 {
		t.Errorf("the local ID did not allow the full one: %v", err)
	}
	for _, mistake := range []string{`"allowlist": []`, `"allowed": [{"id": "*"}, {"id": "+14155550101", "canRead": false}]`} {
		w.Configure(mistake)
		_, err = guard.Messages(t.Context(), chat.HistoryQuery{ChatID: alice})
		wantCode(t, err, chat.Validation)
	}
}

func TestAMergedChatReachesOnlyItsAllowedMembers(t *testing.T) {
	w, guard := guarded(t, `{"id": "`+beepertest.MergedChat+`"}, {"id": "`+beepertest.MergedWhatsAppMember+`", "canSend": false, "canRead": false}`)
	w.Beeper.AddMessage(beepertest.MergedSignalMember, beepertest.Message{Text: "open"})
	w.Beeper.AddMessage(beepertest.MergedWhatsAppMember, beepertest.Message{Text: "closed"})
	page, err := guard.Messages(t.Context(), chat.HistoryQuery{ChatID: beepertest.MergedChat})
	if err != nil || len(page.Items) != 1 || page.Items[0].Text != "open" {
		t.Errorf("got %+v, %v", page, err)
	}
	_, err = guard.Send(t.Context(), chat.Outgoing{ChatID: beepertest.MergedChat, Text: "hi"})
	if err != nil || len(w.Beeper.Received(beepertest.MergedSignalMember)) != 1 {
		t.Errorf("the send went astray: %v", err)
	}
}

func TestClosedChatsAreWithheldAndCounted(t *testing.T) {
	w, guard := guarded(t, `{"id": "`+alice+`"}`)
	events, err := guard.Subscribe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer events.Close()
	hidden := w.Beeper.AddMessage(bob, beepertest.Message{Text: "plan b", Attachments: []beepertest.Attachment{{Data: []byte("x")}}})
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "plan a"})

	if found, err := guard.Search(t.Context(), chat.SearchQuery{Words: "plan"}); err != nil || len(found.Items) != 1 || found.Withheld != 1 {
		t.Errorf("search gave %+v, %v", found, err)
	}
	if listed, err := guard.Chats(t.Context(), chat.ListQuery{}); err != nil || len(listed.Items) != 1 || listed.Withheld == 0 {
		t.Errorf("the list gave %+v, %v", listed, err)
	}
	if event, err := events.Next(t.Context()); err != nil || event.ChatID != alice {
		t.Errorf("the first event was %+v, %v", event, err)
	}
	_, err = guard.Download(t.Context(), chat.Source{URLs: []string{hidden.Attachments[0].URL}})
	wantCode(t, err, chat.Forbidden)
}

func TestLimitsAreCountedAcrossProcessesAndAuditedWithoutText(t *testing.T) {
	w := apptest.New(t)
	w.Configure(`"sendsPerMinute": 1, "destructivePerMinute": 1`)
	one, other := w.Open(app.Options{}).Chats, w.Open(app.Options{}).Chats
	if _, err := one.Send(t.Context(), chat.Outgoing{ChatID: alice, Text: "secret"}); err != nil {
		t.Fatal(err)
	}
	receipt, err := other.Send(t.Context(), chat.Outgoing{ChatID: bob, Text: "secret"})
	if limited, ok := errors.AsType[*chat.Error](err); !ok || limited.Code != chat.RateLimited || limited.RetryAfter <= 0 || receipt.Outcome != chat.NotSent {
		t.Errorf("got %+v, %v", receipt, err)
	}
	if err := one.Delete(t.Context(), alice, w.Beeper.Received(alice)[0].MessageID, true); err != nil {
		t.Fatal(err)
	}
	wantCode(t, other.Leave(t.Context(), beepertest.FamilyGroup), chat.RateLimited)

	db, err := sqlite.Open(t.Context(), filepath.Join(w.Home, "policy.db"), policy.Migrations)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	got, err := sqlite.Collect(t.Context(), db, sqlite.Column[string], `SELECT action || ' ' || chat_id || ' ' || outcome FROM audit`)
	want := []string{"send " + alice + " ok", "send " + bob + " RATE_LIMITED", "delete " + alice + " ok", "leave " + beepertest.FamilyGroup + " RATE_LIMITED"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadOnlyChangesNothing(t *testing.T) {
	guard := apptest.New(t).Open(app.Options{ReadOnly: true}).Chats
	_, err := guard.Send(t.Context(), chat.Outgoing{ChatID: alice, Text: "hi"})
	wantCode(t, err, chat.Forbidden)
	wantCode(t, guard.SetArchived(t.Context(), alice, true), chat.Forbidden)
	wantCode(t, guard.Leave(t.Context(), beepertest.FamilyGroup), chat.Forbidden)
}

func TestAListedChatIsStillJudgedByTheRightsOfTheMomentAndSentToWithItsLimits(t *testing.T) {
	ctx := t.Context()
	w, g := guarded(t, `{"id": "`+alice+`"}`)
	if _, err := g.Chats(ctx, chat.ListQuery{}); err != nil {
		t.Fatal(err)
	}
	_, err := g.Messages(ctx, chat.HistoryQuery{ChatID: bob})
	wantCode(t, err, chat.Forbidden)
	if found, err := g.Require(ctx, alice, policy.Send); err != nil || len(found.Limits.Rules) == 0 || len(found.Participants) == 0 {
		t.Errorf("got %+v, %v", found, err)
	}
	for _, step := range []struct {
		keys     string
		readable bool
	}{{`"allowed": [{"id": "` + alice + `", "canRead": false}]`, false}, {``, true}, {`"allowed": []`, false}} {
		w.Configure(step.keys)
		if _, err := g.Messages(ctx, chat.HistoryQuery{ChatID: alice}); (err == nil) != step.readable {
			t.Errorf("with {%s}: %v", step.keys, err)
		}
	}
}
