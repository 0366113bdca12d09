package whatsapp

import (
	"context"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/appstate"
	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waSyncAction"
	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// revokeWindow is enforced here because the server accepts a late revoke that phones then ignore.
const revokeWindow = 48 * time.Hour

// sourceOf addresses a stored message as WhatsApp did.
func sourceOf(in mirror.Chat, message mirror.Stored) types.MessageSource {
	source := types.MessageSource{Chat: jidOf(message.Address), IsFromMe: message.Sender.IsSelf, IsGroup: in.IsGroup}
	if in.IsGroup {
		source.Chat, source.Sender = jidOf(in.ID), source.Chat
	}
	return source
}

// Delete implements [chat.Organizer].
func (b *Backend) Delete(ctx context.Context, chatID, messageID string, forEveryone bool) error {
	in, message, err := b.stored(ctx, chatID, messageID)
	switch {
	case err != nil:
		return err
	case !message.Sender.IsSelf:
		return chat.Errorf(chat.Forbidden, "only your own messages can be deleted")
	case message.State == mirror.Hidden, message.State == mirror.Revoked && forEveryone:
		return nil
	case forEveryone:
		err = b.revoke(ctx, in, message)
	default:
		err = b.patch(ctx, "delete the message", deleteForMe(sourceOf(in, message).Chat, message), func(tx *mirror.Tx) {
			tx.Revise(mirror.Revision{Kind: mirror.Hide, Chat: in.ID, ID: messageID})
		})
	}
	if err == nil {
		b.publish(in.ID, messageID)
	}
	return err
}

func (b *Backend) revoke(ctx context.Context, in mirror.Chat, message mirror.Stored) error {
	if b.options.Now().Sub(message.Time) > revokeWindow {
		return chat.Errorf(chat.Unsupported, "WhatsApp deletes a message for everyone only within two days of sending; it can still be deleted for you")
	}
	c, to, err := b.reach(ctx, in)
	if err != nil {
		return err
	}
	revoke := c.client.BuildRevoke(sourceOf(in, message).Chat, types.EmptyJID, message.ID)
	if _, err := c.client.SendMessage(ctx, to, revoke, whatsmeow.SendRequestExtra{Timeout: b.options.Patience}); err != nil {
		return explain("delete the message", err)
	}
	return b.mirror.Update(b.ctx, func(tx *mirror.Tx) {
		tx.Revise(mirror.Revision{Kind: mirror.Revoke, Chat: in.ID, ID: message.ID, Author: message.Sender.ID})
	})
}

// deleteForMe is the patch for one of the user's own messages. whatsmeow has no builder for it.
func deleteForMe(in types.JID, message mirror.Stored) appstate.PatchInfo {
	const own, noParticipant = "1", "0"
	return appstate.PatchInfo{Type: appstate.WAPatchRegularHigh, Mutations: []appstate.MutationInfo{{
		Index:   []string{appstate.IndexDeleteMessageForMe, in.String(), message.ID, own, noParticipant},
		Version: 2,
		Value: &waSyncAction.SyncActionValue{DeleteMessageForMeAction: &waSyncAction.DeleteMessageForMeAction{
			DeleteMedia: new(true), MessageTimestamp: new(message.Time.Unix()),
		}},
	}}}
}

// anchor is a chat with its last message, which tells other devices how far a change reaches.
type anchor struct {
	mirror.Chat
	at time.Time
	// key is nil when the chat has no message.
	key *waCommon.MessageKey
}

func (b *Backend) anchor(ctx context.Context, chatID string) (anchor, error) {
	in, err := b.known(ctx, chatID)
	if err != nil {
		return anchor{}, err
	}
	page, err := b.mirror.History(ctx, chat.HistoryQuery{ChatID: in.ID, Limit: 1})
	if err != nil || len(page.Items) == 0 {
		return anchor{Chat: in}, err
	}
	last := page.Items[0]
	source := sourceOf(in, last)
	key := &waCommon.MessageKey{RemoteJID: new(source.Chat.String()), FromMe: &source.IsFromMe, ID: &last.ID}
	if in.IsGroup && !source.IsFromMe {
		key.Participant = &last.Address
	}
	return anchor{in, last.Time, key}, nil
}

// MarkRead implements [chat.Organizer]. Senders see blue ticks only if the account's privacy settings allow.
func (b *Backend) MarkRead(ctx context.Context, chatID string) (bool, error) {
	in, err := b.anchor(ctx, chatID)
	if err != nil || in.key == nil {
		return false, err
	}
	c, err := b.online(ctx)
	if err != nil {
		return false, err
	}
	if err := c.sendReadReceipts(ctx, in.Chat); err != nil {
		return false, err
	}
	if err := b.mirror.Update(b.ctx, func(tx *mirror.Tx) { tx.ReadThrough(in.ID, in.key.GetID()) }); err != nil {
		return false, err
	}
	// Receipts reach the user's other devices too. Only the mark set by hand needs a patch.
	if in.MarkedUnread {
		err = b.patch(ctx, "mark the chat read", appstate.BuildMarkChatAsRead(jidOf(in.Address), true, in.at, in.key),
			func(tx *mirror.Tx) { tx.SetMarkedUnread(in.ID, false) })
	}
	return err == nil, err
}

func (c *connection) sendReadReceipts(ctx context.Context, in mirror.Chat) error {
	unread, err := c.mirror.Incoming(ctx, in.ID, in.Unread)
	if err != nil {
		return err
	}
	type route struct{ chat, sender types.JID }
	receipts := map[route][]types.MessageID{}
	for _, message := range unread {
		source := sourceOf(in, message)
		to := route{source.Chat, source.Sender}
		receipts[to] = append(receipts[to], message.ID)
	}
	for to, ids := range receipts {
		if err := c.client.MarkRead(ctx, ids, time.Now(), to.chat, to.sender); err != nil {
			return explain("mark the chat read", err)
		}
	}
	return nil
}

// SetArchived implements [chat.Organizer].
func (b *Backend) SetArchived(ctx context.Context, chatID string, archived bool) error {
	in, err := b.anchor(ctx, chatID)
	if err != nil {
		return err
	}
	return b.patch(ctx, "change the archive", appstate.BuildArchive(jidOf(in.Address), archived, in.at, in.key),
		func(tx *mirror.Tx) { tx.SetArchived(in.ID, archived) })
}

// SetMuted implements [chat.Organizer].
func (b *Backend) SetMuted(ctx context.Context, chatID string, muted bool, until time.Time) error {
	in, err := b.known(ctx, chatID)
	if err != nil {
		return err
	}
	var end *int64
	if muted && !until.IsZero() {
		if !until.After(b.options.Now()) {
			return chat.Errorf(chat.Validation, "a mute must end in the future")
		}
		end = new(until.UnixMilli())
	}
	patch := appstate.BuildMuteAbs(jidOf(in.Address), muted, end)
	return b.patch(ctx, "change the mute", patch, func(tx *mirror.Tx) { tx.SetMuted(in.ID, mutedUntil(patch.Mutations[0].Value.GetMuteAction())) })
}

// Leave implements [chat.Organizer]. The group stays listed, read-only, with its history.
func (b *Backend) Leave(ctx context.Context, chatID string) error {
	in, err := b.known(ctx, chatID)
	switch {
	case err != nil || in.Left:
		return err
	case !in.IsGroup:
		return chat.Errorf(chat.Validation, "only a group can be left; archive or mute a direct chat")
	}
	c, err := b.online(ctx)
	if err != nil {
		return err
	}
	if err := c.client.LeaveGroup(ctx, jidOf(in.ID)); err != nil {
		return explain("leave the group", err)
	}
	c.changedGroups.Store(in.ID, true)
	return b.mirror.Update(b.ctx, func(tx *mirror.Tx) {
		tx.SetLeft(in.ID, true)
		tx.RemoveMember(in.ID, c.self())
	})
}
