package pipeline

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestCoresAreSplitOnlyWhileTasksQueue(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	encodes := newStage(4)
	defer encodes.pool.StopAndWait()
	const all = 0
	for tasks, want := range map[int32]int{1: all, 4: all, 5: all, 6: 4, 100: 4} {
		encodes.wanted.Store(tasks)
		if got := encodes.threadsEach(); got != want {
			t.Errorf("with %d tasks each gets %d threads, want %d", tasks, got, want)
		}
	}
}

func TestABatchsFirstEncodeWaitsBrieflyForTheRest(t *testing.T) {
	probes, encodes := newStage(2), newStage(2)
	defer probes.pool.StopAndWait()
	defer encodes.pool.StopAndWait()
	for name, test := range map[string]struct {
		probing int32
		arrive  bool
		waits   time.Duration
	}{
		"nothing else is coming": {0, false, 0},
		"a queue forms":          {3, true, 25 * time.Millisecond},
		"the probes never end":   {3, false, 150 * time.Millisecond},
	} {
		// The clock in here is simulated.
		synctest.Test(t, func(t *testing.T) {
			probes.wanted.Store(test.probing)
			encodes.wanted.Store(1)
			if test.arrive {
				time.AfterFunc(22*time.Millisecond, func() { encodes.wanted.Add(test.probing) })
			}
			start := time.Now()
			encodes.awaitQueue(probes)
			if waited := time.Since(start); waited != test.waits {
				t.Errorf("when %s it waited %v, want %v", name, waited, test.waits)
			}
		})
	}
}
