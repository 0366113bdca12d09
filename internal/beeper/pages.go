package beeper

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
)

// row is an item of a paged list.
type row interface {
	answer
	key() string
}

type wirePage[T row] struct {
	Items        []T    `json:"items"`
	HasMore      bool   `json:"hasMore"`
	OldestCursor string `json:"oldestCursor"`
}

func (p *wirePage[T]) plausible() bool {
	return p.Items != nil && !slices.ContainsFunc(p.Items, func(item T) bool { return !item.plausible() })
}

var errStuck = chat.Errorf(chat.Unavailable,
	"Beeper says that the list goes on, but gives no more of it; it may still be syncing, so try again later, or ask only for newer items")

// fetchPage returns the rows beyond cursor, and the cursor that follows them.
//
// Beeper can repeat a page, wholly or in part, and can answer with an empty one while more follows.
// So our cursor also names the last row given, and a page that leads nowhere is asked for again.
// If it still leads nowhere that is an error, since a list cut short would pass for the whole.
func fetchPage[T row](ctx context.Context, c *Client, path string, query url.Values, cursor string) ([]T, string, error) {
	escaped, position, hasPosition := strings.Cut(cursor, "/")
	lastKey, err := url.PathUnescape(escaped)
	if err != nil || cursor != "" && !hasPosition {
		return nil, "", chat.Errorf(chat.Validation, "that cursor is not one that this list gave; start again without it")
	}
	if position != "" {
		query.Set("cursor", position)
		query.Set("direction", "before")
	}
	const attempts = 3
	for attempt := 1; ; attempt++ {
		var page wirePage[T]
		if err := c.get(ctx, path, query, &page); err != nil {
			return nil, "", err
		}
		rows := page.Items[slices.IndexFunc(page.Items, func(item T) bool { return item.key() == lastKey })+1:]
		switch next := cmp.Or(page.OldestCursor, position); {
		case !page.HasMore:
			return rows, "", nil
		case next != position, attempt == attempts && len(rows) > 0:
			if len(rows) > 0 {
				lastKey = rows[len(rows)-1].key()
			}
			return rows, url.PathEscape(lastKey) + "/" + next, nil
		case attempt == attempts:
			return nil, "", errStuck
		}
	}
}
