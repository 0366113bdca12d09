package pipeline

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/alitto/pond/v2"

	"github.com/chatferry/chatferry/internal/chat"
)

const maxQueued = 1024

// stage is a pool with a bounded queue. A task never waits on a stage, so stages cannot deadlock.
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
	const shortestQueue = 2
	workers := s.pool.MaxConcurrency()
	if int(s.wanted.Load()) < workers+shortestQueue {
		return 0
	}
	return (runtime.GOMAXPROCS(0) + workers - 1) / workers
}
