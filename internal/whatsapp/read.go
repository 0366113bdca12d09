package whatsapp

import (
	"context"
	"errors"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

func shown(stored mirror.Stored) chat.Message {
	if media, ok := decodeMedia(stored.Media); ok {
		attachment := media.attachment
		attachment.Source = chat.Source{ChatID: stored.ChatID, MessageID: stored.ID}
		stored.Attachments = []chat.Attachment{attachment}
	}
	return stored.Message
}

// stored finds a message that WhatsApp has or had.
func (b *Backend) stored(ctx context.Context, chatID, messageID string) (mirror.Chat, mirror.Stored, error) {
	in, err := b.known(ctx, chatID)
	if err != nil {
		return in, mirror.Stored{}, err
	}
	message, err := b.mirror.Message(ctx, in.ID, messageID)
	if err == nil && message.State == mirror.Sending {
		err = mirror.ErrNoMessage
	}
	return in, message, err
}

// Message implements [chat.History].
func (b *Backend) Message(ctx context.Context, chatID, messageID string) (chat.Message, error) {
	_, message, err := b.stored(ctx, chatID, messageID)
	if err != nil {
		return chat.Message{}, err
	}
	return shown(message), nil
}

// Messages implements [chat.History].
func (b *Backend) Messages(ctx context.Context, query chat.HistoryQuery) (chat.Page[chat.Message], error) {
	jid, err := parseID(query.ChatID)
	if err != nil {
		return chat.Page[chat.Message]{}, err
	}
	query.ChatID = jid.String()
	page, err := b.mirror.History(ctx, query)
	if err == nil && len(page.Items) == 0 {
		_, err = b.mirror.Chat(ctx, query.ChatID) // an unknown chat is not an empty one
	}
	return convert(page, shown), err
}

// Search implements [chat.History]. It matches whole words, in text and file names.
func (b *Backend) Search(ctx context.Context, query chat.SearchQuery) (chat.Page[chat.Message], error) {
	var err error
	if query.ChatIDs, err = parseIDs(query.ChatIDs); err != nil {
		return chat.Page[chat.Message]{}, err
	}
	page, err := b.mirror.Search(ctx, query)
	return convert(page, shown), err
}

// parseIDs gives the mirror's name for each ID. One from another network becomes a name that matches nothing.
func parseIDs(ids []string) ([]string, error) {
	names := make([]string, len(ids))
	for i, id := range ids {
		jid, err := parseID(id)
		if err != nil && !errors.Is(err, mirror.ErrNoChat) {
			return nil, err
		}
		names[i] = jid.String()
	}
	return names, nil
}
