package beepertest

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
)

// Received is a message that was sent through the API and reached its chat.
type Received struct {
	MessageID, PendingID string
	// Text is what the recipient reads, and Source the Markdown that it was made from.
	Text, Source string
	ReplyTo      string
	Deleted      bool

	// The rest is zero for a message with no file.
	UploadID, FileName, MIME string
	// Type is "image", "video", "audio", "voice", "gif" or "file".
	Type          string
	Size          int64
	Width, Height int
	Duration      time.Duration
	// Path is where the bytes are, until the server is closed.
	Path string
}

// Received lists what a chat has received through the API, oldest first. For a merged chat, ask a member.
func (s *Server) Received(chatID string) (received []Received) {
	s.locked(func() {
		received = slices.Clone(s.mustChat(chatID).received)
		for i := range received {
			received[i].Deleted = s.rowsByID[received[i].MessageID].Deleted
		}
	})
	return received
}

type sendAttachment struct {
	UploadID string  `json:"uploadID"`
	Type     string  `json:"type"`
	MIMEType string  `json:"mimeType"`
	FileName string  `json:"fileName"`
	Duration float64 `json:"duration"`
	Size     *struct {
		Width  *int `json:"width"`
		Height *int `json:"height"`
	} `json:"size"`
}

func (s *Server) send(c *call) reply {
	var request struct {
		Text       string          `json:"text"`
		ReplyTo    string          `json:"replyToMessageID"`
		Attachment *sendAttachment `json:"attachment"`
	}
	c.decode(&request)
	attached := request.Attachment
	c.require(request.Text != "" || attached != nil, "text or attachment is required")
	if attached != nil {
		c.require(attached.UploadID != "", "uploadID is required")
		c.require(slices.Contains([]string{"", "image", "video", "audio", "file", "gif", "voice-note", "sticker"}, attached.Type), "type is not valid")
		c.require(attached.Size == nil || attached.Size.Width != nil && attached.Size.Height != nil, "size needs width and height")
	}
	return s.inChat(c, func(chat *chatState) reply {
		sent := Received{Source: request.Text, ReplyTo: request.ReplyTo}
		var file *Attachment
		if attached != nil {
			stored := s.usable[attached.UploadID]
			if stored == nil {
				return refusal(http.StatusNotFound, "UPLOAD_NOT_FOUND", "Upload not found")
			}
			if stored.expired {
				return refusal(http.StatusGone, "UPLOAD_EXPIRED", "Upload has expired")
			}
			if s.quirks.ConsumeUploads {
				delete(s.usable, stored.ID)
			}
			sent.UploadID, file = stored.ID, attached.over(stored)
		}
		chat = s.route(chat)
		return ok(fields{"chatID": chat.ID, "pendingMessageID": s.deliver(chat, sent, file)})
	})
}

// over applies what a send says to what its upload stored.
func (a *sendAttachment) over(stored *Upload) *Attachment {
	file := &Attachment{
		FileName: cmp.Or(a.FileName, stored.FileName), MIME: cmp.Or(a.MIMEType, stored.MIME), Path: stored.Path, Size: stored.Size,
		Width: stored.size.Width, Height: stored.size.Height, Duration: time.Duration(a.Duration * float64(time.Second)),
		Voice: a.Type == "voice-note",
	}
	file.GIF = a.Type == "gif" || file.MIME == "image/gif"
	if a.Size != nil {
		file.Width, file.Height = *a.Size.Width, *a.Size.Height
	}
	return file
}

// route picks the member of a merged chat that takes a send.
func (s *Server) route(chat *chatState) *chatState {
	if len(chat.Members) == 0 {
		return chat
	}
	return s.mustChat(cmp.Or(chat.DefaultMember, slices.MaxFunc(chat.Members, func(a, b string) int {
		return s.mustChat(a).LastActivity.Compare(s.mustChat(b).LastActivity)
	})))
}

// deliver plays the bridge, which judges a message only after Beeper has accepted it.
// It returns the pending ID.
func (s *Server) deliver(chat *chatState, sent Received, file *Attachment) string {
	message := Message{Sender: Self, ReplyTo: sent.ReplyTo}
	message.Text, sent.Text = render(sent.Source)
	var failure, apart string
	if file != nil {
		message.Attachments = []Attachment{*file}
		sent.describe(file)
		var dropsCaption bool
		if failure, dropsCaption = chat.Capabilities.judge(sent); dropsCaption {
			message.Text, sent.Text = "", ""
		} else if s.quirks.SplitCaptions {
			apart, message.Text, sent.Text = sent.Source, "", ""
		}
	}
	confirmation := cmp.Or(chat.Confirmation, s.quirks.Confirmation)
	if chat.ReadOnly {
		failure = "You cannot write in this chat"
	} else if confirmation == FailPermanent {
		failure = "The network refused the message"
	}
	added := s.addRow(chat, message)
	added.pendingID = fmt.Sprintf("~beeper-mautrix-go_%d_%d", added.Time.UnixNano(), added.serial)
	added.confirmation, added.failure = confirmation, failure
	s.rowsByID[added.pendingID] = added
	if failure == "" {
		sent.MessageID, sent.PendingID = added.ID, added.pendingID
		chat.received = append(chat.received, sent)
	}
	s.upserted(added)
	if apart != "" && failure == "" {
		s.deliver(chat, Received{Source: apart}, nil)
	}
	return added.pendingID
}

func (r *Received) describe(file *Attachment) {
	r.FileName, r.MIME, r.Type, r.Size, r.Path = file.FileName, file.MIME, file.kind(), file.Size, file.Path
	r.Width, r.Height, r.Duration = file.Width, file.Height, file.Duration
	if file.GIF {
		r.Type = "gif"
	}
}

func (c *Capabilities) judge(sent Received) (failure string, dropsCaption bool) {
	if c == nil || c.Attachments == nil {
		return "", false
	}
	rule := c.Attachments[cmp.Or(fields{"voice": VoiceKey, "gif": GIFKey}[sent.Type], "m."+sent.Type)]
	switch {
	case rule.level(sent.MIME) == -2:
		return "Unsupported media type " + sent.MIME, false
	case rule.MaxSize > 0 && sent.Size > rule.MaxSize:
		return "The file is too large", false
	case rule.MaxDuration > 0 && sent.Duration.Seconds() > float64(rule.MaxDuration):
		return "The file is too long", false
	case sent.Text != "" && rule.Caption == -2, rule.MaxCaptionLength > 0 && utf8.RuneCountInString(sent.Text) > rule.MaxCaptionLength:
		return "The caption is not allowed", false
	}
	return "", rule.Caption == -1
}

func (r Rule) level(mimeType string) int {
	bare, _, _ := strings.Cut(mimeType, ";")
	family, _, _ := strings.Cut(bare, "/")
	for _, key := range []string{mimeType, bare, family + "/*", "*/*"} {
		if level, listed := r.MIMETypes[key]; listed {
			return level
		}
	}
	return -2
}

var tags = regexp.MustCompile(`<[^>]*>`)

// render reads source as Markdown. It returns the text that history shows, which is HTML unless the
// source was one plain line, and the text that a reader sees.
func render(source string) (stored, seen string) {
	var page strings.Builder
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithHardWraps()))
	_ = markdown.Convert([]byte(source), &page) // a strings.Builder takes anything
	stored = strings.TrimSuffix(page.String(), "\n")
	seen = html.UnescapeString(tags.ReplaceAllString(strings.ReplaceAll(stored, "</p>\n", "\n\n"), ""))
	if seen == source && !strings.Contains(source, "\n") {
		return source, seen
	}
	return stored, seen
}

func (r *row) sendStatus() fields {
	status := fields{"status": "SUCCESS"}
	switch {
	case r.failure != "":
		status = fields{"status": "FAIL_PERMANENT", "reason": "m.foreign_network_error", "message": r.failure, "internalError": "stack trace"}
	case r.pendingID == "", r.confirmation == NoStatus, r.confirmation == NeverFound, r.confirmation == PendingThenNoStatus:
		return nil
	case r.confirmation == FailRetriable:
		status = fields{"status": "FAIL_RETRIABLE", "reason": "m.event_too_old", "message": "The network did not answer in time"}
	}
	status["timestamp"] = iso(r.Time)
	return status
}

func (r *row) lookAtPending() reply {
	r.looks++
	view, first := r.view(), r.looks == 1
	switch {
	case r.confirmation == NeverFound, first && r.confirmation == NotFoundFirst:
		return notFound("Message")
	case first && r.confirmation == PendingFirst:
		view.ID, view.SendStatus = r.pendingID, nil
	case first && r.confirmation == PendingThenNoStatus:
		view.SendStatus = fields{"status": "PENDING", "timestamp": iso(r.Time)}
	}
	return ok(view)
}
