package paging_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/paging"
)

// feed is a backend's list of numbers, highest first. Every perSecond of them share a time.
type feed struct {
	items []int
	// pageSize, unless zero, overrides the size wished for.
	pageSize, perSecond int
	closed              func(int) bool
}

func (f *feed) grow(count int) {
	for range count {
		f.items = slices.Insert(f.items, 0, slices.Max(append([]int{0}, f.items...))+1)
	}
}

func (f *feed) list() paging.List[int] {
	return paging.List[int]{
		Query: "numbers",
		Place: func(n int) (string, time.Time) { return strconv.Itoa(n), time.Unix(int64(n/f.perSecond), 0) },
		Fetch: f.fetch,
	}
}

func (f *feed) fetch(cursor string, size int) (page chat.Page[int], err error) {
	rest := slices.Clone(f.items)
	if below, err := strconv.Atoi(cursor); err == nil {
		rest = slices.DeleteFunc(rest, func(n int) bool { return n >= below })
	}
	if f.pageSize > 0 {
		size = f.pageSize
	}
	if len(rest) > size {
		rest, page.Next = rest[:size], strconv.Itoa(rest[size-1])
	}
	for _, n := range rest {
		if f.closed != nil && f.closed(n) {
			page.Withheld++
		} else {
			page.Items = append(page.Items, n)
		}
	}
	return page, nil
}

func TestPagesNeverSkipOrRepeatWhateverArrivesMeanwhile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		every, growing := rapid.IntRange(2, 9).Draw(t, "every"), rapid.Bool().Draw(t, "growing")
		f := &feed{pageSize: rapid.IntRange(0, 25).Draw(t, "pageSize"), perSecond: rapid.IntRange(1, 40).Draw(t, "perSecond"), closed: func(n int) bool { return n%every == 0 }}
		f.grow(rapid.IntRange(0, 120).Draw(t, "count"))
		total, want := len(f.items), slices.DeleteFunc(slices.Clone(f.items), f.closed)
		list := f.list()
		list.MaxFetches = rapid.IntRange(0, 3).Draw(t, "maxFetches")

		var got []int
		withheld := 0
		for cursor := ""; ; {
			limit, room := rapid.IntRange(1, 50).Draw(t, "limit"), rapid.IntRange(0, 60).Draw(t, "room")
			left := room
			page, err := list.Take(cursor, limit, func(int) bool { left--; return left >= 0 })
			if err != nil || len(page.Items) > min(limit, max(room, 1)) {
				t.Fatalf("got %d items, %v", len(page.Items), err)
			}
			got, withheld, cursor = append(got, page.Items...), withheld+page.Withheld, page.Next
			if cursor == "" {
				break
			}
			if growing {
				f.grow(rapid.IntRange(0, 30).Draw(t, "arrivals"))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if !growing && withheld != total-len(want) {
			t.Fatalf("counted %d withheld, want %d", withheld, total-len(want))
		}
	})
}

func TestPagingGoesOnWhenTheLastItemGivenIsDeleted(t *testing.T) {
	f := &feed{pageSize: 20, perSecond: 1}
	f.grow(10)
	first, _ := f.list().Take("", 3, nil)
	f.items = slices.DeleteFunc(f.items, func(n int) bool { return n == 8 })
	if next, err := f.list().Take(first.Next, 3, nil); !slices.Equal(next.Items, []int{7, 6, 5}) {
		t.Errorf("after %v came %v, %v", first.Items, next.Items, err)
	}
}

func TestACursorOfAnotherListIsRefused(t *testing.T) {
	f := &feed{perSecond: 1}
	f.grow(10)
	list := f.list()
	page, _ := list.Take("", 3, nil)
	list.Query = "other numbers"
	if _, err := list.Take(page.Next, 3, nil); err == nil || chat.CodeOf(err) != chat.Validation {
		t.Errorf("got %v", err)
	}
}

func FuzzCursor(f *testing.F) {
	numbers := &feed{pageSize: 7, perSecond: 2}
	numbers.grow(30)
	page, _ := numbers.list().Take("", 3, nil)
	for _, seed := range []string{page.Next, page.Next[:20], "", "12", "bnVsbA", "e30", "\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		page, err := numbers.list().Take(cursor, 5, nil)
		if err != nil && chat.CodeOf(err) != chat.Validation || len(page.Items) > 5 {
			t.Errorf("got %v, %v", page, err)
		}
	})
}
