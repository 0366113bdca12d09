package mcp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

type foundContacts struct {
	AccountID string
	Contacts  []struct{ ID, Name, PhoneNumber, Username, Email string }
	More      int
}

type textSend struct {
	Status, MessageID, PendingMessageID string
	Duplicate                           bool
}

type startedChat struct {
	ChatID      string
	MessageSent *bool
	Message     textSend
}

func TestContactsAreFoundOnTheAccountThatFits(t *testing.T) {
	c := connect(t, apptest.New(t), setup{})
	for _, query := range []string{"caro", "+1 (415) 555-0103", "carol@example.com", "@carol"} {
		found := use[foundContacts](c, "search_contacts", `{"accountID": "Telegram", "query": %s}`, query)
		if len(found.Contacts) != 1 || found.Contacts[0].Email != beepertest.Carol.Email || found.AccountID != beepertest.TelegramAccount {
			t.Errorf("%q found %+v", query, found)
		}
	}
	if found := use[foundContacts](c, "search_contacts", `{"query": "Alice"}`); found.AccountID != beepertest.WhatsAppAccount {
		t.Errorf("Alice is on %q", found.AccountID)
	}
	if found := use[foundContacts](c, "search_contacts", `{"accountID": "whatsapp", "query": "a", "limit": 1}`); len(found.Contacts) != 1 || found.More != 2 {
		t.Errorf("a limit of 1 gave %+v", found)
	}
	if found := use[foundContacts](c, "search_contacts", `{"query": "Nobody"}`); found.Contacts == nil || len(found.Contacts) > 0 {
		t.Errorf("got %+v", found)
	}
	if said := c.refused(chat.Validation, "search_contacts", `{"query": "Bob"}`); !strings.Contains(said, beepertest.SignalAccount) {
		t.Errorf("the accounts are not listed: %s", said)
	}
	c.refused(chat.Validation, "search_contacts", `{"query": " "}`)
}

func TestStartChatReusesAChatAndSendsItsTextOnce(t *testing.T) {
	inboxOnEachBackend(t, func(t *testing.T, in *inbox) {
		t.Helper()
		frank := in.addPerson("Frank", "33612345678")
		const arguments = `{"phoneNumber": "+33 6 12 34 56 78", "messageText": "Salut"}`
		first, again := use[startedChat](in.client, "start_chat", arguments), use[startedChat](in.client, "start_chat", arguments)
		if first.ChatID != frank || !*first.MessageSent || first.Message.Duplicate || !again.Message.Duplicate || len(in.received(frank)) != 1 {
			t.Errorf("got %+v, then %+v; the chat has %q", first, again, in.received(frank))
		}
		if bare := use[startedChat](in.client, "start_chat", `{"phoneNumber": "0033612345678"}`); bare.ChatID != frank || *bare.MessageSent {
			t.Errorf("with no text: %+v", bare)
		}
		in.refused(chat.Validation, "start_chat", `{"phoneNumber": "06 12 34 56 78"}`)
		in.refused(chat.Validation, "start_chat", `{"phoneNumber": "+33612345678", "email": "frank@example.com"}`)
		in.refused(chat.NotFound, "start_chat", `{"phoneNumber": "+33600000000"}`)
	})
}

func TestStartChatGivesTheChatIDWhateverBecomesOfTheText(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, setup{})
	if bob := use[startedChat](c, "start_chat", `{"phoneNumber": %s}`, beepertest.Bob.Phone); bob.ChatID != beepertest.SignalChat {
		t.Errorf("two accounts know Bob and one has his chat, yet got %+v", bob)
	}
	w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteSend, AfterEffect: true, Cut: true})
	unsure := use[startedChat](c, "start_chat", `{"accountID": "telegram", "username": "@carol", "messageText": "Hi"}`)
	if unsure.ChatID != beepertest.TelegramChat || unsure.MessageSent != nil || unsure.Message.Status != "unknown" {
		t.Errorf("a lost answer gave %+v", unsure)
	}
	const toAlice = `{"userID": "@alice:beeper.local", "messageText": %s}`
	w.Configure(`"perChatSendGapMs": 60000`)
	use[startedChat](c, "start_chat", toAlice, "One")
	tooFast := c.refused(chat.RateLimited, "start_chat", toAlice, "Two")
	w.Configure(`"allowed": []`)
	for _, said := range []string{tooFast, c.refused(chat.Forbidden, "start_chat", toAlice, "Three")} {
		if !strings.Contains(said, "the chatID is "+beepertest.WhatsAppChat+", but messageText was not sent") {
			t.Errorf("got %s", said)
		}
	}
	if received := w.Beeper.Received(beepertest.WhatsAppChat); len(received) != 1 {
		t.Errorf("Alice received %+v", received)
	}
}

func TestADeletedMessageCanBeSentAgainAtOnce(t *testing.T) {
	inboxOnEachBackend(t, func(t *testing.T, in *inbox) {
		t.Helper()
		in.world.Configure(apptest.NoPacing + `, "allowed": [{"id": "*", "canDelete": true}]`)
		frank := in.addPerson("Frank", "33612345678")
		send := func() textSend {
			sent := use[textSend](in.client, "send_message", `{"chatID": %s, "text": "Oops"}`, frank)
			if sent.Duplicate || sent.Status != "sent" {
				t.Fatalf("got %+v", sent)
			}
			return sent
		}
		for _, arguments := range []string{`"messageID": %[2]s`, `"pendingMessageID": %[3]s`, `"messageID": %[3]s, "forEveryone": false`} {
			sent := send()
			if result := use[struct{ Deleted bool }](in.client, "delete_message", `{"chatID": %[1]s, `+arguments+`}`, frank, sent.MessageID, sent.PendingMessageID); !result.Deleted {
				t.Errorf("%s deleted nothing", arguments)
			}
		}
		send()
		in.refused(chat.Forbidden, "delete_message", `{"chatID": %s, "messageID": %s}`, frank, in.say(frank, false, "Theirs", time.Now()))
		in.refused(chat.Validation, "delete_message", `{"chatID": %s}`, frank)
	})
}
