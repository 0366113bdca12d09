package host

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// A spell in which the process allocates less than quietBytes is idle.
const (
	quietSpell = 5 * time.Second
	quietBytes = 4 << 20
)

// shrinkWhenIdle returns the memory of a burst, such as history sync, which Go would keep for minutes.
func shrinkWhenIdle(ctx context.Context) {
	var memory runtime.MemStats
	for wasBusy := false; chat.Sleep(ctx, quietSpell) == nil; {
		before := memory.TotalAlloc
		runtime.ReadMemStats(&memory)
		busy := memory.TotalAlloc-before > quietBytes
		if wasBusy && !busy {
			debug.FreeOSMemory()
		}
		wasBusy = busy
	}
}
