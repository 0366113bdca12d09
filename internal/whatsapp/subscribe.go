package whatsapp

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/chatferry/chatferry/internal/chat"
)

// backlog is how many events a subscriber may leave unread.
const backlog = 1024

var errTooSlow = chat.Errorf(chat.Unavailable, "messages arrived faster than they were read; subscribe again, and read the history for the rest")

type subscribers struct {
	mu   sync.Mutex
	open []*subscription
}

type subscription struct {
	chat.EventQueue
	all   *subscribers
	chats []string
}

// Subscribe implements [chat.Notifier]. A subscription outlasts reconnects, because WhatsApp
// delivers what was missed. History sync is never reported.
func (b *Backend) Subscribe(_ context.Context, chatIDs []string) (chat.Subscription, error) {
	chats, err := parseIDs(chatIDs)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.state.err(); err != nil {
		return nil, err
	}
	s := &subscription{all: &b.subscribers, chats: chats, EventQueue: chat.EventQueue{Events: make(chan chat.Event, backlog)}}
	b.subscribers.mu.Lock()
	defer b.subscribers.mu.Unlock()
	b.subscribers.open = append(b.subscribers.open, s)
	return s, nil
}

func (s *subscription) Close() error {
	s.all.end(errClosed, func(other *subscription) bool { return other == s })
	return nil
}

func (s *subscription) wants(ids []string) bool {
	return len(s.chats) == 0 || slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(s.chats, id) })
}

// end closes the subscriptions that over picks. It calls over once for each.
func (all *subscribers) end(err error, over func(*subscription) bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = slices.DeleteFunc(all.open, func(s *subscription) bool {
		if !over(s) {
			return false
		}
		s.Err = err
		close(s.Events)
		return true
	})
}

func (all *subscribers) endAll(err error) { all.end(err, func(*subscription) bool { return true }) }

// publish tells subscribers of a message that is stored. It never waits for one.
func (b *Backend) publish(jid, messageID string) {
	in, message, err := b.stored(b.ctx, jid, messageID)
	event := chat.Event{ChatID: cmp.Or(in.ID, jid)}
	if err == nil {
		event.Messages = []chat.Message{shown(message)}
	}
	ids := append(in.IDs(), jid)
	b.subscribers.end(errTooSlow, func(s *subscription) bool { return s.wants(ids) && !offer(s.Events, event) })
}
