package lookup_test

import (
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

var (
	frank = beepertest.User{ID: "@frank:beeper.local", Name: "Frank", Phone: "+33612345678"}
	grace = beepertest.User{ID: "@grace:beeper.local", Name: "Grace", Phone: "+33699999999"}
)

// beeper has Frank on Signal and Grace on two networks, and no chat with either.
func beeper(t *testing.T) (*beepertest.Server, chat.Directory) {
	t.Helper()
	w := apptest.New(t)
	w.Beeper.AddContact(beepertest.SignalAccount, frank)
	w.Beeper.AddContact(beepertest.SignalAccount, grace)
	w.Beeper.AddContact(beepertest.WhatsAppAccount, grace)
	return w.Beeper, w.Open(app.Options{}).Unguarded
}

// expect checks that a lookup gave this ID, or else an error that holds this text.
func expect(t *testing.T, typed, want, id string, err error) {
	t.Helper()
	if err == nil && id != want || err != nil && !strings.Contains(chat.Describe(err), want) {
		t.Errorf("%q gave %q, %v; want %q", typed, id, err, want)
	}
}

func TestAChatIsFoundAsPeopleNameItAndNoneIsStarted(t *testing.T) {
	server, directory := beeper(t)
	server.AddChat(beepertest.Chat{Title: "+1 415 555 0101", Group: true})
	year := server.AddChat(beepertest.Chat{Title: "2026-06-01", Group: true})
	hidden := beepertest.User{ID: "@heidi:beeper.local", Name: "Heidi"}
	heidi := server.AddChat(beepertest.Chat{Title: "Heidi", Participants: []beepertest.User{hidden}})
	hidden.Phone = "+4915112345678"
	server.AddContact(beepertest.WhatsAppAccount, hidden)
	server.AddChat(beepertest.Chat{Title: "Carol", Participants: []beepertest.User{beepertest.Carol}})
	for typed, want := range map[string]string{
		"family":             beepertest.FamilyGroup,
		"2026-06-01":         year.ID,
		"+1 415 555 0101":    beepertest.WhatsAppChat,
		"001 (415) 555-0102": beepertest.SignalChat,
		"+14155550104":       beepertest.MergedChat,
		"+49 151 12345678":   heidi.ID,
		"+1 415 555 0103":    "names several chats",
		"(415) 555-0101":     "its country code",
		"06 12 34 56 78":     "its country code",
		"+33 6 12 34 56 78":  "NOT_FOUND: there is no chat with +33612345678 yet",
		"+33 6 99 99 99 99":  "several accounts know",
		"+33 6 00 00 00 00":  "no account knows",
		"Fam":                "these come close",
		" ":                  "VALIDATION",
	} {
		found, err := lookup.Chat(t.Context(), directory, typed)
		expect(t, typed, want, found.ID, err)
	}
	if started := server.Requests(beepertest.RouteStartChat); started != 0 {
		t.Errorf("%d chats were started", started)
	}
}

func TestANumberStartsOneChatOnTheAccountThatKnowsIt(t *testing.T) {
	server, directory := beeper(t)
	first, err := lookup.Recipient(t.Context(), directory, "+33 6 12 34 56 78")
	expect(t, "Frank's account", beepertest.SignalAccount, first.AccountID, err)
	again, err := lookup.Number(t.Context(), directory, "0033612345678")
	expect(t, "Frank again", first.ID, again.ID, err)
	if started := server.Requests(beepertest.RouteStartChat); started != 1 {
		t.Errorf("%d chats were started, want 1", started)
	}
}

func TestAnAccountIsNamedByIDOrNetworkOrIsTheOneThatFits(t *testing.T) {
	server, directory := beeper(t)
	for _, c := range []struct{ typed, phone, want string }{
		{beepertest.TelegramAccount, frank.Phone, beepertest.TelegramAccount},
		{"WhatsApp", grace.Phone, beepertest.WhatsAppAccount},
		{"", frank.Phone, beepertest.SignalAccount},
		{"", grace.Phone, beepertest.WhatsAppAccount + "  whatsapp\n  " + beepertest.SignalAccount},
		{"pigeon", frank.Phone, "these exist:\n  " + beepertest.WhatsAppAccount},
	} {
		account, err := lookup.Account(t.Context(), directory, c.typed, chat.Person{Phone: c.phone})
		expect(t, c.typed+c.phone, c.want, account.ID, err)
	}
	server.Inject(beepertest.Fault{Route: beepertest.RouteContacts})
	account, err := lookup.Account(t.Context(), directory, "", chat.Person{Phone: grace.Phone})
	expect(t, "while an account fails", "searching the account", account.ID, err)
}

func TestOnWhatsAppANumberNeedsItsPlusToReachSomeoneNew(t *testing.T) {
	server, backend := watest.Linked(t)
	stranger := server.AddContact("Stranger", "4155550101")
	for typed, want := range map[string]string{"+41 55 55 01 01": stranger.ID(), "4155550101": "its country code", "+33 6 00 00 00 00": "NOT_FOUND"} {
		found, err := lookup.Chat(t.Context(), backend, typed)
		expect(t, typed, want, found.ID, err)
	}
}
