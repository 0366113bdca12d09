package chat

import (
	"context"
	"errors"
	"time"
)

// Sleep waits, and returns the context's cause if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Retry calls attempt again after each pause for as long as it fails as Unavailable or RateLimited.
// It is for what can safely happen twice: a read, an upload, or a send that surely did not go out.
func Retry[T any](ctx context.Context, pauses []time.Duration, attempt func() (T, error)) (T, error) {
	for try := 0; ; try++ {
		value, err := attempt()
		failure, coded := errors.AsType[*Error](err)
		if !coded || failure.Code != Unavailable && failure.Code != RateLimited || try == len(pauses) {
			return value, err
		}
		if err := Sleep(ctx, max(pauses[try], failure.RetryAfter)); err != nil {
			return value, err
		}
	}
}
