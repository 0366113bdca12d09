package beeper

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

type wireMessage struct {
	ID              string           `json:"id"`
	ChatID          string           `json:"chatID"`
	SenderID        string           `json:"senderID"`
	SenderName      string           `json:"senderName"`
	IsSender        bool             `json:"isSender"`
	Timestamp       wireTime         `json:"timestamp"`
	EditedTimestamp wireTime         `json:"editedTimestamp"`
	Type            string           `json:"type"`
	Text            string           `json:"text"`
	IsDeleted       bool             `json:"isDeleted"`
	IsHidden        bool             `json:"isHidden"`
	LinkedMessageID string           `json:"linkedMessageID"`
	Attachments     []wireAttachment `json:"attachments"`
	SendStatus      struct {
		Status  string `json:"status"`
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"sendStatus"`
}

type wireAttachment struct {
	Type          string  `json:"type"`
	ID            string  `json:"id"`
	SrcURL        string  `json:"srcURL"`
	MIMEType      string  `json:"mimeType"`
	FileName      string  `json:"fileName"`
	FileSize      float64 `json:"fileSize"`
	Size          pixels  `json:"size"`
	Duration      float64 `json:"duration"`
	IsGIF         bool    `json:"isGif"`
	IsVoiceNote   bool    `json:"isVoiceNote"`
	Transcription struct {
		Text string `json:"transcription"`
	} `json:"transcription"`
}

type pixels struct {
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// wireTime is zero for a time that is empty or unreadable, so that one odd row cannot fail a page.
type wireTime struct{ time.Time }

func (t *wireTime) UnmarshalJSON(data []byte) error {
	_ = t.Time.UnmarshalJSON(data)
	return nil
}

func (w wireMessage) plausible() bool { return w.ID != "" }
func (w wireMessage) key() string     { return w.ID }
func (w wireMessage) isMessage() bool { return w.Type != "REACTION" && !w.IsHidden }

// isPending reports a message that the network has not given an ID yet.
func (w wireMessage) isPending() bool { return strings.HasPrefix(w.ID, "~") }

func (w wireMessage) message() chat.Message {
	message := chat.Message{
		ID: w.ID, ChatID: w.ChatID, Time: w.Timestamp.Time, ReplyTo: w.LinkedMessageID,
		Sender: chat.Person{ID: w.SenderID, Name: w.SenderName, IsSelf: w.IsSender},
		Edited: !w.EditedTimestamp.IsZero(), Deleted: w.IsDeleted, Provisional: w.IsSender && w.isPending(),
	}
	if w.IsDeleted {
		return message
	}
	message.Text = plainText(w.Text)
	for i, file := range w.Attachments {
		// An attachment with no address has its name for an ID, and the sender chose that.
		urls := slices.DeleteFunc(slices.Compact([]string{file.SrcURL, file.ID}), func(u string) bool { return u == "" || u == file.FileName })
		message.Attachments = append(message.Attachments, chat.Attachment{
			Source: chat.Source{ChatID: w.ChatID, MessageID: w.ID, Index: i, URLs: urls},
			Form:   file.form(), FileName: file.FileName, MIME: file.MIMEType, Size: int64(file.FileSize),
			Width: int(file.Size.Width), Height: int(file.Size.Height), Duration: seconds(file.Duration),
			Transcription: file.Transcription.Text,
		})
	}
	return message
}

func (a wireAttachment) form() transcode.Form {
	switch {
	case a.IsGIF:
		return transcode.FormGIF
	case a.IsVoiceNote:
		return transcode.FormVoice
	case a.Type == "img":
		return transcode.FormImage
	case a.Type == "video":
		return transcode.FormVideo
	case a.Type == "audio":
		return transcode.FormAudio
	}
	return transcode.FormFile
}

func messagesOf(rows []wireMessage) []chat.Message {
	messages := make([]chat.Message, 0, len(rows))
	for _, row := range rows {
		if row.isMessage() {
			messages = append(messages, row.message())
		}
	}
	return messages
}

func (c *Client) fetchMessage(ctx context.Context, chatID, messageID string) (wireMessage, error) {
	var found wireMessage
	path, err := pathOf("/v1/chats/{}/messages/{}", chatID, messageID)
	if err == nil {
		err = c.get(ctx, path, nil, &found)
	}
	found.ChatID = cmp.Or(found.ChatID, chatID)
	return found, err
}

// Message implements chat.History.
func (c *Client) Message(ctx context.Context, chatID, messageID string) (chat.Message, error) {
	found, err := c.fetchMessage(ctx, chatID, messageID)
	if err != nil {
		return chat.Message{}, err
	}
	if !found.isMessage() {
		return chat.Message{}, chat.Errorf(chat.NotFound, "%q is a reaction or a hidden event, not a message", messageID)
	}
	return found.message(), nil
}

// Messages implements chat.History. Beeper's pages hold 20 rows, whatever the limit.
func (c *Client) Messages(ctx context.Context, query chat.HistoryQuery) (chat.Page[chat.Message], error) {
	path, err := pathOf("/v1/chats/{}/messages", query.ChatID)
	if err != nil {
		return chat.Page[chat.Message]{}, err
	}
	rows, next, err := fetchPage[wireMessage](ctx, c, path, url.Values{}, query.Cursor)
	return chat.Page[chat.Message]{Items: messagesOf(rows), Next: next}, err
}
