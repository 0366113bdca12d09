package chat

import "context"

// EventQueue is the reading half of a Subscription. Its one writer sets Err, and then closes Events.
type EventQueue struct {
	Events chan Event
	Err    error
}

// Next implements Subscription.
func (q *EventQueue) Next(ctx context.Context) (Event, error) {
	select {
	case event, open := <-q.Events:
		if !open {
			return event, q.Err
		}
		return event, nil
	case <-ctx.Done():
		return Event{}, ctx.Err()
	}
}
