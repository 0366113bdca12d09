package chat

import (
	"time"

	"github.com/chatferry/chatferry/transcode"
)

// Message is one message. Reactions and hidden rows are not messages.
type Message struct {
	ID     string
	ChatID string
	Sender Person
	Time   time.Time
	// Text is plain text, never HTML.
	Text        string
	ReplyTo     string
	Attachments []Attachment
	Edited      bool
	Deleted     bool
	// Provisional is true of a message that will come again in its final form: a send under its pending ID,
	// or one that could not be decrypted yet.
	Provisional bool
}

// Attachment is a file in a message. Its name, type and size are the sender's claims.
type Attachment struct {
	Source        Source
	Form          transcode.Form
	FileName      string
	MIME          string
	Size          int64
	Width, Height int
	Duration      time.Duration
	Transcription string
}

// Source tells a backend which bytes to fetch.
type Source struct {
	// ChatID and MessageID are empty for a bare media URL.
	ChatID    string
	MessageID string
	Index     int
	// URLs are tried in order. They can hold a decryption key: never show, log or store them.
	URLs []string
}

// HistoryQuery pages backwards through one chat, newest first.
type HistoryQuery struct {
	ChatID string
	Cursor string
	// Limit is a wish: a backend may have a page size of its own.
	Limit int
}

// SearchQuery selects messages, newest first, leaving out deleted ones. Zero fields select everything.
type SearchQuery struct {
	// Words are taken literally; a match holds all of them.
	Words   string
	ChatIDs []string
	// Since is inclusive and Until exclusive.
	Since, Until    time.Time
	OwnOnly         bool
	WithAttachments bool
	Cursor          string
	// Limit is a wish: a backend may have a page size of its own.
	Limit int
}

// Event says that messages of a chat were added or changed. Events may repeat, and may be missed.
type Event struct {
	ChatID string
	// Messages is empty when the backend knows only that something changed.
	Messages []Message
}
