package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// Get returns a job as it stands, after a fresh look at any sends that it left unconfirmed.
func (o *Outbox) Get(ctx context.Context, id string) (*Job, error) {
	job, err := o.load(ctx, id)
	if err == nil && job.State != Running {
		o.refresh(ctx, job)
	}
	return job, err
}

// Wait returns a job once it has stopped running, or as it stands when ctx ends.
// While it waits it tells watch, which may be nil, of the progress.
func (o *Outbox) Wait(ctx context.Context, id string, watch func(Progress)) (*Job, error) {
	lasting := context.WithoutCancel(ctx)
	r := o.local(id) // asked first, or a job that ends while it is read would pass for another process's
	job, err := o.Get(lasting, id)
	if err != nil || job.State != Running {
		return job, err
	}
	if watch == nil {
		watch = func(Progress) {}
	}
	if r != nil {
		if err := r.wait(ctx, watch); err != nil {
			return nil, fmt.Errorf("job %s had to stop, so look at it before asking again: %w", id, err)
		}
		return o.store.load(lasting, id)
	}
	for err == nil && job.State == Running && ctx.Err() == nil {
		watch(progressOf(job))
		_ = chat.Sleep(ctx, poll+time.Duration(len(job.Items))*100*time.Microsecond) // a long job takes longer to read
		job, err = o.load(lasting, id)
	}
	return job, err
}

func (r *run) wait(ctx context.Context, watch func(Progress)) error {
	tick := time.NewTicker(poll / 2)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-r.ended:
			return r.failure
		case <-tick.C:
			r.mu.Lock()
			progress := r.progress
			r.mu.Unlock()
			watch(progress)
		}
	}
}

// refreshFor bounds the fresh look at a job's unconfirmed sends.
const refreshFor = 2 * time.Second

// refresh asks again about the sends that were still unconfirmed when their job ended.
func (o *Outbox) refresh(ctx context.Context, job *Job) {
	ctx, cancel := context.WithTimeout(ctx, refreshFor)
	defer cancel()
	for _, item := range job.Items {
		if (item.Status == Queued || item.Status == Unknown) && ctx.Err() == nil {
			before := item.Status
			if lookAgain(ctx, o.options.Chats, item); item.Status != before {
				_ = o.store.save(ctx, item) // the next look finds the same
			}
		}
	}
}
