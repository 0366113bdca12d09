package whatsapp_test

import (
	"database/sql"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/sqlite"
	"github.com/chatferry/chatferry/internal/whatsapp"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

func TestAMessageIsStoredCountedAndAnnounced(t *testing.T) {
	r := linked(t)
	subscription, err := r.Subscribe(r.ctx, []string{"14155550101@c.us"})
	check(t, err)
	r.server.Deliver(watest.Incoming{From: r.server.AddPerson("Bob", "14155550102"), Text: "another chat"})
	r.server.SyncHistory(watest.Chunk(100, r.server.Conversation(r.alice.ID(), watest.Incoming{From: r.alice, Text: "history is no news"})))
	at := time.Now().Truncate(time.Second)
	id := r.server.Deliver(watest.Incoming{From: r.alice, Text: "hello", Time: at})
	event, err := subscription.Next(r.ctx)
	check(t, err)
	alice := chat.Person{
		ID: r.alice.ID(), Name: "Alice", Phone: "+14155550101",
		Aliases: []string{r.alice.LID.String(), "14155550101@c.us", "+14155550101", "14155550101"},
	}
	same(t, "event", event, chat.Event{ChatID: alice.ID, Messages: []chat.Message{{ID: id, ChatID: alice.ID, Sender: alice, Time: at, Text: "hello"}}})
	same(t, "unread", r.chat(alice.ID).Unread, 1)
	same(t, "aliases", r.chat(alice.ID).Aliases, alice.Aliases)
	same(t, "a name that is not from the address book", r.chat("14155550102").Title, "~Bob")
}

// breakTable makes writes to a table of the mirror fail, as they do on a full disk.
func (r *rig) breakTable(table string) (repair func()) {
	r.t.Helper()
	run := func(statement string) {
		db, err := sql.Open("sqlite", sqlite.URI(mirror.Path(r.options.Dir), url.Values{"_pragma": {"busy_timeout(30000)"}}))
		check(r.t, err)
		defer db.Close()
		_, err = db.ExecContext(r.ctx, statement)
		check(r.t, err)
	}
	run("CREATE TRIGGER broken BEFORE INSERT ON " + table + " BEGIN SELECT raise(ABORT, 'disk full'); END")
	return func() { run("DROP TRIGGER broken") }
}

func TestAMessageThatCannotBeStoredIsNotAcknowledgedAndComesAgain(t *testing.T) {
	r := linked(t)
	repair := r.breakTable("messages")
	id := r.server.Post(watest.Incoming{From: r.alice, Text: "precious"})
	watest.Until(t, "it has been refused twice", func() bool { return len(r.server.Logins()) > 2 })
	same(t, "acknowledged", r.server.Acknowledged(id), false)
	repair()
	watest.Until(t, "it is acknowledged", func() bool { return r.server.Acknowledged(id) })
	same(t, "history", r.history(r.alice.ID()), []string{"precious"})
}

func TestOnePersonUnderTwoIDsBecomesOneChatThatKeepsItsID(t *testing.T) {
	r := linked(t)
	bob := r.server.AddPerson("Bob", "14155550102")
	r.server.Deliver(watest.Incoming{From: bob, Text: "by lid", HideNumber: true})
	old := r.server.Conversation(bob.ID(), watest.Incoming{From: bob, Text: "by number", Time: time.Now().Add(-time.Hour)})
	old.UnreadCount = new(uint32(1))
	r.server.SyncHistory(watest.Chunk(100, old))
	same(t, "chats before", r.fact("Chats"), "2")
	r.server.Deliver(watest.Incoming{From: bob, Text: "by both"})
	same(t, "chats after", r.fact("Chats"), "1")
	for _, id := range []string{bob.ID(), bob.LID.String(), "14155550102@c.us", "+1 (415) 555-0102"} {
		merged := r.chat(id)
		same(t, "ID", merged.ID, bob.LID.String())
		same(t, "unread", merged.Unread, 3)
		same(t, "has the number", slices.Contains(merged.Aliases, bob.ID()), true)
		page, err := r.Search(r.ctx, chat.SearchQuery{Words: "by", ChatIDs: []string{id}})
		check(t, err)
		same(t, "found", texts(page), []string{"by number", "by lid", "by both"})
		same(t, "sender of the oldest", page.Items[2].Sender.ID, merged.ID)
	}
}

func TestOnlyTheAuthorEditsAndOnlyTheAuthorOrAnAdminRevokes(t *testing.T) {
	r := linked(t)
	bob, carol := r.server.AddPerson("Bob", "14155550102"), r.server.AddPerson("Carol", "14155550103")
	group := r.server.AddGroup("Club", r.alice, bob, carol)
	say := func(from *watest.Person, message *waE2E.Message) string {
		return r.server.Deliver(watest.Incoming{From: from, Group: group, Message: message})
	}
	id := say(bob, &waE2E.Message{Conversation: new("firstdraft")})
	say(r.alice, edit(id, "forged"))
	say(carol, revoke(id))
	r.server.Deliver(watest.Incoming{From: carol, Group: group, ID: id, Text: "same ID"})
	same(t, "after others tried", r.history(group.ID()), []string{"firstdraft"})
	say(bob, edit(id, "seconddraft"))
	same(t, "edited", r.message(group.ID(), id).Edited, true)
	same(t, "found", append(r.find("firstdraft"), r.find("seconddraft")...), []string{"seconddraft"})
	say(r.alice, revoke(id))
	same(t, "deleted", r.message(group.ID(), id).Deleted, true)
	same(t, "found after the revoke", r.find("seconddraft"), nil)
	check(t, r.Close())
	same(t, "left on the disk", r.onDisk([]byte("draft")), false)
}

func TestDisappearingMessagesVanishFromReadsAndFromTheDisk(t *testing.T) {
	var ahead atomic.Int64
	r := linked(t, func(o *whatsapp.Options) {
		o.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	r.hear("stays")
	const day = 24 * 60 * 60
	r.server.Deliver(watest.Incoming{From: r.alice, Message: &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{
		Type: waE2E.ProtocolMessage_EPHEMERAL_SETTING.Enum(), EphemeralExpiration: new(uint32(day)),
	}}})
	r.server.Deliver(watest.Incoming{From: r.alice, Message: &waE2E.Message{ExtendedTextMessage: &waE2E.ExtendedTextMessage{
		Text: new("fleeting question"), ContextInfo: &waE2E.ContextInfo{Expiration: new(uint32(day))},
	}}})
	r.send(chat.Outgoing{ChatID: r.alice.ID(), Text: "fleeting answer"})
	same(t, "timer on the answer", r.lastSent().Message.GetExtendedTextMessage().GetContextInfo().GetExpiration(), day)
	same(t, "found", len(r.find("fleeting")), 2)
	ahead.Store(int64(25 * time.Hour))
	same(t, "history", r.history(r.alice.ID()), []string{"stays"})
	same(t, "found a day later", r.find("fleeting"), nil)
	r.restart()
	watest.Until(t, "they are swept", func() bool { return r.fact("Messages") == "1" })
	same(t, "unread", r.chat(r.alice.ID()).Unread, 1)
	check(t, r.Close())
	same(t, "left on the disk", r.onDisk([]byte("fleeting")), false)
}

func TestAPlaceholderGivesWayToTheRealMessage(t *testing.T) {
	r := linked(t)
	id := r.server.DeliverGarbled(watest.Incoming{From: r.alice})
	watest.Until(t, "it is shown", func() bool { return len(r.history(r.alice.ID())) == 1 })
	same(t, "placeholder", r.history(r.alice.ID()), []string{"[waiting for this message]"})
	r.server.Deliver(watest.Incoming{From: r.alice, ID: id, Text: "at last"})
	same(t, "history", r.history(r.alice.ID()), []string{"at last"})
	same(t, "unread", r.chat(r.alice.ID()).Unread, 1)
}

func TestUnreadFollowsWhatTheUserDoesOnThePhone(t *testing.T) {
	r := linked(t)
	first := r.hear("one")
	r.hear("two")
	r.hear("three")
	r.server.Receipt(r.server.Self, r.alice, types.ReceiptTypeReadSelf, first)
	same(t, "unread after reading one", r.chat(r.alice.ID()).Unread, 2)
	id := r.server.Deliver(watest.Incoming{From: r.server.Self, To: r.alice, Text: "typed on the phone"})
	same(t, "own", r.message(r.alice.ID(), id).Sender.IsSelf, true)
	same(t, "unread after answering", r.chat(r.alice.ID()).Unread, 0)
}

func TestGroupChangesAreMirrored(t *testing.T) {
	r := linked(t)
	bob := r.server.AddPerson("Bob", "14155550102")
	group := r.server.AddGroup("Club", r.alice, bob)
	r.server.ChangeGroup(group, "subject", map[string]string{"subject": "Chess"})
	r.server.ChangeGroup(group, "remove", nil, bob)
	r.server.ChangeGroup(group, "announcement", nil)
	found := r.chat(group.ID())
	same(t, "title", found.Title, "Chess")
	same(t, "members", []any{len(found.Participants), found.Participants[0].Name, found.Participants[0].IsAdmin}, []any{2, "Alice", true})
	_, err := r.Send(r.ctx, chat.Outgoing{ChatID: group.ID(), Text: "hi"})
	fails(t, err, chat.Forbidden)
	r.server.ChangeGroup(group, "promote", nil, r.server.Self)
	same(t, "read-only for an admin", r.chat(group.ID()).ReadOnly, false)
	r.server.ChangeGroup(group, "remove", nil, r.server.Self)
	same(t, "read-only once removed", r.chat(group.ID()).ReadOnly, true)
}

func TestAnEncryptedEditAppliesOnlyUnderItsMessagesSecret(t *testing.T) {
	r := linked(t)
	secret := []byte("thirty-two bytes that seal edits")
	for _, in := range []watest.Incoming{{From: r.alice}, {From: r.alice, Group: r.server.AddGroup("Club", r.alice)}} {
		deliver := func(message *waE2E.Message) string {
			in.Message = message
			return r.server.Deliver(in)
		}
		id := deliver(&waE2E.Message{Conversation: new("typo"), MessageContextInfo: &waE2E.MessageContextInfo{MessageSecret: secret}})
		deliver(watest.SealEdit(r.alice, id, secret, edit(id, "mended")))
		deliver(watest.SealEdit(r.alice, id, []byte("another secret"), edit(id, "mended wrongly")))
		deliver(watest.SealEdit(r.alice, "unknown", secret, edit("unknown", "mended nothing")))
	}
	same(t, "texts", r.find("mended"), []string{"mended", "mended"})
	same(t, "messages", r.fact("Messages"), "2")
	same(t, "logins", len(r.server.Logins()), 1)
}
