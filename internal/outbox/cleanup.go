package outbox

import (
	"context"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// leaveAll leaves a job's groups one at a time, waiting out one rate limit for each.
func (r *run) leaveAll(ctx context.Context) {
	var pause time.Duration
	for _, item := range r.job.Items {
		if item.Status != Waiting {
			continue
		}
		if chat.Sleep(ctx, pause) != nil || ctx.Err() != nil {
			return
		}
		pause = r.Timing.LeaveGap
		_, err := chat.Retry(ctx, []time.Duration{pause}, func() (struct{}, error) { return struct{}{}, r.Leave(ctx, item.Task.ChatID) })
		item.Status = Done
		r.settle(ctx, item, err)
	}
}
