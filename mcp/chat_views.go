package mcp

import (
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/triage"
	"github.com/chatferry/chatferry/transcode"
)

const (
	directKind = "dm"
	groupKind  = "group"

	// maxExcerpt is the length of a text that is shown only to be recognised, or for its tone.
	maxExcerpt         = 300
	maxFilesOfAMessage = 30
)

func oneLine(text string) string { return plain.Line(text, plain.MaxName) }

// localTime is a time as results show it. Zero stays zero.
func localTime(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return t.Local().Truncate(time.Second)
}

type chatView struct {
	ChatID       string    `json:"chatID"`
	Title        string    `json:"title"`
	Kind         string    `json:"kind"`
	Network      string    `json:"network,omitempty"`
	Rights       []string  `json:"rights"`
	LastActivity time.Time `json:"lastActivity,omitzero"`
	Unread       int       `json:"unread,omitempty"`
	MarkedUnread bool      `json:"markedUnread,omitempty"`
	Archived     bool      `json:"archived,omitempty"`
	Muted        bool      `json:"muted,omitempty"`
	ReadOnly     bool      `json:"readOnly,omitempty"`

	WatchLevel   triage.Level `json:"watchLevel,omitempty"`
	Category     string       `json:"category,omitempty"`
	SnoozedUntil time.Time    `json:"snoozedUntil,omitzero"`
}

func (s *Server) showChat(e triage.Entry) chatView {
	view := chatView{
		ChatID: e.ID, Title: oneLine(e.Title), Kind: directKind, Network: oneLine(e.Network), Rights: s.usable(e.Rights).Names(),
		LastActivity: localTime(e.LastActivity), Unread: e.Unread, MarkedUnread: e.MarkedUnread, Archived: e.Archived, Muted: e.Muted, ReadOnly: e.ReadOnly,
		WatchLevel: e.Watch, Category: e.Category, SnoozedUntil: localTime(e.SnoozedUntil),
	}
	if e.IsGroup {
		view.Kind = groupKind
	}
	return view
}

// usable is the part of some rights that this server can use.
func (s *Server) usable(rights policy.Right) policy.Right {
	if s.ReadOnly {
		return rights & policy.Read
	}
	return rights
}

type messageView struct {
	MessageID string    `json:"messageID"`
	ChatID    string    `json:"chatID,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	// FromMe stands in place of a sender, so that nobody can pass for the user by their name.
	FromMe           bool             `json:"fromMe,omitempty"`
	Sender           string           `json:"sender,omitempty"`
	SenderID         string           `json:"senderID,omitempty"`
	Text             string           `json:"text,omitempty"`
	ReplyToMessageID string           `json:"replyToMessageID,omitempty"`
	Attachments      []attachmentView `json:"attachments,omitempty"`
	MoreAttachments  int              `json:"moreAttachments,omitempty"`
	Edited           bool             `json:"edited,omitempty"`
	Deleted          bool             `json:"deleted,omitempty"`
}

// attachmentView has no URL, which can hold a key: download_attachment takes the message's IDs and the index.
type attachmentView struct {
	Index           int            `json:"index"`
	Type            transcode.Form `json:"type,omitempty"`
	FileName        string         `json:"fileName,omitempty"`
	MIMEType        string         `json:"mimeType,omitempty"`
	SizeBytes       int64          `json:"sizeBytes,omitempty"`
	DurationSeconds float64        `json:"durationSeconds,omitempty"`
	Transcription   string         `json:"transcription,omitempty"`
}

// showMessage cuts texts at a length. It names the message's chat unless that is the one asked about.
func showMessage(m chat.Message, askedChatID string, length int) messageView {
	view := messageView{
		MessageID: m.ID, Time: localTime(m.Time), FromMe: m.Sender.IsSelf, Text: plain.Text(m.Text, length),
		ReplyToMessageID: oneLine(m.ReplyTo), Edited: m.Edited, Deleted: m.Deleted,
	}
	if m.ChatID != askedChatID {
		view.ChatID = m.ChatID
	}
	if !view.FromMe {
		view.Sender, view.SenderID = oneLine(m.Sender.Name), oneLine(m.Sender.ID)
	}
	files := m.Attachments[:min(len(m.Attachments), maxFilesOfAMessage)]
	for i, file := range files {
		view.Attachments = append(view.Attachments, attachmentView{
			Index: i, Type: file.Form, FileName: oneLine(file.FileName), MIMEType: plain.Line(file.MIME, 100), SizeBytes: file.Size,
			DurationSeconds: file.Duration.Round(100 * time.Millisecond).Seconds(), Transcription: plain.Text(file.Transcription, length/len(files)),
		})
	}
	view.MoreAttachments = len(m.Attachments) - len(files)
	return view
}
