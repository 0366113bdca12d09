package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/transcode"
)

const (
	maxID          = 512
	maxAttachments = 32
)

// Message is a new message, fit to show.
type Message struct {
	Chat        string       `json:"chat"`
	Sender      string       `json:"sender"`
	Text        string       `json:"text"`
	ChatID      string       `json:"chatID"`
	MessageID   string       `json:"messageID"`
	SenderID    string       `json:"senderID"`
	Time        time.Time    `json:"time"`
	Own         bool         `json:"own,omitempty"`
	ReplyTo     string       `json:"replyToMessageID,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// MoreAttachments counts those that follow the listed ones.
	MoreAttachments int `json:"moreAttachments,omitempty"`

	raw chat.Message
}

// Attachment is fetched by its message's IDs and its index. Its URL stays out, since that can hold a key.
type Attachment struct {
	Index     int            `json:"index"`
	Type      transcode.Form `json:"type"`
	FileName  string         `json:"fileName,omitempty"`
	MIMEType  string         `json:"mimeType,omitempty"`
	SizeBytes int64          `json:"sizeBytes,omitempty"`
}

func show(message chat.Message, title string, maxText int) Message {
	shown := Message{
		Chat:   plain.Line(cmp.Or(title, message.ChatID), plain.MaxName),
		Sender: plain.Line(cmp.Or(message.Sender.Name, message.Sender.ID), plain.MaxName),
		Text:   plain.Text(message.Text, maxText),
		ChatID: plain.Line(message.ChatID, maxID), MessageID: plain.Line(message.ID, maxID), SenderID: plain.Line(message.Sender.ID, maxID),
		Time: message.Time.Local(), Own: message.Sender.IsSelf, ReplyTo: plain.Line(message.ReplyTo, maxID),
		MoreAttachments: max(0, len(message.Attachments)-maxAttachments), raw: message,
	}
	for i, file := range message.Attachments[:min(maxAttachments, len(message.Attachments))] {
		shown.Attachments = append(shown.Attachments, Attachment{
			Index: i, Type: file.Form, FileName: plain.Line(file.FileName, plain.MaxName), MIMEType: plain.Line(file.MIME, 80), SizeBytes: file.Size,
		})
	}
	return shown
}

func idsOf(person chat.Person) []string { return append([]string{person.ID}, person.Aliases...) }

func (o Options) selects(sender chat.Person) bool {
	if sender.IsSelf && !o.IncludeOwn {
		return false
	}
	return o.From == "" || sender.Is(o.From) ||
		slices.ContainsFunc(append(idsOf(sender), sender.Name), func(name string) bool { return plain.Contains(name, o.From) })
}
