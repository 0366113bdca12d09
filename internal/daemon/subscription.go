package daemon

import (
	"context"

	"github.com/chatferry/chatferry/internal/chat"
)

type subscription struct {
	chat.EventQueue
	hangUp context.CancelFunc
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
	s := &subscription{hangUp: hangUp, EventQueue: chat.EventQueue{Events: make(chan chat.Event)}}
	go func() {
		defer close(s.Events)
		defer hangUp()
		_, s.Err = a.finish(func(event chat.Event) {
			select {
			case s.Events <- event:
			case <-life.Done():
			}
		})
	}()
	return s, nil
}

func (s *subscription) Close() error {
	s.hangUp()
	for range s.Events { //nolint:revive // waits for the reader to end
	}
	return nil
}
