package whatsapp

import (
	"fmt"
	"runtime/debug"
	"strconv"
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// handle takes every event of the client. Returning false withholds the acknowledgement.
func (c *connection) handle(event any) (stored bool) {
	defer func() {
		// The library would recover too, but would then acknowledge.
		if recover() != nil {
			c.log.Error("a bug kept an event from being stored", "event", fmt.Sprintf("%T", event), "stack", string(debug.Stack()))
		}
	}()
	if stored = c.route(event); !stored {
		// WhatsApp delivers what was not acknowledged on the next connection.
		offer[any](c.signals, ending{reason: "the message store cannot be written; check for a full disk"})
	}
	return stored
}

func (c *connection) route(event any) bool {
	switch event := event.(type) {
	case *events.Message:
		return c.receive(event)
	case *events.UndecryptableMessage:
		return c.receiveUnreadable(event)
	case *events.Receipt:
		return c.receiveReceipt(event)
	case *events.MediaRetry:
		c.reuploads.deliver(event)
	case *events.JoinedGroup:
		return c.saveGroup(event.JID, func(tx *mirror.Tx) { putGroup(tx, &event.GroupInfo, c.options.Now()) })
	case *events.GroupInfo:
		return c.saveGroup(event.JID, func(tx *mirror.Tx) { changeGroup(tx, event) })
	case *events.NotifyAccountReachoutTimelock:
		return c.save(func(tx *mirror.Tx) { tx.SetNote(barredNote, barredUntil(event)) })
	case *events.KeepAliveTimeout:
		if event.ErrorCount > 1 {
			offer[any](c.signals, event)
		}
	case *events.Connected, *events.Disconnected, *events.ManualLoginReconnect, events.PermanentDisconnect:
		offer(c.signals, event)
	case *events.QR, *events.PairSuccess, *events.PairError, *events.PairPasskeyRequest, *events.QRScannedWithoutMultidevice:
		offer(c.pairing, event)
	default:
		return c.receiveSetting(event)
	}
	return true
}

func barredUntil(event *events.NotifyAccountReachoutTimelock) string {
	if !event.IsActive {
		return ""
	}
	return strconv.FormatInt(event.TimeEnforcementEnds.Unix(), 10)
}

func (c *connection) receive(event *events.Message) bool {
	if notice := event.Message.GetProtocolMessage().GetHistorySyncNotification(); notice != nil {
		return !event.Info.IsFromMe || c.queueHistory(event.Info.ID, notice)
	}
	if event.Message.GetSecretEncryptedMessage().GetSecretEncType() == waE2E.SecretEncryptedMessage_MESSAGE_EDIT {
		edit, err := c.client.DecryptSecretEncryptedMessage(c.ctx, event)
		c.complain("decrypt an edit", err)
		event = (&events.Message{Info: event.Info, RawMessage: edit}).UnwrapRaw()
	}
	return c.apply(&event.Info, interpret(event))
}

func (c *connection) receiveUnreadable(event *events.UndecryptableMessage) bool {
	message, ok := envelope(&event.Info)
	if !ok || event.DecryptFailMode == events.DecryptFailHide || event.Info.Category == "peer" {
		return true
	}
	if message.State, message.Text = mirror.Waiting, waitingText; event.UnavailableType == events.UnavailableTypeViewOnce {
		message.State, message.Text = mirror.Normal, viewOnceText
	}
	return c.apply(&event.Info, change{message: &message})
}

// apply stores what a live message means, and then tells subscribers.
func (c *connection) apply(info *types.MessageInfo, what change) bool {
	if what == (change{}) {
		return true
	}
	in := chatOf(info)
	senderAlt, chatAlt := c.otherForm(info.Sender, info.SenderAlt), c.otherForm(in, info.RecipientAlt)
	var news string
	stored := c.save(func(tx *mirror.Tx) {
		pair(tx, info.Sender, senderAlt)
		pair(tx, in, chatAlt)
		tx.SetPushName(name(info.Sender), info.PushName)
		news = what.apply(tx, tx.Add)
	})
	if stored && news != "" {
		c.publish(name(in), news)
	}
	return stored
}

// otherForm gives a person's LID for their number or the reverse, from the stanza or else from the session.
func (c *connection) otherForm(jid, stated types.JID) types.JID {
	if !stated.IsEmpty() {
		return stated
	}
	other, _ := c.client.Store.GetAltJID(c.ctx, plainJID(jid)) // a later message will tell
	return other
}

// receiveReceipt learns that the user read a chat elsewhere, or that a send in doubt did arrive.
func (c *connection) receiveReceipt(event *events.Receipt) bool {
	in := name(event.Chat)
	readHere := event.Type == types.ReceiptTypeReadSelf || event.IsFromMe && event.Type == types.ReceiptTypeRead
	if in == "" || event.Type == types.ReceiptTypeServerError {
		return true
	}
	var settled []string
	stored := c.save(func(tx *mirror.Tx) {
		for _, id := range event.MessageIDs {
			if readHere {
				tx.ReadThrough(in, id)
			} else if tx.Settle(in, id, time.Time{}) {
				settled = append(settled, id)
			}
		}
	})
	for _, id := range settled {
		c.publish(in, id)
	}
	return stored
}

// appearOffline registers the user's name without showing them online, which would silence their phone.
func (c *connection) appearOffline() {
	_ = c.client.SendPresence(c.alive, types.PresenceUnavailable) // fails until the name has synced, and is sent again then
}
