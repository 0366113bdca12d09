package pipeline

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/alitto/pond/v2"

	"github.com/chatferry/chatferry/internal/chat"
)

const maxQueued = 1024

// stage is a pool with a bounded queue. A task never waits for another stage's result, so stages cannot deadlock.
type stage struct {
	pool pond.Pool
	// wanted counts the tasks that run or wait.
	wanted atomic.Int32
}

func newStage(workers int) *stage {
	return &stage{pool: pond.NewPool(workers, pond.WithQueueSize(maxQueued))}
}

// run does work on the stage's pool. When it returns the work has ended or will never start,
// so the caller may remove its files.
func run[T any](ctx context.Context, s *stage, work func() (T, error)) (result T, err error) {
	s.wanted.Add(1)
	defer s.wanted.Add(-1)
	var claimed atomic.Bool
	task, accepted := s.pool.TrySubmitErr(func() (err error) {
		if claimed.CompareAndSwap(false, true) {
			result, err = work()
		}
		return err
	})
	if !accepted {
		return result, chat.Errorf(chat.Unavailable, "too many files are waiting already; try again shortly")
	}
	select {
	case <-task.Done():
	case <-ctx.Done():
		if claimed.CompareAndSwap(false, true) {
			return result, context.Cause(ctx)
		}
	}
	err = task.Wait()
	return result, err
}

// threadsEach splits the cores between the workers while there is a queue, since fewer threads waste less.
// The last tasks get all of them, which is zero: one that outlasts the others could not take up their cores later.
func (s *stage) threadsEach() int {
	if !s.hasQueue() {
		return 0
	}
	workers := s.pool.MaxConcurrency()
	return (runtime.GOMAXPROCS(0) + workers - 1) / workers
}

func (s *stage) hasQueue() bool {
	const shortestQueue = 2
	return int(s.wanted.Load()) >= s.pool.MaxConcurrency()+shortestQueue
}

// awaitQueue gives the tasks of an earlier stage a moment to arrive, so that a batch's first are not taken for its last.
func (s *stage) awaitQueue(earlier *stage) {
	const step, patience = 5 * time.Millisecond, 150 * time.Millisecond
	for start := time.Now(); !s.hasQueue() && earlier.wanted.Load() > 0 && time.Since(start) < patience; {
		time.Sleep(step)
	}
}
