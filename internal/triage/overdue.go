package triage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// Due is a profile or a chat's notes that should be written, or written again.
type Due struct {
	Category string
	// Chat is zero for a profile.
	Chat      chat.Chat
	Freshness Freshness
	Saved     time.Time
}

// Overdue lists the categories whose profile is missing or stale, then the chats whose notes are stale.
// Withheld counts the chats with notes that may not be read.
func (s *Service) Overdue(ctx context.Context) (due []Due, withheld int, err error) {
	profiles, err := s.profiles(ctx)
	if err != nil {
		return nil, 0, err
	}
	categories, noted, withheld, err := s.inUse(ctx)
	if err != nil {
		return nil, 0, err
	}
	categories = slices.AppendSeq(append(categories, General), maps.Keys(profiles))
	slices.Sort(categories)
	for _, category := range slices.Compact(categories) {
		due = append(due, Due{Category: category, Saved: profiles[category].Saved})
	}
	for _, entry := range noted {
		due = append(due, Due{Category: entry.Category, Chat: entry.Chat, Saved: entry.Notes.Saved})
	}
	err = each(ctx, due, func(ctx context.Context, d *Due) (err error) {
		from := scope{chatIDs: []string{d.Chat.ID}}
		if d.Chat.ID == "" && !d.Saved.IsZero() {
			from, err = s.scopeOfCategory(ctx, d.Category)
		}
		if err == nil {
			d.Freshness, err = s.freshness(ctx, d.Saved, from)
		}
		return err
	})
	return slices.DeleteFunc(due, func(d Due) bool { return d.Freshness == Fresh }), withheld, err
}

// inUse returns the categories of the chats that may be read, and those of the chats that have notes, oldest notes first.
func (s *Service) inUse(ctx context.Context) (categories []string, noted []Entry, withheld int, err error) {
	rows, err := s.rowsWhere(ctx, &s.db, `(category <> '' OR notes <> '')`)
	if err != nil {
		return nil, nil, 0, err
	}
	if len(rows) > maxNamedChats {
		s.preload(ctx)
	}
	for id, r := range rows {
		if r.notes == "" && slices.Contains(categories, r.category) {
			continue
		}
		switch entry, ok, err := s.stillReadable(ctx, id); {
		case err != nil:
			return nil, nil, 0, err
		case ok:
			if categories = append(categories, entry.Category); entry.Notes.Text != "" {
				noted = append(noted, entry)
			}
		case r.notes != "":
			withheld++
		}
	}
	slices.SortFunc(noted, func(a, b Entry) int { return cmp.Or(a.Notes.Saved.Compare(b.Notes.Saved), cmp.Compare(a.ID, b.ID)) })
	return categories, slices.CompactFunc(noted, func(a, b Entry) bool { return a.ID == b.ID }), withheld, nil
}
