package watch

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chatferry/chatferry/internal/chat"
)

// run is the state of one call to Run.
type run struct {
	*Watcher
	listener Listener
	pauses   backoff.ExponentialBackOff
	down     bool
}

// follow lasts as long as one connection. It subscribes before it sweeps, so that nothing falls between
// the two, and takes no event until the sweep is done, so that none overtakes a message from the gap.
func (r *run) follow(ctx context.Context) error {
	subscription, err := r.subscribe(ctx)
	if err != nil {
		return r.pollWithout(ctx, err)
	}
	events, end := pump(ctx, subscription)
	defer func() { _ = end() }()
	if err := r.sweep(ctx, r.deliver); err != nil {
		return err
	}
	if err := r.report(nil); err != nil {
		return stopped{err}
	}
	poll := time.NewTimer(r.options.Timing.Poll)
	defer poll.Stop()
	for err == nil {
		if err := r.idle(); err != nil {
			return err
		}
		select {
		case event, open := <-events:
			if !open {
				return end()
			}
			err = r.hear(ctx, event)
		case <-poll.C:
			if err = r.sweep(ctx, r.deliver); err == nil {
				r.pauses.Reset()
			}
			poll.Reset(r.options.Timing.Poll)
		}
	}
	return err
}

// pollWithout keeps messages coming while only the event stream is out of order.
func (r *run) pollWithout(ctx context.Context, streamFailure error) error {
	if !curable(streamFailure) {
		return streamFailure
	}
	if err := r.sweep(ctx, r.deliver); err != nil {
		return err
	}
	if err := r.idle(); err != nil {
		return err
	}
	return streamFailure
}

func (r *run) subscribe(ctx context.Context) (chat.Subscription, error) {
	var ids []string
	for _, id := range r.named {
		readable, err := r.guard.MayRead(ctx, id)
		if err != nil {
			return nil, err
		}
		if readable {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 && len(r.named) > 0 {
		return nil, r.nothingReadable()
	}
	subscription, err := r.guard.Subscribe(ctx, ids)
	if len(ids) > 1 && gone(err) {
		return r.guard.Subscribe(ctx, nil) // one chat was deleted; hear drops what was not asked for
	}
	return subscription, err
}

// pump turns a subscription into a channel. The function closes it, and returns why it ended.
func pump(ctx context.Context, subscription chat.Subscription) (<-chan chat.Event, func() error) {
	ctx, cancel := context.WithCancel(ctx)
	events := make(chan chat.Event)
	var failure error
	go func() {
		defer close(events)
		for {
			var event chat.Event
			if event, failure = subscription.Next(ctx); failure != nil {
				return
			}
			events <- event
		}
	}()
	return events, sync.OnceValue(func() error {
		cancel()
		for range events { //nolint:revive // the next sweep finds these messages
		}
		_ = subscription.Close() // it has nothing to flush
		return failure
	})
}

func (r *run) hear(ctx context.Context, event chat.Event) error {
	if !r.covers(event.ChatID) {
		return nil
	}
	if len(event.Messages) == 0 {
		return r.catchUp(ctx, event.ChatID, r.deliver)
	}
	for _, message := range event.Messages {
		if message.ChatID = event.ChatID; r.isNew(message) {
			if err := r.hand(ctx, message, r.deliver); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) deliver(ctx context.Context, message chat.Message) error {
	r.pauses.Reset()
	if message.Deleted || !r.options.selects(message.Sender) {
		return nil
	}
	state := r.state(message.ChatID)
	if state.title == nil {
		found, err := r.guard.Chat(ctx, message.ChatID)
		if err != nil && !gone(err) {
			return err
		}
		state.title = &found.Title
	}
	return asStop(r.listener.Message(show(message, *state.title, r.options.MaxText)))
}

func (r *run) idle() error {
	if r.listener.Idle == nil {
		return nil
	}
	return asStop(r.listener.Idle())
}

// report tells the listener when the link changes between up, for nil, and down.
func (r *run) report(lost error) error {
	changed := r.down != (lost != nil)
	if r.down = lost != nil; !changed || r.listener.Link == nil {
		return nil
	}
	return r.listener.Link(lost)
}
