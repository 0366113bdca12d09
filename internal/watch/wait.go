package watch

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// batchBytes keeps a Batch within what a client shows to a model.
const batchBytes = 16_000

// Batch is the outcome of one wait.
type Batch struct {
	Messages []Message `json:"messages"`
	// More says that further messages are waiting behind Cursor.
	More     bool   `json:"more,omitempty"`
	TimedOut bool   `json:"timedOut,omitempty"`
	Cursor   string `json:"cursor"`
	// Warning says why messages may be late. The cursor still leads to them.
	Warning string `json:"warning,omitempty"`
}

var errEnough = errors.New("the wait is over")

// Wait returns as soon as there are messages, or empty-handed after patience or at ctx's deadline.
// However short its patience, it takes one whole look.
func (w *Watcher) Wait(ctx context.Context, patience time.Duration) (Batch, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	batch, size, until := Batch{Messages: []Message{}}, 0, time.Now().Add(patience)
	var timer *time.Timer
	looked := func() error {
		if len(batch.Messages) > 0 {
			return errEnough
		}
		if timer == nil {
			timer = time.AfterFunc(time.Until(until), func() { stop(errEnough) })
		}
		return nil
	}
	var lost error
	err := w.Run(running, Listener{
		Message: func(message Message) error {
			encoded, _ := json.Marshal(message) // only its size matters here
			if size += len(encoded); size > batchBytes && len(batch.Messages) > 0 {
				batch.More = true
				return errEnough
			}
			batch.Messages = append(batch.Messages, message)
			return nil
		},
		Idle: looked,
		Link: func(cause error) error { lost = cause; return looked() },
	})
	if timer != nil {
		timer.Stop()
	}
	late := errors.Is(err, context.DeadlineExceeded)
	switch {
	case len(batch.Messages) > 0 || errors.Is(err, errEnough) || late && timer != nil:
	case late:
		return batch, chat.Errorf(chat.Unavailable, "the history could not be read in time; try again, with one chat or a later start")
	default:
		return batch, err
	}
	if batch.TimedOut, batch.Cursor = len(batch.Messages) == 0, w.Cursor(); lost != nil {
		batch.Warning = chat.Describe(lost)
	}
	return batch, nil
}
