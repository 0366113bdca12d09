package triage

import (
	"cmp"
	"context"
	"slices"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/paging"
)

// Reason is why a chat is pending.
type Reason string

// The reasons.
const (
	MarkedUnread Reason = "marked_unread"
	Unread       Reason = "unread"
)

// Pending is a chat that waits for the user.
type Pending struct {
	Entry
	Reason Reason
	// Latest is the last message from someone else. FillLatest sets it, if there is one.
	Latest *chat.Message
}

// reason is empty for a chat that is not pending.
func (e Entry) reason() Reason {
	switch {
	case e.Archived, e.Watch == Muted, !e.SnoozedUntil.IsZero():
		return ""
	case e.MarkedUnread:
		return MarkedUnread
	case e.Unread > 0 && (!e.IsGroup || e.Watch == Full):
		return Unread
	}
	return ""
}

func (p Pending) rank() (rank int) {
	if p.Reason == MarkedUnread {
		rank += 2
	}
	if p.Watch == Full {
		rank++
	}
	return rank
}

// Pending returns the chats that wait for the user: marked ones, then those on Full watch, then the newest.
// It visits no chat that has been read. Withheld counts the unread chats that may not be read.
func (s *Service) Pending(ctx context.Context) (pending []Pending, withheld int, err error) {
	unread, withheld, err := s.all(ctx, chat.ListQuery{UnreadOnly: true})
	for _, entry := range unread {
		if reason := entry.reason(); reason != "" {
			pending = append(pending, Pending{Entry: entry, Reason: reason})
		}
	}
	slices.SortStableFunc(pending, func(a, b Pending) int {
		return cmp.Or(b.rank()-a.rank(), b.LastActivity.Compare(a.LastActivity))
	})
	return pending, withheld, err
}

// FillLatest fetches each chat's last incoming message. It is apart from Pending, to be done only for those shown.
func (s *Service) FillLatest(ctx context.Context, pending []Pending) error {
	return each(ctx, pending, func(ctx context.Context, p *Pending) error {
		incoming := paging.Messages(p.ID, func(cursor string, size int) (chat.Page[chat.Message], error) {
			page, err := s.chats.Messages(ctx, chat.HistoryQuery{ChatID: p.ID, Cursor: cursor, Limit: size})
			page.Items = slices.DeleteFunc(page.Items, func(m chat.Message) bool { return m.Sender.IsSelf || m.Deleted })
			return page, err
		})
		incoming.MaxFetches = 4 // notes to oneself have no incoming message, however far back
		page, err := incoming.Take("", 1, nil)
		if len(page.Items) > 0 {
			p.Latest = &page.Items[0]
		}
		if isCode(err, chat.NotFound) {
			return nil
		}
		return err
	})
}
