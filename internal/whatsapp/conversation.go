package whatsapp

import (
	"cmp"
	"math"
	"time"

	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/proto/waWeb"
	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

func (c *connection) putHistory(tx *mirror.Tx, history *waHistorySync.HistorySync) {
	for _, mapping := range history.GetPhoneNumberToLidMappings() {
		pair(tx, jidOf(mapping.GetPnJID()), jidOf(mapping.GetLidJID()))
	}
	for _, contact := range history.GetInlineContacts() {
		putContact(tx, jidOf(contact.GetPnJID()), contact)
	}
	for _, entry := range history.GetPushnames() {
		if who := name(jidOf(entry.GetID())); who != "" {
			tx.SetPushName(who, entry.GetPushname())
		}
	}
	for _, conversation := range history.GetConversations() {
		if jid := jidOf(conversation.GetID()); !jid.IsEmpty() && !conversation.GetIsParentGroup() {
			pair(tx, jid, c.otherForm(jid, cmp.Or(alternative(jid, conversation.GetPnJID()), alternative(jid, conversation.GetLidJID()))))
			putState(tx, jid, conversation, c.putMessages(tx, jid, conversation.GetMessages()))
		}
	}
}

// alternative parses the other form of jid, and is empty for the same form.
func alternative(jid types.JID, text string) types.JID {
	if other := jidOf(text); other.Server != jid.Server {
		return other
	}
	return types.JID{}
}

type contact interface {
	GetPnJID() string
	GetLidJID() string
	GetFullName() string
	GetFirstName() string
}

func putContact(tx *mirror.Tx, jid types.JID, entry contact) {
	pn, lid := jidOf(entry.GetPnJID()), jidOf(entry.GetLidJID())
	if jid = cmp.Or(plainJID(jid), pn, lid); jid.IsEmpty() {
		return
	}
	pair(tx, jid, pn)
	pair(tx, jid, lid)
	tx.SetName(name(jid), cmp.Or(entry.GetFullName(), entry.GetFirstName()))
}

func putState(tx *mirror.Tx, jid types.JID, conversation *waHistorySync.Conversation, newest time.Time) {
	in := name(jid)
	at := time.Unix(max(newest.Unix(), int64(conversation.GetConversationTimestamp())), 0)
	tx.List(in, at)
	tx.Restore(in, mirror.Snapshot{
		At:           at,
		Name:         conversation.GetName(),
		Unread:       max(int(int32(conversation.GetUnreadCount())), 0), // -1 stands for the mark
		MarkedUnread: conversation.GetMarkedAsUnread() || conversation.GetUnreadCount() == math.MaxUint32,
		Archived:     conversation.GetArchived(),
		MutedUntil:   muteEnd(int64(conversation.GetMuteEndTime())),
	})
	if conversation.EphemeralExpiration != nil {
		tx.SetTimer(in, seconds(conversation.GetEphemeralExpiration()), time.Unix(conversation.GetEphemeralSettingTimestamp(), 0))
	}
}

// muteEnd reads a time that phones give in seconds or in milliseconds, and as -1 for ever.
func muteEnd(stamp int64) time.Time {
	switch {
	case stamp < 0:
		return mirror.Forever
	case stamp > mirror.Forever.Unix():
		return time.UnixMilli(stamp)
	}
	return time.Unix(stamp, 0)
}

// putMessages returns the time of the newest message.
func (c *connection) putMessages(tx *mirror.Tx, in types.JID, entries []*waHistorySync.HistorySyncMsg) (newest time.Time) {
	// Revisions wait for the end, so that they find the older messages they refer to.
	var revisions []change
	for _, entry := range entries {
		what := c.interpretOld(in, entry.GetMessage())
		if what.message != nil && what.message.Time.After(newest) {
			newest = what.message.Time
		}
		if what.revision != nil || what.message != nil && !what.message.Edited.IsZero() {
			revisions = append(revisions, what)
			continue
		}
		what.apply(tx, tx.AddHistory)
	}
	for _, what := range revisions {
		what.apply(tx, tx.AddHistory)
	}
	return newest
}

func (c *connection) interpretOld(in types.JID, old *waWeb.WebMessageInfo) change {
	event, err := c.client.ParseWebMessage(in, old)
	if err != nil {
		return change{} // a notice with no sender, such as "messages are encrypted"
	}
	if stub := old.GetMessageStubType(); stub == waWeb.WebMessageInfo_REVOKE || stub == waWeb.WebMessageInfo_ADMIN_REVOKE {
		message, ok := envelope(&event.Info)
		if message.State = mirror.Revoked; ok {
			return change{message: &message}
		}
	}
	what := interpret(event)
	if message := what.message; message != nil {
		if event.IsEdit || event.Info.ID != old.GetKey().GetID() {
			message.Edited = message.Time
		}
		if timer := old.GetEphemeralDuration(); timer > 0 && message.Expires.IsZero() {
			message.Expires = message.Time.Add(seconds(timer))
		}
	}
	return what
}
