package daemon

import (
	"context"

	"github.com/chatferry/chatferry/internal/chat"
)

type subscription struct {
	hangUp context.CancelFunc
	events chan chat.Event
	// err is set before events is closed.
	err error
}

// Subscribe implements [chat.Notifier]. The subscription ends with the daemon's run.
func (c *Client) Subscribe(ctx context.Context, chatIDs []string) (chat.Subscription, error) {
	// The caller's context bounds only the wait for the first step, which is the acknowledgement.
	life, hangUp := context.WithCancel(c.life)
	defer context.AfterFunc(ctx, hangUp)()
	a, err := subscribeMethod.open(life, c, chatIDs, nil)
	if err == nil {
		_, err = a.next()
	}
	if err != nil {
		hangUp()
		return nil, err
	}
	s := &subscription{hangUp: hangUp, events: make(chan chat.Event)}
	go func() {
		defer close(s.events)
		defer hangUp()
		_, s.err = a.finish(func(event chat.Event) {
			select {
			case s.events <- event:
			case <-life.Done():
			}
		})
	}()
	return s, nil
}

func (s *subscription) Next(ctx context.Context) (chat.Event, error) {
	select {
	case event, open := <-s.events:
		if !open {
			return event, s.err
		}
		return event, nil
	case <-ctx.Done():
		return chat.Event{}, ctx.Err()
	}
}

func (s *subscription) Close() error {
	s.hangUp()
	for range s.events { //nolint:revive // waits for the reader to end
	}
	return nil
}
