package outbox

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
)

// authoredWithin is how far a message's time may be from our record of sending it.
const authoredWithin = 15 * time.Minute

// textHash looks at letters and digits only, since a network may render the Markdown around them.
func textHash(text string) string {
	words := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) {
			return r
		}
		return -1
	}, text)
	return pipeline.Key(words)
}

// noteAuthored is done before the send, and by text, because an unconfirmed send never learns its ID.
func (s store) noteAuthored(ctx context.Context, message chat.Outgoing) error {
	if message.Text == "" {
		return nil
	}
	return s.db.Exec(ctx, `INSERT INTO authored VALUES (?, ?)`, textHash(message.Text), now())
}

// Authored reports whether one of the user's messages was sent through chatferry rather than typed by them.
func (o *Outbox) Authored(ctx context.Context, message chat.Message) (bool, error) {
	found, err := o.store.strings(ctx, `SELECT text_hash FROM authored WHERE text_hash = ? AND at BETWEEN ? AND ? LIMIT 1`,
		textHash(message.Text), message.Time.Add(-authoredWithin).UnixMilli(), message.Time.Add(authoredWithin).UnixMilli())
	return len(found) > 0, err
}
