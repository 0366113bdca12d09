package watch

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// maxSkew is how far behind this machine's clock the service's is believed to be. Older activity just means quiet.
const maxSkew = 24 * time.Hour

// StartAt makes every message from this time on new.
func (w *Watcher) StartAt(since time.Time) { w.ledger.floor = since.Truncate(time.Millisecond) }

// StartNow makes every message that is there already old. The newest activity serves as the service's clock.
func (w *Watcher) StartNow(ctx context.Context) error {
	rules, err := w.guard.Rules()
	if err != nil {
		return err
	}
	now := time.Now()
	chats, err := w.survey(ctx, rules, now)
	if err != nil {
		return err
	}
	if newest := newestActivity(chats); !newest.IsZero() {
		now = later(earlier(now, newest), now.Add(-maxSkew))
	}
	w.StartAt(now.Add(-grace))
	return w.sweep(ctx, func(context.Context, chat.Message) error { return nil })
}

// StartAfterOwn makes what follows the user's last message new, in a watcher on one chat.
// Where the user has never written, it is StartNow.
func (w *Watcher) StartAfterOwn(ctx context.Context) error {
	own, found, err := w.lastOwn(ctx)
	if err != nil {
		return err
	}
	if !found {
		return w.StartNow(ctx)
	}
	w.StartAt(earlier(own.Time, time.Now()).Add(-grace))
	errPassed, passed := errors.New("past the user's message"), false
	err = w.sweep(ctx, func(_ context.Context, message chat.Message) error {
		if passed || message.Time.After(own.Time) {
			return errPassed
		}
		passed = keyOf(message) == keyOf(own)
		return nil
	})
	if errors.Is(err, errPassed) {
		return nil
	}
	return err
}

// lastOwn asks the history first, since a search may not know yet of a message sent a moment ago.
func (w *Watcher) lastOwn(ctx context.Context) (own chat.Message, found bool, err error) {
	for _, id := range w.named {
		page, err := w.history(ctx, id, "")
		if err != nil {
			return own, false, err
		}
		for _, message := range page.Items {
			if message.Sender.IsSelf && message.Time.After(own.Time) {
				own, found = message, true
			}
		}
	}
	if found && len(w.named) == 1 {
		return own, true, nil
	}
	for message, err := range chat.All(func(cursor string) (chat.Page[chat.Message], error) {
		return w.guard.Search(ctx, chat.SearchQuery{ChatIDs: w.named, OwnOnly: true, Cursor: cursor, Limit: 1})
	}) {
		if err != nil || message.Time.After(own.Time) {
			return message, true, err
		}
		break
	}
	return own, found, nil
}

// adopt takes over the position of another watcher, in its chats alone.
func (w *Watcher) adopt(other *Watcher) {
	maps.Copy(w.ledger.seen, other.ledger.seen)
	for _, id := range other.named {
		w.chats[id] = &chatState{floor: other.ledger.floor}
	}
	w.horizon, w.swept = time.Time{}, time.Time{}
}
