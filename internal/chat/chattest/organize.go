package chattest

import (
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

var organizePromises = []promise{
	{"only the user's own message can be deleted", deletes},
	{"a chat that is marked read leaves the unread list", marksRead},
	{"archiving and muting can be undone", archivesAndMutes},
	{"a group can be left, and a direct chat cannot", leaves},
}

func deletes(s *scene) {
	id := s.direct()
	if err := s.Backend.Delete(s.ctx, id, s.hear(id, "theirs", nil).ID, true); err == nil {
		s.Error("another person's message was deleted")
	}
	receipt := s.send(chat.Outgoing{ChatID: id, Text: "regrettable"})
	s.must(s.Backend.Delete(s.ctx, id, receipt.PendingID, true))
	s.eventually("the receipt shows the deletion", func() bool {
		confirmed, err := s.Backend.Confirm(s.ctx, receipt)
		s.must(err)
		return confirmed.Deleted
	})
	s.wantList("a search for it", s.search(chat.SearchQuery{Words: "regrettable"}))
}

func marksRead(s *scene) {
	read, unread := s.direct(), s.group()
	marked, err := s.Backend.MarkRead(s.ctx, read)
	s.must(err)
	if !marked {
		s.Error("a chat with a message had nothing to mark")
	}
	s.eventually("the chat is read", func() bool { return s.chat(read).Unread == 0 })
	s.wantList("unread chats", s.listed(chat.ListQuery{UnreadOnly: true}, read, unread), unread)
}

func archivesAndMutes(s *scene) {
	id := s.group()
	for _, on := range []bool{true, false} {
		s.must(s.Backend.SetArchived(s.ctx, id, on))
		s.must(s.Backend.SetMuted(s.ctx, id, on, time.Time{}))
		s.eventually("the chat shows both changes", func() bool {
			got := s.chat(id)
			return got.Archived == on && got.Muted == on
		})
	}
}

func leaves(s *scene) {
	if err := s.Backend.Leave(s.ctx, s.direct()); err == nil {
		s.Error("a direct chat was left")
	}
	id := s.group()
	s.must(s.Backend.Leave(s.ctx, id))
	s.eventually("the group is gone, or closed to the user", func() bool {
		got, err := s.Backend.Chat(s.ctx, id)
		return got.ReadOnly || chat.CodeOf(err) == chat.NotFound
	})
}
