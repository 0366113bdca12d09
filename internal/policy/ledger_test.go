package policy

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Migrations lets the package's outside tests open the database.
var Migrations = migrations

func openLedger(t *testing.T) *ledger {
	t.Helper()
	l := newLedger(t.TempDir(), "beeper")
	t.Cleanup(func() { _ = l.db.Close() })
	return l
}

var epoch = time.UnixMilli(1_800_000_000_000)

func TestPacingGrantsExactlyWhatTheWindowsAllow(t *testing.T) {
	l, ctx := openLedger(t), t.Context()
	now := epoch
	rapid.Check(t, func(t *rapid.T) {
		now = now.Add(time.Hour)
		perMinute := rapid.IntRange(1, 4).Draw(t, "perMinute")
		var granted []time.Time
		last := map[string]time.Time{}
		for range 12 {
			now = now.Add(time.Duration(rapid.SampledFrom([]int{0, 400, 1000, 20_000, 59_000}).Draw(t, "ms")) * time.Millisecond)
			chatID := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "chat")
			want := max(0, last[chatID].Add(time.Second).Sub(now))
			if len(granted) >= perMinute {
				want = max(want, granted[len(granted)-perMinute].Add(time.Minute).Sub(now))
			}
			got, err := l.take(ctx, slot{kind: "send", chatID: chatID, perMinute: perMinute, chatGap: time.Second}, now)
			if err != nil || got != want {
				t.Fatalf("wait %v, %v; want %v", got, err, want)
			}
			if got == 0 {
				granted, last[chatID] = append(granted, now), now
			}
		}
	})
}

func TestAWaitingSingleSendGoesAheadOfABatch(t *testing.T) {
	l := openLedger(t)
	batch, single := slot{kind: "send", chatID: "a", perMinute: 1, yields: true}, slot{kind: "send", chatID: "b", perMinute: 1}
	for i, step := range []struct {
		slot    slot
		at      time.Duration
		granted bool
	}{
		{batch, 0, true}, {single, time.Second, false},
		{batch, time.Minute, false}, {single, time.Minute, true},
		{single, time.Minute, false}, // and never comes back
		{batch, 2*time.Minute + 2*placeHeldFor, true},
	} {
		if wait, err := l.take(t.Context(), step.slot, epoch.Add(step.at)); err != nil || (wait == 0) != step.granted {
			t.Errorf("step %d: wait %v, %v", i, wait, err)
		}
	}
}
