package outbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
)

// poll is how often other processes' changes to a job are looked for.
const poll = 200 * time.Millisecond

// run is a job being carried out by this process.
type run struct {
	Options
	store store
	job   *Job
	stop  context.CancelCauseFunc
	ended chan struct{}
	// texted are the chats that have had the job's text, and silent those that confirm nothing.
	texted, silent chatSet

	mu       sync.Mutex
	progress Progress
	// stepFile is the file that progress describes: the earliest one under way.
	stepFile int
	// failure is why the job had to stop, when that could not be stored.
	failure error
}

type chatSet struct{ ids sync.Map }

func (s *chatSet) add(id string) { s.ids.Store(id, true) }

func (s *chatSet) has(id string) bool {
	_, found := s.ids.Load(id)
	return found
}

// Progress is how far a job has come.
type Progress struct {
	Done, Total int
	// Step is what is happening now, such as "fixing clip.mov", and Fraction how far along that is.
	Step     string
	Fraction float64
}

func (p Progress) String() string {
	step := cmp.Or(p.Step, "waiting")
	if p.Total > 1 {
		return fmt.Sprintf("%d/%d %s", p.Done, p.Total, step)
	}
	return step
}

func (o *Outbox) local(id string) *run {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.runs[id]
}

// launch runs a stored job, which from here on outlives its caller's context.
func (o *Outbox) launch(ctx context.Context, job *Job) {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	r := &run{Options: o.options, store: o.store, job: job, stop: stop, ended: make(chan struct{}), progress: progressOf(job)}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		stop(errInterrupted)
		return // the job is reaped once this process has gone
	}
	o.runs[job.ID] = r
	o.running.Go(func() {
		var watcher sync.WaitGroup
		watcher.Go(func() { r.watchForCancel(ctx) })
		r.guarded(func() { r.work(ctx) })
		stop(nil)
		watcher.Wait()
		if err := o.store.finish(context.WithoutCancel(ctx), job.ID, Interrupted); err != nil {
			r.abort(err)
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.runs[job.ID] == r { // it may have been resumed already
			delete(o.runs, job.ID)
		}
		close(r.ended)
	})
}

func (r *run) work(ctx context.Context) {
	switch r.job.Kind {
	case KindSend:
		r.sendAll(ctx)
	case KindDownload:
		r.downloadAll(ctx)
	case KindCleanup:
		r.leaveAll(ctx)
	}
}

// guarded lets a bug stop one job, as interrupted, and not the server with everyone else's.
func (r *run) guarded(work func()) {
	defer func() {
		if failure := recover(); failure != nil {
			r.abort(fmt.Errorf("panic: %v", failure))
		}
	}()
	work()
}

func (r *run) abort(err error) {
	slog.Error("a job had to stop", "job", r.job.ID, "error", err)
	r.stop(err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = cmp.Or(r.failure, err)
}

func (r *run) watchForCancel(ctx context.Context) {
	for chat.Sleep(ctx, poll) == nil {
		if p, err := r.store.pulse(context.WithoutCancel(ctx), r.job.ID); err == nil && p.cancelRequested {
			r.stop(errCancelled)
		}
	}
}

// save stores an item. A job that cannot keep its record stops, or it could not keep its promise.
func (r *run) save(ctx context.Context, item *Item) bool {
	err := r.store.save(ctx, item)
	if err != nil {
		r.abort(err)
	}
	return err == nil
}

// settle ends an item with its outcome. A failure that came of stopping the job leaves it waiting.
func (r *run) settle(ctx context.Context, item *Item, err error) {
	switch {
	case err != nil && ctx.Err() != nil:
		item.Status, item.Result = Waiting, item.Result.achieved()
	case err != nil:
		item.fail(err)
	}
	r.save(ctx, item)
	r.mu.Lock()
	defer r.mu.Unlock()
	if item.Status != Waiting {
		r.progress.Done++
	}
	if item.Task.File == r.stepFile {
		r.progress.Step, r.progress.Fraction = "", 0
	}
}

// step says what is being done to a file, and returns the way to say how far that is.
func (r *run) step(task Task, verb string) pipeline.Progress {
	report := func(fraction float64) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.progress.Step == "" || task.File <= r.stepFile {
			r.stepFile, r.progress.Step, r.progress.Fraction = task.File, verb+" "+task.Source.Name, fraction
		}
	}
	report(0)
	return report
}

func progressOf(job *Job) Progress {
	progress := Progress{Total: len(job.Items)}
	for _, item := range job.Items {
		if item.Status != Waiting && item.Status != sending {
			progress.Done++
		}
	}
	return progress
}

// heedsFileRules is true when an assistant started the job or has taken it up.
func (r *run) heedsFileRules() bool { return r.job.Origin == FromMCP || r.Origin == FromMCP }
