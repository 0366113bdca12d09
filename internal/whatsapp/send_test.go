package whatsapp_test

import (
	"strings"
	"testing"

	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

func TestAReplyReachesAGroupUnderTheSavedIDAndOnlyOnce(t *testing.T) {
	r := linked(t)
	group := r.server.AddGroup("Club", r.alice)
	question := r.server.Deliver(watest.Incoming{From: r.alice, Group: group, Text: "who?"})
	out := chat.Outgoing{ID: chat.NewSendID(), ChatID: group.ID(), Text: "me", ReplyTo: question}
	for range 2 {
		receipt, err := r.Send(r.ctx, out)
		check(t, err)
		same(t, "receipt", receipt, chat.Receipt{Outcome: chat.Sent, ChatID: group.ID(), PendingID: out.ID, MessageID: out.ID})
	}
	same(t, "stanzas", len(r.server.Stanzas("message")), 1)
	sent := r.lastSent()
	quote := sent.Message.GetExtendedTextMessage().GetContextInfo()
	same(t, "received", []string{sent.ID, sent.Text(), quote.GetStanzaID(), quote.GetParticipant(), quote.GetQuotedMessage().GetConversation()},
		[]string{out.ID, "me", question, r.alice.LID.String(), "who?"})
	same(t, "stored reply", r.message(group.ID(), out.ID).ReplyTo, question)
}

func TestANumberWithNoChatIsLookedUpAndListedOnlyOnceWrittenTo(t *testing.T) {
	r := linked(t)
	bob := r.server.AddPerson("Bob", "447700900123")
	started, err := r.StartChat(r.ctx, "", chat.Person{Phone: "+44 (0)7700 900123"})
	check(t, err)
	same(t, "ID", started.ID, bob.ID())
	same(t, "chats", r.fact("Chats"), "0")
	r.send(chat.Outgoing{ChatID: "0044 7700 900123", Text: "hello"})
	same(t, "recipient", r.lastSent().ChatID, bob.ID())
	same(t, "chats", r.fact("Chats"), "1")
	_, err = r.Chat(r.ctx, "+44 7700 900999")
	fails(t, err, chat.NotFound)
	for query, want := range map[string]int{"+44 7700 900123": 1, "+44 7700 900999": 0, "ALÍCE": 1, "%": 0} {
		people, err := r.Contacts(r.ctx, chat.WhatsApp, query)
		check(t, err)
		same(t, "people for "+query, len(people), want)
	}
}

func TestASendThatSurelyFailedLeavesNoTrace(t *testing.T) {
	r := linked(t)
	r.server.FailNext(watest.Fault{Code: 463}, watest.Fault{Code: 429})
	for _, test := range []struct {
		out  chat.Outgoing
		want chat.Code
	}{
		{chat.Outgoing{Text: "barred"}, chat.Forbidden},
		{chat.Outgoing{Text: "too fast"}, chat.RateLimited},
		{chat.Outgoing{Text: " "}, chat.Validation},
		{chat.Outgoing{Text: strings.Repeat("é", 65537)}, chat.TooLarge},
		{chat.Outgoing{Text: "to what?", ReplyTo: "missing"}, chat.NotFound},
	} {
		test.out.ID, test.out.ChatID = chat.NewSendID(), r.alice.ID()
		receipt, err := r.Send(r.ctx, test.out)
		fails(t, err, test.want)
		receipt, err = r.Confirm(r.ctx, receipt)
		check(t, err)
		same(t, "outcome", receipt.Outcome, chat.NotSent)
	}
	same(t, "sent", len(r.server.Sent()), 0)
	same(t, "history", r.history(r.alice.ID()), nil)
}

func TestAnUnansweredSendIsUnknownUntilAReceiptSettlesItEvenAfterARestart(t *testing.T) {
	r := linked(t)
	r.send(chat.Outgoing{ChatID: r.alice.ID(), Text: "first"})
	r.impatient()
	r.server.FailNext(watest.Fault{Silent: true})
	receipt, err := r.Send(r.ctx, chat.Outgoing{ID: chat.NewSendID(), ChatID: r.alice.ID(), Text: "in doubt"})
	fails(t, err, chat.Unavailable)
	r.restart()
	receipt, err = r.Confirm(r.ctx, receipt)
	check(t, err)
	same(t, "outcome", receipt.Outcome, chat.Unknown)
	same(t, "history in doubt", r.history(r.alice.ID()), []string{"first"})
	r.server.Receipt(r.alice, r.alice, types.ReceiptTypeDelivered, receipt.PendingID)
	receipt, err = r.Confirm(r.ctx, receipt)
	check(t, err)
	same(t, "outcome after the receipt", receipt.Outcome, chat.Sent)
	same(t, "found", r.find("doubt"), []string{"in doubt"})
	same(t, "stanzas", len(r.server.Stanzas("message")), 2)
}

func TestASendCutOffByTheNetworkIsNeverCalledNotSent(t *testing.T) {
	r := linked(t)
	r.server.FailNext(watest.Fault{Drop: true})
	receipt, _ := r.Send(r.ctx, chat.Outgoing{ID: chat.NewSendID(), ChatID: r.alice.ID(), Text: "once"})
	same(t, "called not sent", receipt.Outcome == chat.NotSent, false)
	for _, stanza := range r.server.Stanzas("message") {
		same[any](t, "ID of every attempt", stanza.Attrs["id"], receipt.PendingID)
	}
}
