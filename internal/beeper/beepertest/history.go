package beepertest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Message is a row of a chat's history.
type Message struct {
	// ID is set by the server.
	ID string
	// Sender defaults to the chat's first participant. Self makes it the user's own.
	Sender User
	// Time defaults to now, and is kept to the millisecond.
	Time time.Time
	// Text is plain or HTML, and is served as given.
	Text        string
	ReplyTo     string
	Attachments []Attachment
	// ReactionTo makes this a hidden row that puts Text on another message.
	ReactionTo              string
	Edited, Deleted, Hidden bool
}

// Attachment is a file in a message.
type Attachment struct {
	FileName, MIME string
	// The bytes are in Data, or in the file at Path. With neither, fetching them fails as for old media.
	Data []byte
	Path string
	// Size defaults to the true one.
	Size          int64
	Width, Height int
	Duration      time.Duration
	Voice, GIF    bool
	Transcription string
	// URL is the mxc:// address, set by the server. Messages show it with MediaKey added.
	URL string
	// SrcURL replaces the address that messages show.
	SrcURL string
}

// MediaKey is in the address of every attachment, so that a test can check that it never leaks.
const MediaKey = "c2VjcmV0LW1lZGlhLWtleQ"

type row struct {
	Message
	chat   *chatState
	serial int

	// The rest is for messages sent through the API.
	pendingID    string
	confirmation Confirmation
	failure      string
	looks        int
}

// timeline holds rows from the oldest to the newest.
type timeline []*row

// before counts the rows older than a place, which is a time and a serial number.
func (t timeline) before(at place) int {
	count, _ := slices.BinarySearchFunc(t, at, func(r *row, at place) int { return r.place().compare(at) })
	return count
}

func (r *row) place() place { return place{r.Time.UnixMilli(), r.serial} }

// AddMessage stores a message, announces it, and returns it with its defaults filled in.
func (s *Server) AddMessage(chatID string, message Message) Message {
	s.locked(func() {
		added := s.addRow(s.mustChat(chatID), message)
		s.upserted(added)
		message = added.Message
	})
	return message
}

// UpdateMessage changes anything about a message but its ID, time and attachments, and announces it
// again, as Beeper does for edits and for no reason at all. The change may be nil.
func (s *Server) UpdateMessage(id string, change func(*Message)) {
	s.locked(func() {
		found := s.rowsByID[id]
		if found == nil {
			panic("beepertest: no message has the ID " + id)
		}
		if change != nil {
			change(&found.Message)
		}
		s.upserted(found)
	})
}

// Messages returns a chat's whole history, oldest first.
func (s *Server) Messages(chatID string) (messages []Message) {
	s.locked(func() {
		for _, row := range s.mustChat(chatID).timeline {
			messages = append(messages, row.Message)
		}
	})
	return messages
}

func (s *Server) addRow(chat *chatState, message Message) *row {
	added := &row{Message: message, chat: chat, serial: s.next()}
	added.ID = strconv.Itoa(added.serial)
	added.Time = cmp.Or(message.Time, s.now()).Truncate(time.Millisecond)
	added.Hidden = added.Hidden || added.ReactionTo != ""
	if added.Sender == (User{}) {
		added.Sender = slices.Concat(chat.Participants, []User{Alice})[0]
	}
	added.Attachments = slices.Clone(message.Attachments)
	for i := range added.Attachments {
		file := &added.Attachments[i]
		file.URL = fmt.Sprintf("mxc://beeper.local/media%d-%d", added.serial, i)
		file.Size = cmp.Or(file.Size, file.trueSize())
		s.media[file.URL] = file
	}
	s.rowsByID[added.ID] = added
	s.timeline = slices.Insert(s.timeline, s.timeline.before(added.place()), added)
	chat.timeline = slices.Insert(chat.timeline, chat.timeline.before(added.place()), added)
	for _, holder := range []*chatState{chat, chat.mergedInto} {
		if holder == nil || added.Hidden {
			continue
		}
		if added.Time.After(holder.LastActivity) {
			holder.LastActivity = added.Time
		}
		if !added.Sender.IsSelf {
			holder.Unread++
		}
	}
	return added
}
