package beepertest

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const messagesPerPage = 20

type messageView struct {
	ID              string           `json:"id"`
	ChatID          string           `json:"chatID"`
	AccountID       string           `json:"accountID"`
	SenderID        string           `json:"senderID"`
	SenderName      string           `json:"senderName,omitempty"`
	IsSender        bool             `json:"isSender"`
	Timestamp       string           `json:"timestamp"`
	SortKey         string           `json:"sortKey"`
	Type            string           `json:"type"`
	Text            json.RawMessage  `json:"text,omitempty"`
	IsDeleted       bool             `json:"isDeleted,omitempty"`
	IsHidden        bool             `json:"isHidden,omitempty"`
	EditedTimestamp string           `json:"editedTimestamp,omitempty"`
	LinkedMessageID string           `json:"linkedMessageID,omitempty"`
	Attachments     []attachmentView `json:"attachments,omitempty"`
	SendStatus      fields           `json:"sendStatus,omitempty"`
	Mentions        []string         `json:"mentions"` // always null
	Seen            json.RawMessage  `json:"seen"`
	Undocumented    int              `json:"fieldFromALaterVersion"`
}

type attachmentView struct {
	Type          string  `json:"type"`
	ID            string  `json:"id"`
	SrcURL        string  `json:"srcURL"`
	MIMEType      string  `json:"mimeType,omitempty"`
	FileName      string  `json:"fileName,omitempty"`
	FileSize      int64   `json:"fileSize,omitempty"`
	Size          pixels  `json:"size,omitzero"`
	Duration      float64 `json:"duration,omitempty"`
	IsGIF         bool    `json:"isGif,omitempty"`
	IsVoiceNote   bool    `json:"isVoiceNote,omitempty"`
	Transcription fields  `json:"transcription,omitempty"`
}

type pixels struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// A field with several shapes takes each in turn, from one message to the next.
var (
	seenShapes   = []string{`true`, `"2026-01-01T00:00:00.000Z"`, `{"@a:beeper.local":true,"@b:beeper.local":"2026-01-01T00:00:00.000Z"}`}
	noTextShapes = []string{``, `""`, `null`}
)

func (r *row) view() messageView {
	view := messageView{
		ID: r.ID, ChatID: r.chat.ID, AccountID: r.chat.AccountID, SortKey: r.ID, Timestamp: iso(r.Time), Type: "TEXT",
		SenderID: r.Sender.ID, SenderName: r.Sender.Name, IsSender: r.Sender.IsSelf,
		IsDeleted: r.Deleted, IsHidden: r.Hidden, LinkedMessageID: cmp.Or(r.ReactionTo, r.ReplyTo),
		Text: json.RawMessage(noTextShapes[r.serial%3]), Seen: json.RawMessage(seenShapes[r.serial%3]),
		SendStatus: r.sendStatus(),
	}
	if r.Deleted {
		return view
	}
	if r.Text != "" {
		view.Text = encode(r.Text)
	}
	if r.Edited {
		view.EditedTimestamp = view.Timestamp
	}
	if r.ReactionTo != "" {
		view.Type = "REACTION"
	}
	for _, file := range r.Attachments {
		view.Type = strings.ToUpper(file.kind())
		view.Attachments = append(view.Attachments, file.view())
	}
	return view
}

// kind is "image", "video", "audio", "voice" or "file". The MIME type alone decides.
func (a Attachment) kind() string {
	family, _, _ := strings.Cut(a.MIME, "/")
	switch {
	case a.Voice:
		return "voice"
	case family == "image", family == "video", family == "audio":
		return family
	}
	return "file"
}

var attachmentTypes = fields{"image": "img", "video": "video", "audio": "audio", "voice": "audio", "file": "unknown"}

func (a Attachment) view() attachmentView {
	view := attachmentView{
		Type: attachmentTypes[a.kind()], ID: a.URL,
		SrcURL:   cmp.Or(a.SrcURL, a.URL+"?encryptedFileInfoJSON="+url.QueryEscape(MediaKey)),
		MIMEType: a.MIME, FileName: a.FileName, FileSize: a.Size, Size: pixels{a.Width, a.Height},
		Duration: a.Duration.Seconds(), IsGIF: a.GIF || a.MIME == "image/gif", IsVoiceNote: a.Voice,
	}
	if a.Transcription != "" {
		view.Transcription = fields{"transcription": a.Transcription, "engine": "stand-in"}
	}
	return view
}

func (s *Server) listMessages(c *call) reply {
	w := s.window(c, messagesPerPage)
	return s.inChat(c, func(chat *chatState) reply {
		return ok(fill(w, chat.timeline.within(w, func(*row) bool { return true }), (*row).view))
	})
}

// inMessage is inChat for a message. Only a look may name it by its pending ID.
func (s *Server) inMessage(c *call, handle func(*row) reply) reply {
	return s.inChat(c, func(chat *chatState) reply {
		id := c.PathValue("message")
		found := s.rowsByID[id]
		if found == nil || found.chat != chat || id == found.pendingID && c.Method != http.MethodGet {
			return notFound("Message")
		}
		return handle(found)
	})
}

func (s *Server) getMessage(c *call) reply {
	return s.inMessage(c, func(found *row) reply {
		if c.PathValue("message") == found.pendingID {
			return found.lookAtPending()
		}
		return ok(found.view())
	})
}

func (s *Server) editMessage(c *call) reply {
	var request struct {
		Text string `json:"text"`
	}
	c.decode(&request)
	c.require(request.Text != "", "text must not be empty")
	return s.inMessage(c, func(found *row) reply {
		if !found.Sender.IsSelf || len(found.Attachments) > 0 {
			return refusal(http.StatusBadRequest, "EDIT_NOT_ALLOWED", "This message cannot be edited")
		}
		stale := found.view()
		found.Text, _ = render(request.Text)
		found.Edited = true
		s.upserted(found)
		if s.quirks.StaleEdits {
			return ok(stale)
		}
		return ok(found.view())
	})
}

func (s *Server) deleteMessage(c *call) reply {
	forEveryone := c.flag("forEveryone", true)
	return s.inMessage(c, func(found *row) reply {
		if !found.Sender.IsSelf {
			return refusal(http.StatusBadRequest, "DELETE_NOT_ALLOWED", "This message cannot be deleted")
		}
		if can := found.chat.Capabilities; forEveryone || can != nil && can.DeleteForMe {
			found.Deleted = true
			s.announce(found.chat, event{Type: "message.deleted", IDs: []string{found.ID}})
		}
		return noContent
	})
}

func (s *Server) searchMessages(c *call) reply {
	w := s.window(c, c.number("limit", messagesPerPage, 1, messagesPerPage))
	after, before := c.moment("dateAfter"), c.moment("dateBefore")
	c.require(before.IsZero() || after.Before(before), "dateAfter must come before dateBefore")
	if from := (place{after.UnixMilli(), math.MaxInt}); !after.IsZero() && from.compare(w.after) > 0 {
		w.after = from
	}
	if to := (place{before.UnixMilli(), 0}); !before.IsZero() && to.compare(w.before) < 0 {
		w.before = to
	}
	keep := c.messageFilter()
	if refused, bad := c.invalid(); bad {
		return refused
	}
	if c.query.Has("query") && strings.TrimSpace(c.query.Get("query")) == "" {
		return refusal(http.StatusInternalServerError, "TOOL_EXECUTION_ERROR", "Failed to execute tool: searchMessages")
	}
	rows, ids := s.timeline, c.query["chatIDs"]
	for _, id := range ids {
		chat := s.chatsByID[id]
		if chat == nil && !strings.Contains(id, ",") {
			return notFound("Chat")
		}
		if chat != nil && len(ids) == 1 {
			rows = chat.timeline
		}
	}
	chats := map[string]chatView{}
	found := fill(w, rows.within(w, keep), func(r *row) messageView {
		chats[r.chat.ID] = s.chatView(r.chat, 20)
		return r.view()
	})
	return ok(searchResult{found, chats})
}

type searchResult struct {
	page[messageView]
	Chats map[string]chatView `json:"chats"`
}

func (c *call) messageFilter() func(*row) bool {
	excludeLowPriority, includeMuted := c.flag("excludeLowPriority", true), c.flag("includeMuted", true)
	phrase, sender, mediaTypes := c.query.Get("query"), c.query.Get("sender"), c.query["mediaTypes"]
	for _, mediaType := range mediaTypes {
		c.require(slices.Contains([]string{"any", "video", "image", "link", "file"}, mediaType), "mediaTypes has an unknown value")
	}
	return func(r *row) bool {
		return !r.Deleted && r.ReactionTo == "" &&
			(c.admits("chatIDs", r.chat.ID) || c.admits("chatIDs", r.chat.LocalID)) && c.admits("accountIDs", r.chat.AccountID) &&
			(!excludeLowPriority || !r.chat.LowPriority) && (includeMuted || !r.chat.Muted) &&
			r.isFrom(sender) && (mediaTypes == nil || slices.ContainsFunc(mediaTypes, r.hasMedia)) && holds(r.Text, phrase)
	}
}

func (r *row) isFrom(sender string) bool {
	if sender == "me" || sender == "others" {
		return r.Sender.IsSelf == (sender == "me")
	}
	return sender == "" || sender == r.Sender.ID
}

func (r *row) hasMedia(mediaType string) bool {
	return (mediaType == "any" || mediaType == "link") && strings.Contains(r.Text, "://") ||
		slices.ContainsFunc(r.Attachments, func(file Attachment) bool { return mediaType == "any" || mediaType == file.kind() })
}
