package chat

import (
	"context"
	"io"
	"time"
)

// Backend is a way to reach chats. Its methods are safe for concurrent use, return errors that
// CodeOf can classify, and make one attempt each: retrying is the caller's decision.
type Backend interface {
	Directory
	History
	Sender
	Downloader
	Organizer
	Notifier
	Traits() Traits
	Status(ctx context.Context) (Status, error)
	Close() error
}

// The names of the backends, as users type them.
const (
	Beeper   = "beeper"
	WhatsApp = "whatsapp"
)

// Traits are the fixed facts about a backend.
type Traits struct {
	Name string
	// WantsPreviews is true where the sender must supply Media.Thumbnail and Media.Waveform.
	WantsPreviews bool
}

// Directory finds chats and people.
type Directory interface {
	// Chat looks a chat up by any of its IDs.
	Chat(ctx context.Context, id string) (Chat, error)
	Chats(ctx context.Context, query ListQuery) (Page[Chat], error)
	Accounts(ctx context.Context) ([]Account, error)
	// Contacts searches by name, and looks up a number, an email address or an @username exactly.
	Contacts(ctx context.Context, accountID, query string) ([]Person, error)
	// StartChat finds or creates the direct chat with whoever has this ID, Phone, Username or Email.
	// It sends nothing.
	StartChat(ctx context.Context, accountID string, with Person) (Chat, error)
}

// History reads messages, and never marks them read.
type History interface {
	// Message takes a final or a pending ID.
	Message(ctx context.Context, chatID, messageID string) (Message, error)
	Messages(ctx context.Context, query HistoryQuery) (Page[Message], error)
	Search(ctx context.Context, query SearchQuery) (Page[Message], error)
}

// Sender sends messages at most once.
type Sender interface {
	Upload(ctx context.Context, file File) (Upload, error)
	// Send returns a meaningful Receipt even with an error: its Outcome is then NotSent or Unknown.
	Send(ctx context.Context, message Outgoing) (Receipt, error)
	// Confirm takes one look at a send and returns what is known now.
	Confirm(ctx context.Context, receipt Receipt) (Receipt, error)
}

// Downloader fetches attachments.
type Downloader interface {
	Download(ctx context.Context, source Source) (Download, error)
}

// Download is an attachment's bytes. Body fails rather than end early.
type Download struct {
	Body io.ReadCloser
	// Size is -1 when unknown.
	Size int64
}

// Organizer changes chats. What a network cannot do fails as Unsupported.
type Organizer interface {
	// Delete removes one of the user's own messages, named by its final or pending ID.
	Delete(ctx context.Context, chatID, messageID string, forEveryone bool) error
	// MarkRead reports false when the chat has no message to mark.
	MarkRead(ctx context.Context, chatID string) (bool, error)
	SetArchived(ctx context.Context, chatID string, archived bool) error
	// SetMuted mutes for ever when until is zero.
	SetMuted(ctx context.Context, chatID string, muted bool, until time.Time) error
	Leave(ctx context.Context, chatID string) error
}

// Notifier reports live changes.
type Notifier interface {
	// Subscribe returns once the service has acknowledged. It takes full chat IDs; none means all chats.
	Subscribe(ctx context.Context, chatIDs []string) (Subscription, error)
}

// Subscription is one connection's events. After any error it is over, and nothing is replayed.
type Subscription interface {
	Next(ctx context.Context) (Event, error)
	Close() error
}
