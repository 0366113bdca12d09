package beepertest

import (
	"cmp"
	"fmt"
	"iter"
	"math"
)

// place orders the items of a list, and is what a cursor holds.
type place struct {
	millis int64
	serial int
}

var newest = place{millis: math.MaxInt64}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.millis, other.millis), cmp.Compare(p.serial, other.serial))
}

func (p place) cursor() *string { return new(fmt.Sprintf("%d|%d", p.millis, p.serial)) }

type page[T any] struct {
	Items        []T     `json:"items"`
	HasMore      bool    `json:"hasMore"`
	OldestCursor *string `json:"oldestCursor"`
	NewestCursor *string `json:"newestCursor"`
}

// window is the part of a list that a request asks for: what lies strictly between two places.
type window struct {
	after, before place
	limit         int
	// stuck makes the page lead nowhere.
	stuck *place
}

func (s *Server) window(c *call, limit int) window {
	w := window{after: place{millis: math.MinInt64}, before: newest, limit: limit}
	direction := c.choice("direction", "before", "after")
	if s.quirks.NotReady {
		w.after = newest
	}
	if !c.query.Has("cursor") {
		return w
	}
	var at place
	_, err := fmt.Sscanf(c.query.Get("cursor"), "%d|%d", &at.millis, &at.serial)
	c.require(err == nil, "cursor is not valid")
	if direction == "after" {
		w.after = at // and so the newest page, not the adjacent one
		return w
	}
	if (s.quirks.RepeatPages || s.quirks.EmptyPages) && !s.stumbled[c.URL.String()] {
		s.stumbled[c.URL.String()] = true
		w.stuck, w.after = &at, newest
		if s.quirks.RepeatPages {
			w.after, w.limit = place{at.millis, at.serial - 1}, math.MaxInt
		}
		return w
	}
	w.before = at
	return w
}

// fill takes a page from items, which come newest first.
func fill[T interface{ place() place }, V any](w window, items iter.Seq[T], view func(T) V) page[V] {
	filled := page[V]{Items: []V{}}
	for item := range items {
		at := item.place()
		if at.compare(w.before) >= 0 {
			continue
		}
		if at.compare(w.after) <= 0 {
			break
		}
		if filled.HasMore = len(filled.Items) == w.limit; filled.HasMore {
			break
		}
		filled.Items = append(filled.Items, view(item))
		filled.OldestCursor = at.cursor()
		filled.NewestCursor = cmp.Or(filled.NewestCursor, filled.OldestCursor)
	}
	if w.stuck != nil {
		filled.Items = filled.Items[max(0, len(filled.Items)-messagesPerPage):]
		filled.HasMore, filled.OldestCursor = true, w.stuck.cursor()
	}
	return filled
}

// within yields the rows of a window that pass keep, newest first, without visiting the others.
func (t timeline) within(w window, keep func(*row) bool) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		for i, end := t.before(w.before)-1, t.before(w.after); i >= end; i-- {
			if keep(t[i]) && !yield(t[i]) {
				return
			}
		}
	}
}
