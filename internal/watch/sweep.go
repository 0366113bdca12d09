package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
)

// sink takes a new message. After an error the message is still new.
type sink func(context.Context, chat.Message) error

// chatState is what is remembered of a chat that has been active.
type chatState struct {
	// title is nil until it is known.
	title *string
	// floor, when later than the ledger's, is where watching this chat began.
	floor time.Time
	// read is how the chat was listed before its history was last read, and changed is when that last differed.
	read    listing
	changed time.Time
	// newest is the time of the latest message that its history has shown.
	newest time.Time
}

// listing is what changes in the list of chats when a message comes.
type listing struct {
	activity int64
	unread   int
}

func (w *Watcher) state(chatID string) *chatState {
	if w.chats[chatID] == nil {
		w.chats[chatID] = &chatState{}
	}
	return w.chats[chatID]
}

func (w *Watcher) floorOf(chatID string) time.Time {
	if state := w.chats[chatID]; state != nil {
		return later(w.ledger.floor, state.floor)
	}
	return w.ledger.floor
}

func (w *Watcher) isNew(message chat.Message) bool {
	return !message.Provisional && !message.Time.Before(w.floorOf(message.ChatID)) && !w.ledger.has(message)
}

func (w *Watcher) hand(ctx context.Context, message chat.Message, to sink) error {
	if err := to(ctx, message); err != nil {
		w.settled = earlier(w.settled, message.Time)
		return err
	}
	w.ledger.add(message)
	return nil
}

// sweep hands over every new message that history shows, oldest first.
// A chat that cannot be read fails the sweep, but only after the others have had their turn.
func (w *Watcher) sweep(ctx context.Context, to sink) error {
	began := time.Now()
	rules, err := w.guard.Rules()
	if err != nil {
		return err
	}
	chats, err := w.survey(ctx, rules, later(w.horizon, w.ledger.floor))
	if err != nil {
		return err
	}
	due, newest := w.due(chats, rules), newestActivity(chats)
	var backlogs []*backlog
	var failure error
	room := heldMessages
	for _, id := range slices.Sorted(maps.Keys(due)) {
		found, err := w.readBack(ctx, id, &room)
		if failure = cmp.Or(failure, err); err == nil {
			backlogs = append(backlogs, found)
		} else if ctx.Err() != nil || !curable(err) {
			return err
		}
	}
	if failure == nil {
		w.settled = earlier(newest, began.Truncate(time.Millisecond)) // messages dated in the future settle nothing
	}
	// What could be read is passed on, even when another chat has failed.
	if err := w.replay(ctx, backlogs, to); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	for id, listed := range due {
		if state := w.state(id); state.read != listed {
			state.read, state.changed = listed, began
		}
	}
	w.horizon, w.swept, w.rules = earlier(newest, began).Add(-grace), began, rules
	w.tidy(w.settled)
	return nil
}

// due picks the chats whose history is worth reading. One that changed a short while ago is read again,
// because a late message may leave no mark on the list.
func (w *Watcher) due(chats []chat.Chat, rules policy.Rules) map[string]listing {
	due := map[string]listing{}
	for _, listed := range chats {
		ids := listed.Members
		if len(ids) == 0 {
			ids = []string{listed.ID}
		}
		for _, id := range ids {
			if !w.covers(id) || !w.watchesFew() && listed.LastActivity.Before(w.floorOf(id)) {
				continue
			}
			state, now := w.state(id), listing{listed.LastActivity.UnixMilli(), listed.Unread}
			state.title = new(listed.Title)
			if !w.swept.IsZero() && !w.rules.On(listed).Has(policy.Read) && rules.On(listed).Has(policy.Read) {
				state.floor = listed.LastActivity.Add(time.Millisecond) // what came while it was closed is not news
			}
			if w.watchesFew() || state.read != now || state.changed.After(w.swept.Add(-grace)) {
				due[id] = now
			}
		}
	}
	return due
}

// catchUp is a sweep of one chat.
func (w *Watcher) catchUp(ctx context.Context, chatID string, to sink) error {
	found, err := w.readBack(ctx, chatID, new(heldMessages))
	if err != nil {
		return err
	}
	return w.replay(ctx, []*backlog{found}, to)
}

// replay merges backlogs by time, keeping the order within each.
func (w *Watcher) replay(ctx context.Context, backlogs []*backlog, to sink) error {
	err := w.merge(ctx, backlogs, to)
	for _, b := range backlogs {
		if err == nil {
			w.state(b.chatID).newest = b.newest
		} else if len(b.pages) > 0 {
			w.settled = earlier(w.settled, b.earliest())
		}
	}
	return err
}

func (w *Watcher) merge(ctx context.Context, backlogs []*backlog, to sink) error {
	var queue []*backlog
	enqueue := func(b *backlog) error {
		if err := w.load(ctx, b); err != nil || len(b.pages) == 0 {
			return err
		}
		at, _ := slices.BinarySearchFunc(queue, b, func(a, b *backlog) int { return b.next().Time.Compare(a.next().Time) })
		queue = slices.Insert(queue, at, b)
		return nil
	}
	for _, b := range backlogs {
		if err := enqueue(b); err != nil {
			return err
		}
	}
	for len(queue) > 0 && ctx.Err() == nil {
		b := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if message := b.next(); w.isNew(message) {
			if err := w.hand(ctx, message, to); err != nil {
				return err
			}
			w.tidy(earlier(w.settled, message.Time))
		}
		b.advance()
		if err := enqueue(b); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// tidy forgets old messages, and the chats that have had none since.
func (w *Watcher) tidy(limit time.Time) {
	if w.ledger.tidy(limit) {
		maps.DeleteFunc(w.chats, func(_ string, state *chatState) bool {
			return later(state.newest, state.floor).Before(w.ledger.floor)
		})
	}
}
