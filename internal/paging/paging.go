// Package paging cuts a backend's list into pages of the caller's size, with nothing skipped or repeated.
//
// A backend's cursor can only point between its own pages. Ours also names the last item given,
// so a page can end anywhere, and items that arrive meanwhile do not shift what follows.
package paging

import (
	"encoding/base64"
	"encoding/json"
	"hash/crc32"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

const (
	defaultFetches = 50
	largestFetch   = 200
)

// List is a backend's list, newest first.
type List[T any] struct {
	// Query tells this list from others, whose cursors are refused.
	Query string
	// Fetch returns one of the backend's pages. It may leave items out, and take size as a wish.
	Fetch func(cursor string, size int) (chat.Page[T], error)
	// Place gives an item's ID, and the time that the list is ordered by.
	Place func(T) (string, time.Time)
	// MaxFetches bounds the work for one page, which may then be short. Zero is the default.
	MaxFetches int
}

// Messages is a List of messages.
func Messages(query string, fetch func(cursor string, size int) (chat.Page[chat.Message], error)) List[chat.Message] {
	return List[chat.Message]{Query: query, Fetch: fetch, Place: func(m chat.Message) (string, time.Time) { return m.ID, m.Time }}
}

// position is what a cursor holds: one of the backend's pages, and the last item given of it, if any.
type position struct {
	Query  uint32 `json:"q"`
	Cursor string `json:"c,omitempty"`
	Size   int    `json:"n,omitempty"`
	LastID string `json:"i,omitempty"`
	LastAt int64  `json:"t,omitempty"`
}

func (p position) String() string {
	encoded, _ := json.Marshal(p) // strings and numbers always encode
	return base64.RawURLEncoding.EncodeToString(encoded)
}

func (l List[T]) start(cursor string, limit int) (position, error) {
	query := crc32.ChecksumIEEE([]byte(l.Query))
	if cursor == "" {
		return position{Query: query, Size: limit}, nil
	}
	var at position
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(decoded, &at) != nil || at.Query != query {
		return at, chat.Errorf(chat.Validation, "that is not a nextCursor of this list; keep the other arguments as they were, or leave the cursor out to start again")
	}
	if at.Size <= 0 || at.Size > largestFetch {
		at.Size = limit
	}
	return at, nil
}

// Take returns up to limit items from cursor on. The page ends early, but never before its first item,
// at an item that fits refuses; fits may be nil.
func (l List[T]) Take(cursor string, limit int, fits func(T) bool) (taken chat.Page[T], err error) {
	at, err := l.start(cursor, limit)
	if err != nil {
		return taken, err
	}
	if l.MaxFetches == 0 {
		l.MaxFetches = defaultFetches
	}
	for fetches := 0; fetches < l.MaxFetches && len(taken.Items) < limit; fetches++ {
		page, err := l.Fetch(at.Cursor, at.Size)
		if err != nil {
			return chat.Page[T]{}, err
		}
		ends, caughtUp := page.Next == "" || page.Next == at.Cursor, true
		if at.LastID != "" {
			page.Items, caughtUp = l.after(at, page.Items, ends)
			page.Withheld = 0 // counted when the page was begun
		}
		for _, item := range page.Items {
			if len(taken.Items) == limit || fits != nil && !fits(item) && len(taken.Items) > 0 {
				taken.Next = at.String()
				return taken, nil
			}
			id, when := l.Place(item)
			taken.Items, at.LastID, at.LastAt = append(taken.Items, item), id, when.UnixMilli()
			taken.Withheld, page.Withheld = taken.Withheld+page.Withheld, 0
		}
		if taken.Withheld += page.Withheld; ends {
			return taken, nil
		}
		// A page that did not do is a sign of filtering, which larger ones get through sooner.
		if at.Cursor, at.Size = page.Next, min(4*at.Size, largestFetch); caughtUp {
			at.LastID, at.LastAt = "", 0
		}
	}
	if at.LastID == "" {
		at.Size = 0
	}
	taken.Next = at.String()
	return taken, nil
}

// after drops the items up to the last one given. It reports false when newer ones have pushed that to a later page.
func (l List[T]) after(at position, items []T, ends bool) ([]T, bool) {
	millis := func(item T) int64 {
		_, when := l.Place(item)
		return when.UnixMilli()
	}
	if last := slices.IndexFunc(items, func(item T) bool {
		id, _ := l.Place(item)
		return id == at.LastID && millis(item) == at.LastAt
	}); last >= 0 {
		return items[last+1:], true
	}
	if !ends && (len(items) == 0 || millis(items[len(items)-1]) >= at.LastAt) {
		return nil, false
	}
	// It was deleted or has moved, so its time has to do.
	return slices.DeleteFunc(items, func(item T) bool { return millis(item) > at.LastAt }), true
}
