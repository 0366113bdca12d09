package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

type chatRights struct {
	ChatID, Title string
	Rights        []string
}

// wantRights checks the rights that the chats command shows, by title.
func wantRights(t *testing.T, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, c := range objects[chatRights](run(t, "chats", "--json").expect(0)) {
		got[c.Title] = strings.Join(c.Rights, ",")
	}
	for title, rights := range want {
		if actual, listed := got[title]; !listed || actual != rights {
			t.Errorf("%s has %q, want %q", title, actual, rights)
		}
	}
}

const everyRight = "read,send,delete,leave"

func TestAllowAsksBeforeItEndsAllowAll(t *testing.T) {
	w := apptest.New(t)
	for _, args := range [][]string{{"allow", "Alice"}, {"allow", "--all", "--remove"}} {
		runTyping(t, "n\n", args...).expect(1, "Every chat is allowed now", "--yes")
	}
	run(t, "allow", "--all", "--read").expect(0)
	wantRights(t, map[string]string{"Alice": everyRight, "Bob": everyRight})
	runTyping(t, "y\n", "allow", "Alice", "--read").expect(0, beepertest.WhatsAppChat)
	run(t, "allow", "+1 415 555 0102").expect(0, beepertest.SignalChat)
	wantRights(t, map[string]string{"Alice": "read", "Bob": "read,send", "Family": ""})

	w.Configure("")
	run(t, "allow", "Family", "--remove").expect(0, "closed")
	wantRights(t, map[string]string{"Alice": everyRight, "Family": ""})
	run(t, "allow", "--all", "--remove", "--yes").expect(0)
	wantRights(t, map[string]string{"Alice": ""})
}

func TestAllowAddsAndRemovesOnlyTheRightsThatItNames(t *testing.T) {
	w := apptest.New(t)
	w.Configure(`// mine
		"allowed": [{"id": "` + w.Beeper.Chat(beepertest.WhatsAppChat).LocalID + `", "name": "Al", "canSend": false}]`)
	run(t, "allow", "Alice", "--delete").expect(0, "read,delete")
	run(t, "allow", "--all", "--read").expect(0)
	run(t, "allow", "Bob", "--send").expect(0)
	run(t, "allow", "Family", "--read", "--remove").expect(0)
	wantRights(t, map[string]string{"Alice": "read,delete", "Bob": "read,send", "Family": "", "Carol": "read"})
	run(t, "allow", "--all", "--remove").expect(0)
	run(t, "allow", "Bob", "--remove").expect(0)
	if listed := objects[chatRights](run(t, "allow", "--json").expect(0, `"name":"Al"`)); len(listed) != 3 {
		t.Errorf("the rules are %+v, want Alice's, Family's and the one for the rest", listed)
	}
	if saved, _ := os.ReadFile(filepath.Join(w.Home, "config.json")); !strings.Contains(string(saved), "// mine") {
		t.Errorf("the comment is lost: %s", saved)
	}
	run(t, "allow", "--send").expect(2)
	run(t, "allow", "Alice", "--all").expect(2)
	run(t, "allow", "Nobody").expect(1, "NOT_FOUND")
}

func TestTheCommandInARefusalGrantsTheRight(t *testing.T) {
	w := apptest.New(t)
	w.Configure(apptest.NoPacing + `, "allowed": [{"id": "` + beepertest.MergedChat + `", "canSend": false},
		{"id": "` + beepertest.MergedWhatsAppMember + `", "canSend": false}, {"id": "` + beepertest.MergedSignalMember + `", "canSend": false}]`)
	note := w.Write("note.txt", []byte("hi"))
	for _, to := range []string{"Dana", beepertest.MatrixChat} {
		_, command, _ := strings.Cut(run(t, "send", to, note).expect(1, "FORBIDDEN").stderr, "with: chatferry ")
		run(t, strings.Fields(strings.ReplaceAll(command, "'", ""))...).expect(0)
		run(t, "send", to, note).expect(0)
	}
	// Only the one member that the refusal named was opened.
	wantRights(t, map[string]string{"Dana": "read", "Note to self": "send"})
	run(t, "send", beepertest.MergedSignalMember, note).expect(1, "FORBIDDEN")
	run(t, "allow", "Dana", "--remove").expect(0)
	run(t, "send", beepertest.MergedWhatsAppMember, note).expect(1, "FORBIDDEN")
}

func TestAllowWorksByIDWhileBeeperIsDown(t *testing.T) {
	w := apptest.New(t)
	w.Configure(`"allowed": [{"id": "` + w.Beeper.Chat(beepertest.SignalChat).LocalID + `"}, {"id": "!gone:beeper.local"}]`)
	w.Beeper.Inject(beepertest.Fault{Every: 1, Cut: true})
	run(t, "allow", beepertest.WhatsAppChat).expect(0, "could not be checked")
	run(t, "allow", beepertest.SignalChat, "--remove").expect(0, "closed")
	run(t, "allow", "Family").expect(1, "UNAVAILABLE", "by its ID")
	w.Beeper.ClearFaults()
	run(t, "allow", "!gone:beeper.local", "--remove").expect(0)
	wantRights(t, map[string]string{"Alice": "read,send", "Bob": "", "Family": ""})
}

func TestOnlyARealSendStartsAChatWithANumber(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.AddContact(beepertest.SignalAccount, beepertest.User{ID: "@frank:beeper.local", Name: "Frank", Phone: "+33612345678"})
	note := w.Write("note.txt", []byte("hi"))
	run(t, "send", "+33 6 12 34 56 78", note, "--dry-run").expect(1, "starts one on signal")
	run(t, "download", "+33 6 12 34 56 78", "--since", "7d").expect(1, "NOT_FOUND")
	if w.Beeper.Requests(beepertest.RouteStartChat) > 0 {
		t.Error("a chat was started")
	}
	run(t, "send", "+33 6 12 34 56 78", note).expect(0)
	wantRights(t, map[string]string{"Frank": everyRight})
}
