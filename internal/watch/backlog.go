package watch

import (
	"context"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

const (
	messagesPerPage = 50
	// overlap is how many known messages a read goes past, looking for a late one among them.
	overlap = 30
	// heldMessages is how many a sweep keeps while it reads backwards. Pages beyond that are fetched twice.
	heldMessages = 2000
)

// backlog is one chat's new messages. History comes newest first, so both lists are used from their ends.
type backlog struct {
	chatID string
	pages  []backlogPage
	newest time.Time
}

type backlogPage struct {
	cursor string
	// messages is nil for a page that must be fetched again, whose oldest new message is from earliest.
	messages []chat.Message
	earliest time.Time
}

func (b *backlog) last() *backlogPage { return &b.pages[len(b.pages)-1] }

func (b *backlog) next() chat.Message { return b.last().messages[len(b.last().messages)-1] }

func (b *backlog) advance() {
	page := b.last()
	if page.messages = page.messages[:len(page.messages)-1]; len(page.messages) == 0 {
		b.dropLast()
	}
}

func (b *backlog) dropLast() { b.pages = slices.Delete(b.pages, len(b.pages)-1, len(b.pages)) }

// earliest is the time of the oldest message left.
func (b *backlog) earliest() time.Time {
	earliest := b.newest
	for _, page := range b.pages {
		if page.messages != nil {
			page.earliest = earliestOf(page.messages)
		}
		earliest = earlier(earliest, page.earliest)
	}
	return earliest
}

func earliestOf(messages []chat.Message) time.Time {
	return slices.MinFunc(messages, func(a, b chat.Message) int { return a.Time.Compare(b.Time) }).Time
}

// history returns a page of the messages that can be placed in time. A chat that is gone has none.
func (w *Watcher) history(ctx context.Context, chatID, cursor string) (page chat.Page[chat.Message], err error) {
	readable, err := w.guard.MayRead(ctx, chatID)
	if readable {
		page, err = w.guard.Messages(ctx, chat.HistoryQuery{ChatID: chatID, Cursor: cursor, Limit: messagesPerPage})
	}
	if gone(err) {
		return chat.Page[chat.Message]{}, nil
	}
	page.Items = slices.DeleteFunc(page.Items, func(message chat.Message) bool {
		return message.Time.IsZero() || message.Provisional && !message.Sender.IsSelf
	})
	for i := range page.Items {
		page.Items[i].ChatID = chatID
	}
	if page.Next == cursor {
		page.Next = ""
	}
	return page, err
}

func endsBefore(page chat.Page[chat.Message], limit time.Time) bool {
	return page.Next == "" || len(page.Items) > 0 && page.Items[len(page.Items)-1].Time.Before(limit)
}

// readBack walks a chat's history to its floor, or well into what an earlier read covered.
func (w *Watcher) readBack(ctx context.Context, chatID string, room *int) (*backlog, error) {
	b, covered := &backlog{chatID: chatID}, w.state(chatID).newest
	for cursor, known := "", 0; ; {
		page, err := w.history(ctx, chatID, cursor)
		if err != nil {
			return nil, err
		}
		var fresh []chat.Message
		for _, message := range page.Items {
			b.newest = later(b.newest, message.Time)
			if w.isNew(message) {
				fresh = append(fresh, message)
			} else if message.Time.Before(covered) {
				known++
			}
		}
		if len(fresh) > 0 {
			b.pages = append(b.pages, backlogPage{cursor, fresh, earliestOf(fresh)})
			// The first page is always kept: its cursor would lead to other messages by then.
			if *room -= len(fresh); *room < 0 && cursor != "" {
				b.last().messages = nil
			}
		}
		if known >= overlap || endsBefore(page, w.floorOf(chatID)) {
			return b, nil
		}
		cursor = page.Next
	}
}

// load makes sure that a backlog's next message is at hand, unless there is none left.
func (w *Watcher) load(ctx context.Context, b *backlog) error {
	for len(b.pages) > 0 && b.last().messages == nil {
		var fresh []chat.Message
		// A late message may have pushed the page's oldest onto the next, so read until that one is passed.
		for cursor, done := b.last().cursor, false; !done; {
			page, err := w.history(ctx, b.chatID, cursor)
			if err != nil {
				return err
			}
			cursor, done = page.Next, endsBefore(page, b.last().earliest)
			fresh = append(fresh, slices.DeleteFunc(page.Items, func(message chat.Message) bool { return !w.isNew(message) })...)
		}
		if b.last().messages = fresh; fresh == nil {
			b.dropLast()
		}
	}
	return nil
}
