package beeper

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

// change makes a request whose answer says no more than its status.
func (c *Client) change(ctx context.Context, method, route string, body any, ids ...string) error {
	path, err := pathOf(route, ids...)
	if err != nil {
		return err
	}
	return c.call(ctx, c.quick, method, path, body, nil)
}

// Delete implements chat.Organizer.
func (c *Client) Delete(ctx context.Context, chatID, messageID string, forEveryone bool) error {
	message, err := c.fetchMessage(ctx, chatID, messageID)
	switch {
	case err != nil:
		return err
	case !message.IsSender:
		return chat.Errorf(chat.Forbidden, "only your own messages can be deleted")
	case message.IsDeleted:
		return nil
	case message.isPending():
		return chat.Errorf(chat.Unavailable, "the message is still being sent; try again in a moment")
	}
	// Beeper can answer 204 to a deletion that the network cannot make.
	holder, err := c.fetchChat(ctx, chatID, noParticipants)
	if err != nil {
		return err
	}
	if can := holder.Capabilities; can != nil {
		if forEveryone && can.Delete != nil && *can.Delete < transcode.Unsupported {
			return chat.Errorf(chat.Unsupported, "this network cannot delete a message for everyone")
		}
		if !forEveryone && !can.DeleteForMe {
			return chat.Errorf(chat.Unsupported, "this network cannot delete a message for you alone")
		}
	}
	return c.change(ctx, http.MethodDelete, "/v1/chats/{}/messages/{}?forEveryone="+strconv.FormatBool(forEveryone), nil, chatID, message.ID)
}

// MarkRead implements chat.Organizer.
func (c *Client) MarkRead(ctx context.Context, chatID string) (bool, error) {
	latest, err := c.Messages(ctx, chat.HistoryQuery{ChatID: chatID})
	if err != nil || len(latest.Items) == 0 && latest.Next == "" {
		return false, err
	}
	err = c.change(ctx, http.MethodPost, "/v1/chats/{}/read", struct{}{}, chatID)
	return err == nil, err
}

// SetArchived implements chat.Organizer.
func (c *Client) SetArchived(ctx context.Context, chatID string, archived bool) error {
	return c.change(ctx, http.MethodPost, "/v1/chats/{}/archive", struct {
		Archived bool `json:"archived"`
	}{archived}, chatID)
}

// SetMuted implements chat.Organizer.
func (c *Client) SetMuted(ctx context.Context, chatID string, muted bool, until time.Time) error {
	if muted && !until.IsZero() {
		return chat.Errorf(chat.Unsupported, "Beeper cannot mute a chat for a set time; mute it with no end, and unmute it later")
	}
	return c.change(ctx, http.MethodPatch, "/v1/chats/{}", struct {
		IsMuted bool `json:"isMuted"`
	}{muted}, chatID)
}

// Leave implements chat.Organizer. It leaves the Matrix room, and so only where the bridge says
// that it passes this on: elsewhere the user would lose sight of a group that they are still in.
func (c *Client) Leave(ctx context.Context, chatID string) error {
	wire, err := c.fetchChat(ctx, chatID, noParticipants)
	if err != nil {
		return err
	}
	group, _, err := c.chatOf(ctx, wire)
	if err != nil {
		return err
	}
	if !group.IsGroup {
		return chat.Errorf(chat.Validation, "only a group can be left; archive a direct chat instead")
	}
	bridged := wire.Capabilities != nil && wire.Capabilities.ParticipantActions.Leave > transcode.Unsupported
	if !bridged && group.Network != "matrix" {
		return chat.Errorf(chat.Unsupported, "Beeper cannot leave groups on this network; leave it in the network's own app")
	}
	return c.change(ctx, http.MethodPost, "/_matrix/client/v3/rooms/{}/leave", struct{}{}, group.ID)
}
