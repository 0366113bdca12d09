package chattest

import (
	"bytes"
	"io"
	"slices"
	"strconv"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

var historyPromises = []promise{
	{"a message keeps its text, time and sender", keepsAMessage},
	{"history gives each message once, newest first, and reads nothing", pagesHistory},
	{"a search takes all its words, literally", searchesWords},
	{"a search keeps to its period, chats and filters", filtersASearch},
	{"an attachment comes down byte for byte", downloads},
	{"a subscription hears its own chats only", notifies},
}

func document() *File {
	return &File{Name: "Résumé (final) 🎉.pdf", MIME: "application/pdf", Data: bytes.Repeat([]byte("%PDF-1.4\x00\xff\r\n"), 9000)}
}

func textOf(message chat.Message) string { return message.Text }

func keepsAMessage(s *scene) {
	const text = "is 1 < 2 && 3 > 2? R&D says <yes>\nsecond line 👍"
	id := s.direct()
	got := s.hear(id, text, nil)
	if got.Text != text || !got.Time.Equal(s.clock) || got.ChatID != id || got.Sender.ID == "" || got.Sender.IsSelf {
		s.Errorf("got %+v", got)
	}
}

func pagesHistory(s *scene) {
	id, want := s.direct(), []string{"hello"}
	for i := range 44 {
		want = append(want, s.hear(id, strconv.Itoa(i), nil).Text)
	}
	slices.Reverse(want)
	s.wantList("history", collect(s, func(cursor string) (chat.Page[chat.Message], error) {
		return s.Backend.Messages(s.ctx, chat.HistoryQuery{ChatID: id, Cursor: cursor, Limit: 10})
	}, textOf), want...)
	if unread := s.chat(id).Unread; unread != len(want) {
		s.Errorf("%d messages are unread, want %d", unread, len(want))
	}
}

func (s *scene) search(query chat.SearchQuery) []string {
	s.Helper()
	query.Limit = 2
	return collect(s, func(cursor string) (chat.Page[chat.Message], error) {
		query.Cursor = cursor
		return s.Backend.Search(s.ctx, query)
	}, textOf)
}

func searchesWords(s *scene) {
	id := s.direct()
	texts := []string{"the red boat", "a Boat, painted RED", "a blue boat", "red sky", `boat OR "plane"`}
	for _, text := range texts {
		s.hear(id, text, nil)
	}
	for words, want := range map[string][]string{
		"red boat":    {texts[1], texts[0]},
		"boat":        {texts[4], texts[2], texts[1], texts[0]},
		"sky OR blue": nil,
		`"plane" OR`:  {texts[4]},
		"red NOT sky": nil,
	} {
		s.wantList(words, s.search(chat.SearchQuery{Words: words}), want...)
	}
}

func filtersASearch(s *scene) {
	id, other := s.direct(), s.group()
	first, _, last := s.hear(id, "first", nil), s.hear(id, "second", document()), s.hear(id, "see https://example.com", nil)
	s.hear(other, "first elsewhere", nil)
	s.send(chat.Outgoing{ChatID: id, Text: "mine"})
	here := []string{id}
	s.wantList("a period", s.search(chat.SearchQuery{ChatIDs: here, Since: first.Time, Until: last.Time}), "second", "first")
	s.wantList("an empty period", s.search(chat.SearchQuery{ChatIDs: here, Since: first.Time, Until: first.Time}))
	s.wantList("one chat", s.search(chat.SearchQuery{ChatIDs: here, Words: "first"}), "first")
	s.wantList("two chats", s.search(chat.SearchQuery{ChatIDs: []string{id, other}, Words: "first"}), "first elsewhere", "first")
	s.wantList("own", s.search(chat.SearchQuery{ChatIDs: here, OwnOnly: true}), "mine")
	s.wantList("with files", s.search(chat.SearchQuery{ChatIDs: here, WithAttachments: true}), "second")
}

func downloads(s *scene) {
	file := document()
	message := s.hear(s.direct(), "the paper", file)
	if len(message.Attachments) != 1 || message.Text != "the paper" {
		s.Fatalf("got %+v", message)
	}
	got := message.Attachments[0]
	if got.FileName != file.Name || got.MIME != file.MIME || got.Size != int64(len(file.Data)) || got.Form != transcode.FormFile {
		s.Errorf("the attachment is %+v", got)
	}
	// The second form is what is left of a source once it has been stored.
	for _, source := range []chat.Source{got.Source, {ChatID: message.ChatID, MessageID: message.ID}} {
		download, err := s.Backend.Download(s.ctx, source)
		s.must(err)
		data, err := io.ReadAll(download.Body)
		s.must(err)
		s.must(download.Body.Close())
		if !bytes.Equal(data, file.Data) || download.Size != -1 && download.Size != got.Size {
			s.Errorf("got %d bytes of a stated %d, want the %d that were sent", len(data), download.Size, got.Size)
		}
	}
}

func notifies(s *scene) {
	watched, other := s.direct(), s.group()
	events, err := s.Backend.Subscribe(s.ctx, []string{watched})
	s.must(err)
	s.hear(other, "not for us", nil)
	news := s.hear(watched, "news", nil)
	for heard := false; !heard; {
		event, err := events.Next(s.ctx)
		s.must(err)
		if event.ChatID != watched {
			s.Fatalf("got an event of another chat: %+v", event)
		}
		heard = len(event.Messages) == 0 ||
			slices.ContainsFunc(event.Messages, func(m chat.Message) bool { return m.ID == news.ID && m.Text == news.Text })
	}
	s.must(events.Close())
	for err == nil {
		_, err = events.Next(s.ctx)
	}
	if s.ctx.Err() != nil {
		s.Error("a closed subscription went on waiting")
	}
}
