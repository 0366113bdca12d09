package pipeline

import (
	"runtime"
	"testing"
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
