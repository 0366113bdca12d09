package triage_test

import (
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/triage"
)

var morning = time.Date(2026, time.June, 30, 9, 15, 0, 0, time.FixedZone("", 2*60*60))

var futures = map[string]string{
	"2026-06-30T18:00:00-04:00": "2026-07-01T00:00:00+02:00",
	"2026-06-30T08:00:00.000Z":  "2026-06-30T10:00:00+02:00",
	"2026-06-30 18:00":          "2026-06-30T18:00:00+02:00",
	"2026-07-04":                "2026-07-04T00:00:00+02:00",
	" Tomorrow ":                "2026-07-01T00:00:00+02:00",
	"30min":                     "2026-06-30T09:45:00+02:00",
	"in 3 hours":                "2026-06-30T12:15:00+02:00",
	"2d":                        "2026-07-02T09:15:00+02:00",
	"1w":                        "2026-07-07T09:15:00+02:00",
}

func TestFutureReadsTimesAndDelays(t *testing.T) {
	for typed, want := range futures {
		if got, err := triage.Future(typed, morning); err != nil || got.In(morning.Location()).Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v, want %s", typed, got, err, want)
		}
	}
}

func TestFutureRefusesThePastAndTheUnclear(t *testing.T) {
	for _, typed := range []string{"", "now", "0h", "today", "3h ago", "2026-06-30T07:00:00Z", "03/04/2027", "2m", "soon"} {
		if got, err := triage.Future(typed, morning); err == nil || chat.CodeOf(err) != chat.Validation {
			t.Errorf("%q: got %v, %v", typed, got, err)
		}
	}
}

func FuzzFuture(f *testing.F) {
	for typed := range futures {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if got, err := triage.Future(typed, morning); (err == nil) != got.After(morning) {
			t.Errorf("%q: got %v, %v", typed, got, err)
		}
	})
}
