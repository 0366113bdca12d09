// Package outbox runs sends, downloads and clean-ups as durable jobs, shared between processes.
//
// A send is made at most once. Its item is stored as "sending" first, so whatever happens next,
// a later process knows either the outcome or that the outcome is unknown, and never tries again.
package outbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/policy"
)

// Options configures an Outbox.
type Options struct {
	Home     string
	Origin   Origin
	Config   *config.File
	Chats    *policy.Guard
	Files    *policy.Files
	Pipeline *pipeline.Pipeline
	// Leave does one step of a clean-up job.
	Leave func(ctx context.Context, chatID string) error
	// Timing defaults to DefaultTiming.
	Timing *Timing
}

// Timing holds the outbox's delays.
type Timing struct {
	// Retries are the pauses between attempts at whatever can safely be repeated.
	Retries []time.Duration
	// Confirm is how long a send is watched before it is left as queued.
	Confirm time.Duration
	// Repeat and RepeatUnsure are how long the same send counts as a duplicate, once sent and while in doubt.
	Repeat, RepeatUnsure time.Duration
	// LeaveGap is the pause between the steps of a clean-up.
	LeaveGap time.Duration
}

// DefaultTiming is the Timing that users get.
func DefaultTiming() *Timing {
	return &Timing{
		Retries: []time.Duration{200 * time.Millisecond, time.Second, 4 * time.Second},
		Confirm: 8 * time.Second, Repeat: 2 * time.Minute, RepeatUnsure: 24 * time.Hour, LeaveGap: time.Second,
	}
}

// Outbox is one process's view of the jobs, and the runner of those it starts.
type Outbox struct {
	options Options
	store   store

	mu      sync.Mutex
	runs    map[string]*run
	closed  bool
	running sync.WaitGroup
}

// New returns an Outbox. Its database is opened on first use.
func New(options Options) *Outbox {
	if options.Timing == nil {
		options.Timing = DefaultTiming()
	}
	return &Outbox{options: options, store: newStore(options.Home), runs: map[string]*run{}}
}

var (
	errInterrupted = errors.New("interrupted")
	errCancelled   = errors.New("cancelled")
)

// Interrupt stops this process's jobs, so that they can be resumed later, and waits for them.
func (o *Outbox) Interrupt() {
	o.mu.Lock()
	o.closed = true
	for _, r := range o.runs {
		r.stop(errInterrupted)
	}
	o.mu.Unlock()
	o.running.Wait()
}

// Close interrupts this process's jobs and closes the database.
func (o *Outbox) Close() error {
	o.Interrupt()
	return o.store.db.Close()
}

// Start stores a drafted job and runs it in the background. If the same job is running already it
// returns that one, and if it was interrupted it resumes that one; both are marked duplicate.
func (o *Outbox) Start(ctx context.Context, draft *Job) (id string, duplicate bool, err error) {
	owner, err := o.prepare(ctx)
	if err != nil {
		return "", false, err
	}
	earlier, state, err := o.store.insert(ctx, draft, owner)
	switch {
	case err != nil:
		return "", false, err
	case state == Interrupted:
		return earlier, true, o.Resume(ctx, earlier)
	case state == Running:
		return earlier, true, nil
	}
	o.launch(ctx, draft)
	return draft.ID, false, nil
}

// prepare names this process, and marks the jobs of dead ones as interrupted.
func (o *Outbox) prepare(ctx context.Context) (owner string, err error) {
	if owner, err = o.options.Pipeline.Work.ID(); err != nil {
		return "", err
	}
	return owner, o.store.reap(ctx, o.options.Pipeline.Work.Alive)
}

// Resume goes on with a job's waiting and failed items. A send that may have gone out is left alone.
func (o *Outbox) Resume(ctx context.Context, id string) error {
	job, err := o.head(ctx, id)
	if err != nil || job.State == Running {
		return err
	}
	if left, err := o.store.strings(ctx, `SELECT status FROM items WHERE job_id = ? AND status IN ('waiting', 'failed') LIMIT 1`, id); len(left) == 0 {
		return err
	}
	owner, err := o.prepare(ctx)
	if err != nil {
		return err
	}
	if taken, err := o.store.takeOver(ctx, id, owner); err != nil || !taken {
		return err
	}
	// The job is ours now, and must not be left running with no runner because the caller has gone.
	if job, err = o.store.load(context.WithoutCancel(ctx), id); err != nil {
		return errors.Join(err, o.store.finish(context.WithoutCancel(ctx), id, Interrupted))
	}
	for _, item := range job.Items {
		if item.Status == Waiting {
			item.Result = item.Result.achieved()
		}
	}
	o.launch(ctx, job)
	return nil
}

// Cancel asks a job to stop, in whichever process it runs. What was sent stays sent.
func (o *Outbox) Cancel(ctx context.Context, id string) error {
	if _, err := o.head(ctx, id); err != nil {
		return err
	}
	if err := o.store.requestCancel(ctx, id); err != nil {
		return err
	}
	if r := o.local(id); r != nil {
		r.stop(errCancelled)
	}
	return nil
}

// Locate says under which backend and config a job was started, so that a command can take it up there.
func Locate(ctx context.Context, home, id string) (backend, configPath string, err error) {
	jobs := newStore(home)
	defer jobs.db.Close()
	job, err := jobs.head(ctx, id)
	if err != nil {
		return "", "", err
	}
	return job.Backend, job.Config, nil
}
