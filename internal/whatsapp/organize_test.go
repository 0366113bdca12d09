package whatsapp_test

import (
	"testing"
	"time"

	"go.mau.fi/whatsmeow/appstate"
	"go.mau.fi/whatsmeow/proto/waE2E"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

func (r *rig) lastChange(index string) (last appstate.Mutation) {
	for _, change := range r.server.Changes() {
		if change.Index[0] == index {
			last = change
		}
	}
	return last
}

func (r *rig) untilAlice(what string, is func(chat.Chat) bool) {
	r.t.Helper()
	watest.Until(r.t, what, func() bool { return is(r.chat(r.alice.ID())) })
}

func TestArchiveAndMuteReachThePhoneInTheFormItUses(t *testing.T) {
	r := linked(t)
	r.hear("hello")
	until := time.Now().Add(time.Hour)
	for _, on := range []bool{true, false, true} {
		check(t, r.SetArchived(r.ctx, r.alice.ID(), on))
		check(t, r.SetMuted(r.ctx, r.alice.ID(), on, until))
		archive, mute, local := r.lastChange(appstate.IndexArchive), r.lastChange(appstate.IndexMute), r.chat(r.alice.ID())
		same(t, "state", []bool{archive.Action.GetArchiveChatAction().GetArchived(), mute.Action.GetMuteAction().GetMuted(), local.Archived, local.Muted},
			[]bool{on, on, on, on})
		same(t, "address", archive.Index[1], r.alice.LID.String())
	}
	same(t, "end of the mute", r.lastChange(appstate.IndexMute).Action.GetMuteAction().GetMuteEndTimestamp(), until.UnixMilli())
	fails(t, r.SetMuted(r.ctx, r.alice.ID(), true, time.Now().Add(-time.Hour)), chat.Validation)
}

func TestChangesOnThePhoneAreMirrored(t *testing.T) {
	r := linked(t)
	r.hear("hello")
	r.server.Change(appstate.BuildArchive(r.alice.PN, true, time.Time{}, nil))
	r.server.Change(appstate.BuildMute(r.alice.LID, true, 0))
	r.server.Change(appstate.BuildMarkChatAsRead(r.alice.LID, true, time.Time{}, nil))
	r.untilAlice("it is archived, muted and read", func(c chat.Chat) bool { return c.Archived && c.Muted && c.Unread == 0 })
	r.server.Change(appstate.BuildDeleteChat(r.alice.LID, time.Time{}, nil, true))
	watest.Until(t, "the chat is gone", func() bool { return r.fact("Chats") == "0" })
	same(t, "found", r.find("hello"), nil)
}

func TestSettingsFromBeforeTheLinkAreMirrored(t *testing.T) {
	r := unlinked(t)
	r.alice = r.server.AddPerson("Alice", "14155550101")
	r.server.Change(appstate.BuildMute(r.alice.PN, true, time.Hour))
	r.server.Link(r.Backend)
	r.hear("hello")
	r.untilAlice("it is muted", func(c chat.Chat) bool { return c.Muted })
}

func TestOnlyMarkReadMarksAChatRead(t *testing.T) {
	r := linked(t)
	marked, err := r.MarkRead(r.ctx, r.alice.ID())
	check(t, err)
	same(t, "marked with no message", marked, false)
	bob := r.server.AddPerson("Bob", "14155550102")
	group := r.server.AddGroup("Club", r.alice, bob)
	for _, from := range []*watest.Person{r.alice, bob, r.alice} {
		r.server.Deliver(watest.Incoming{From: from, Group: group, Text: "news"})
	}
	r.server.Change(appstate.BuildMarkChatAsRead(group.JID, false, time.Time{}, nil))
	watest.Until(t, "it is marked unread", func() bool { return r.chat(group.ID()).MarkedUnread })
	readReceipts := func() (count int) {
		for _, receipt := range r.server.Stanzas("receipt") {
			if receipt.Attrs["type"] == "read" {
				count++
			}
		}
		return count
	}
	same(t, "after reading", []int{len(r.history(group.ID())), r.chat(group.ID()).Unread, readReceipts()}, []int{3, 3, 0})
	marked, err = r.MarkRead(r.ctx, group.ID())
	check(t, err)
	unread, err := r.Chats(r.ctx, chat.ListQuery{UnreadOnly: true})
	check(t, err)
	same(t, "marked, unread chats, one receipt for each sender", []any{marked, len(unread.Items), readReceipts()}, []any{true, 0, 2})
	same(t, "on the phone", r.lastChange(appstate.IndexMarkChatAsRead).Action.GetMarkChatAsReadAction().GetRead(), true)
}

func TestDeleteTakesOnlyOwnMessagesAndHonoursTheWindow(t *testing.T) {
	r := linked(t)
	fails(t, r.Delete(r.ctx, r.alice.ID(), r.hear("hers"), true), chat.Forbidden)
	receipt := r.send(chat.Outgoing{ChatID: r.alice.ID(), Text: "oops"})
	check(t, r.Delete(r.ctx, r.alice.ID(), receipt.MessageID, true))
	request := r.lastSent().Message.GetProtocolMessage()
	same(t, "request", []any{request.GetType(), request.GetKey().GetID()}, []any{waE2E.ProtocolMessage_REVOKE, receipt.MessageID})
	receipt, err := r.Confirm(r.ctx, receipt)
	check(t, err)
	same(t, "sent, then deleted", receipt.Outcome == chat.Sent && receipt.Deleted, true)

	old := r.server.Deliver(watest.Incoming{From: r.server.Self, To: r.alice, Text: "old", Time: time.Now().Add(-49 * time.Hour)})
	fails(t, r.Delete(r.ctx, r.alice.ID(), old, true), chat.Unsupported)
	check(t, r.Delete(r.ctx, r.alice.ID(), old, false))
	same(t, "on the phone", r.lastChange(appstate.IndexDeleteMessageForMe).Index[1:], []string{r.alice.LID.String(), old, "1", "0"})
	same(t, "history", r.history(r.alice.ID()), []string{"hers", ""})
}

func TestALeftGroupKeepsItsHistoryAndTakesNoMessages(t *testing.T) {
	r := linked(t)
	group := r.server.AddGroup("Club", r.alice)
	r.server.Deliver(watest.Incoming{From: r.alice, Group: group, Text: "bye"})
	fails(t, r.Leave(r.ctx, r.alice.ID()), chat.Validation)
	check(t, r.Leave(r.ctx, group.ID()))
	same(t, "still a member", r.server.InGroup(group), false)
	same(t, "history", r.history(group.ID()), []string{"bye"})
	_, err := r.Send(r.ctx, chat.Outgoing{ChatID: group.ID(), Text: "hi"})
	fails(t, err, chat.Forbidden)
}
