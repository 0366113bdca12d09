// Package outbox runs sends, downloads and clean-ups as durable jobs, shared between processes.
//
// A send is made at most once. Its item is stored as "sending" first, so whatever happens next,
// a later process knows either the outcome or that the outcome is unknown, and never tries again.
package outbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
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
	job, err := o.load(ctx, id)
	if err != nil || job.State == Running {
		return err
	}
	if !slices.ContainsFunc(job.Items, func(item *Item) bool { return item.Status == Waiting || item.Status == Failed }) {
		return nil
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
	if _, err := o.load(ctx, id); err != nil {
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

// load returns a job that the caller's rights allow.
func (o *Outbox) load(ctx context.Context, id string) (*Job, error) {
	if err := o.store.reap(ctx, o.options.Pipeline.Work.Alive); err != nil {
		return nil, err
	}
	job, err := o.store.load(ctx, id)
	if err != nil {
		return nil, err
	}
	rules, err := o.options.Chats.Rules()
	if err != nil {
		return nil, err
	}
	if !o.visible(job, rules) {
		return nil, chat.Errorf(chat.Forbidden, "job %s belongs to another backend, or involves a chat or a file that is not allowed here", job.ID)
	}
	return job, nil
}

func (o *Outbox) visible(job *Job, rules policy.Rules) bool {
	if job.Backend != o.options.Chats.Traits().Name || slices.ContainsFunc(job.Spec.Needs, func(n Need) bool { return !n.metBy(rules) }) {
		return false
	}
	if o.options.Origin == FromCLI || job.Origin == FromMCP {
		return true
	}
	// A person may have typed a path that an assistant must not learn of.
	closed := func(_ string, err error) bool { return err != nil && chat.CodeOf(err) == chat.Forbidden }
	if job.Spec.Folder != "" {
		return !closed(o.options.Files.ForWriting(job.Spec.Folder))
	}
	return !slices.ContainsFunc(job.Items, func(item *Item) bool {
		return item.Task.Source.Path != "" && closed(o.options.Files.ForReading(item.Task.Source.Path))
	})
}

// Recent returns the latest jobs that the caller may see, and how many others it withheld.
func (o *Outbox) Recent(ctx context.Context, limit int) (jobs []*Job, withheld int, err error) {
	return o.list(ctx, `SELECT id FROM jobs WHERE backend = ? ORDER BY created DESC, rowid DESC LIMIT ?`, limit)
}

// Unannounced returns the interrupted jobs that no server has mentioned yet, once.
func (o *Outbox) Unannounced(ctx context.Context) ([]*Job, error) {
	if !o.store.exists() {
		return nil, nil
	}
	jobs, _, err := o.list(ctx, `SELECT id FROM jobs WHERE backend = ? AND state = 'interrupted' AND NOT announced ORDER BY created DESC LIMIT ?`, 10)
	for _, job := range jobs {
		err = errors.Join(err, o.store.db.Exec(ctx, `UPDATE jobs SET announced = 1 WHERE id = ?`, job.ID))
	}
	return jobs, err
}

func (o *Outbox) list(ctx context.Context, query string, limit int) (jobs []*Job, withheld int, err error) {
	if err := o.store.reap(ctx, o.options.Pipeline.Work.Alive); err != nil {
		return nil, 0, err
	}
	rules, err := o.options.Chats.Rules()
	if err != nil {
		return nil, 0, err
	}
	ids, err := o.store.strings(ctx, query, o.options.Chats.Traits().Name, limit)
	if err != nil {
		return nil, 0, err
	}
	for _, id := range ids {
		job, err := o.store.load(ctx, id)
		if err != nil {
			return nil, 0, err
		}
		if o.visible(job, rules) {
			jobs = append(jobs, job)
		}
	}
	return jobs, len(ids) - len(jobs), nil
}

// Locate says under which backend and config a job was started, so that a command can take it up there.
func Locate(ctx context.Context, home, id string) (backend, configPath string, err error) {
	jobs := newStore(home)
	defer jobs.db.Close()
	job, err := jobs.load(ctx, id)
	if err != nil {
		return "", "", err
	}
	return job.Backend, job.Config, nil
}
