package chat

import (
	"crypto/rand"
	"fmt"
	"io"
	"time"

	"github.com/chatferry/chatferry/transcode"
)

// File is content on its way up. It is bytes, never a path.
type File struct {
	Form transcode.Form
	Name string
	MIME string
	Size int64
	// Content yields exactly Size bytes.
	Content io.Reader `json:"-"`
	// Progress, when set, is told how many bytes have gone.
	Progress func(sent int64) `json:"-"`
}

// Upload is an opaque handle on uploaded content. It serves any number of sends until it expires.
type Upload string

// Media is an uploaded file and the facts that a message states about it.
type Media struct {
	Upload        Upload
	Form          transcode.Form
	Name          string
	MIME          string
	Size          int64
	Width, Height int
	Duration      time.Duration
	// Thumbnail is a small JPEG and Waveform 64 levels from 0 to 100. See Traits.
	Thumbnail []byte
	Waveform  []byte
}

// Outgoing is a message to send.
type Outgoing struct {
	// ID comes from NewSendID, and is saved before the first attempt.
	ID      string
	ChatID  string
	Text    string
	ReplyTo string
	Media   *Media
}

// NewSendID returns a random message ID in the form that WhatsApp expects of a linked device.
func NewSendID() string {
	var id [9]byte
	_, _ = rand.Read(id[:]) // never fails
	return fmt.Sprintf("3EB0%X", id)
}

// Outcome is what is known about a send.
type Outcome int

// The outcomes. The zero value is Unknown, so that no send is repeated by mistake.
const (
	Unknown Outcome = iota // it may or may not have gone through
	NotSent                // it surely did not go through
	Queued                 // accepted, not confirmed yet
	Sent
)

// Receipt is the trace of a send.
type Receipt struct {
	Outcome Outcome
	// ChatID is the chat that took the message, which for a merged chat is a member.
	ChatID    string
	PendingID string
	MessageID string
	// Reason says why a confirmation ended as NotSent or Unknown.
	Reason string
	// Deleted reports that the message was sent and has since been deleted.
	Deleted bool
}
