package whatsapp

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

const unconfirmed = "WhatsApp has not confirmed this message; look at the chat on the phone before sending it again"

// Send implements [chat.Sender]. Sent means that WhatsApp's server has the message.
// An ID that was sent before is not sent again.
func (b *Backend) Send(ctx context.Context, out chat.Outgoing) (chat.Receipt, error) {
	receipt := chat.Receipt{Outcome: chat.NotSent, ChatID: out.ChatID, PendingID: cmp.Or(out.ID, chat.NewSendID())}
	in, err := b.resolve(ctx, out.ChatID)
	if err != nil {
		return receipt, err
	}
	receipt.ChatID = in.ID
	earlier, err := b.mirror.Message(ctx, in.ID, receipt.PendingID)
	switch {
	case errors.Is(err, mirror.ErrNoMessage):
	case err != nil:
		return receipt, err
	case !earlier.Sender.IsSelf:
		return receipt, chat.Errorf(chat.Validation, "another message in this chat has this ID")
	case earlier.State != mirror.Sending:
		return receiptFor(earlier), nil
	default:
		receipt.Outcome = chat.Unknown // whatever becomes of this attempt, the one before may have gone through
	}
	c, to, err := b.reach(ctx, in)
	if err != nil {
		return receipt, err
	}
	message, err := c.compose(ctx, in, out)
	if err != nil {
		return receipt, err
	}
	return c.transmit(ctx, to, message, receipt)
}

// reach does every lookup that a send needs, so that a failed one is known to have sent nothing.
func (b *Backend) reach(ctx context.Context, in mirror.Chat) (c *connection, to types.JID, err error) {
	switch {
	case in.Left:
		return nil, to, chat.Errorf(chat.Forbidden, "you are no longer in this group")
	case in.ReadOnly:
		return nil, to, chat.Errorf(chat.Forbidden, "only admins can write in this group")
	}
	if c, err = b.online(ctx); err != nil || in.IsGroup {
		return c, jidOf(in.ID), err
	}
	if in.LID == "" {
		if in, err = b.lookUp(ctx, jidOf(in.ID)); err != nil {
			return nil, to, err
		}
	}
	to = jidOf(cmp.Or(in.LID, in.ID))
	devices, err := c.client.GetUserDevices(ctx, []types.JID{to})
	if err == nil && len(devices) == 0 {
		err = chat.Errorf(chat.NotFound, "this person is no longer on WhatsApp")
	}
	return c, to, explain("look up the recipient", err)
}

// self is the user, in the form that new chats and groups use.
func (c *connection) self() string {
	return name(cmp.Or(c.client.Store.GetLID(), c.client.Store.GetJID()))
}

// transmit stores the message first, so that a receipt can settle it even after a crash.
func (c *connection) transmit(ctx context.Context, to types.JID, message *waE2E.Message, receipt chat.Receipt) (chat.Receipt, error) {
	draft := mirror.Message{Chat: name(to), Sender: c.self(), ID: receipt.PendingID, Own: true, Time: c.options.Now(), State: mirror.Sending}
	fill(&draft, contentOf((&events.Message{RawMessage: message}).UnwrapRaw().Message))
	if err := c.mirror.Update(ctx, func(tx *mirror.Tx) { tx.Add(draft) }); err != nil {
		return receipt, err
	}
	response, err := c.client.SendMessage(ctx, to, message, whatsmeow.SendRequestExtra{ID: draft.ID, Timeout: c.options.Patience})
	if err == nil {
		// It has gone, stored or not: an error now would invite a second send.
		if c.save(func(tx *mirror.Tx) { tx.Settle(draft.Chat, draft.ID, response.Timestamp) }) {
			c.publish(draft.Chat, draft.ID)
		}
		receipt.Outcome, receipt.MessageID = chat.Sent, draft.ID
		return receipt, nil
	}
	if refused := refusal(err); refused != nil {
		if receipt.Outcome == chat.NotSent {
			c.save(func(tx *mirror.Tx) { tx.Abandon(draft.Chat, draft.ID) })
		}
		return receipt, refused
	}
	receipt.Outcome, receipt.Reason = chat.Unknown, unconfirmed
	return receipt, chat.Errorf(chat.Unavailable, "%s (%w)", unconfirmed, err)
}

// refusal explains a failure that proves nothing was sent, and is nil for any other.
func refusal(err error) error {
	if errors.Is(err, whatsmeow.ErrServerReturnedError) {
		// The library gives the code only as the last word of its text.
		switch code := err.Error()[strings.LastIndexByte(err.Error(), ' ')+1:]; code {
		case "463":
			return chat.Errorf(chat.Forbidden, "WhatsApp bars this account from starting new chats for now (463); do not try again, as that risks a ban")
		case "429":
			return explain("send", whatsmeow.ErrIQRateOverLimit)
		case "500", "503":
			return chat.Errorf(chat.Unavailable, "WhatsApp could not take the message (%s); try again later", code)
		default:
			return chat.Errorf(chat.Forbidden, "WhatsApp refused the message (%s)", code)
		}
	}
	// Queries come before the message itself.
	if _, query := errors.AsType[*whatsmeow.IQError](err); query ||
		errors.Is(err, whatsmeow.ErrIQTimedOut) || errors.Is(err, whatsmeow.ErrNotLoggedIn) {
		return explain("send", err)
	}
	return nil
}

// Confirm implements [chat.Sender]. A send in doubt becomes Sent when any device acknowledges it.
func (b *Backend) Confirm(ctx context.Context, receipt chat.Receipt) (chat.Receipt, error) {
	_, message, err := b.stored(ctx, receipt.ChatID, cmp.Or(receipt.MessageID, receipt.PendingID))
	switch {
	case err == nil && message.Sender.IsSelf:
		return receiptFor(message), nil
	case err != nil && chat.CodeOf(err) != chat.NotFound:
		return receipt, err
	case receipt.Outcome == chat.Unknown || receipt.Outcome == chat.Queued:
		receipt.Outcome, receipt.Reason = chat.Unknown, unconfirmed
	}
	return receipt, nil
}

func receiptFor(sent mirror.Stored) chat.Receipt {
	return chat.Receipt{Outcome: chat.Sent, ChatID: sent.ChatID, PendingID: sent.ID, MessageID: sent.ID, Deleted: sent.Deleted}
}
