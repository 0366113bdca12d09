package mcp

import (
	"encoding/json"

	"github.com/chatferry/chatferry/internal/paging"
)

// A page of items stays well under the 10,000 tokens that clients show a model.
const (
	maxItems     = 100
	maxItemBytes = 20_000
)

// room is the bytes that a result has left for the items of its lists.
type room int

// listRoom leaves a little of a result for its other fields.
const listRoom room = maxItemBytes - 1000

// takes reports whether an item fits, and uses up its share.
func (r *room) takes(item any) bool {
	encoded, _ := json.Marshal(item) // only to measure it
	*r -= room(len(encoded) + len(","))
	return *r >= 0
}

// fitting shows as many items as there is room for, and always the first.
func fitting[T, V any](space room, items []T, show func(T) V) []V {
	shown := []V{}
	for _, item := range items {
		view := show(item)
		if !space.takes(view) && len(shown) > 0 {
			break
		}
		shown = append(shown, view)
	}
	return shown
}

// from returns the items from an offset on.
func from[T any](items []T, offset int) []T { return items[min(offset, len(items)):] }

// upTo returns no more than the first count items.
func upTo[T any](count int, items []T) []T { return items[:min(count, len(items))] }

// nextOffset is zero at the end of a list.
func nextOffset(offset, shown, total int) int {
	if offset+shown < total {
		return offset + shown
	}
	return 0
}

type offsetInput struct {
	Offset int `json:"offset,omitempty" range:"0,1000000" jsonschema:"nextOffset of the page before"`
}

type cursorInput struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"nextCursor of the page before"`
}

// pageEnd is what a page of a backend's list says besides its items.
type pageEnd struct {
	NextCursor string `json:"nextCursor,omitempty"`
	Withheld   int    `json:"withheld,omitempty"`
}

// takePage shows a page of a list, which ends at the limit or when the result is full.
func takePage[T, V any](list paging.List[T], cursor string, limit int, show func(T) V) ([]V, pageEnd, error) {
	space, views := listRoom, []V{}
	page, err := list.Take(cursor, limit, func(item T) bool {
		views = append(views, show(item))
		return space.takes(views[len(views)-1])
	})
	return views[:len(page.Items)], pageEnd{page.Next, page.Withheld}, err
}
