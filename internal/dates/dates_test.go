package dates_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/dates"
)

var now = time.Date(2027, 1, 2, 15, 0, 0, 0, time.FixedZone("", 2*3600))

func TestDatesAreLocalAndIncludeTheirWholeSpan(t *testing.T) {
	const june30 = "2026-06-30 00:00 to 2026-07-01 00:00"
	for typed, want := range map[string]string{
		"2026-06-30": june30, "2026/6/30": june30, "30/06/2026": june30, "6/30/2026": june30, "30.6.2026": june30,
		"30 june 2026": june30, " June 30th, 2026": june30, "30 Jun": june30, "20260630": june30,
		"June":                 "2026-06-01 00:00 to 2026-07-01 00:00",
		"2026-06":              "2026-06-01 00:00 to 2026-07-01 00:00",
		"29 feb":               "2024-02-29 00:00 to 2024-03-01 00:00",
		"2026":                 "2026-01-01 00:00 to 2027-01-01 00:00",
		"yesterday":            "2027-01-01 00:00 to 2027-01-02 00:00",
		"7d":                   "2026-12-26 00:00 to 2026-12-27 00:00",
		"2 hours ago":          "2027-01-02 13:00 to 2027-01-02 13:00",
		"2026-06-30 6:30 pm":   "2026-06-30 18:30 to 2026-06-30 18:30",
		"2026-06-30T10:00:00Z": "2026-06-30 12:00 to 2026-06-30 12:00",
	} {
		start, end, err := dates.Span(typed, now)
		const layout = "2006-01-02 15:04"
		if got := start.In(now.Location()).Format(layout) + " to " + end.In(now.Location()).Format(layout); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", typed, got, err, want)
		}
	}
}

func TestAnEndWithoutAYearFollowsItsStart(t *testing.T) {
	for _, c := range [][3]string{
		{"1 January", "31 January", "2027-02-01"}, {"20 Dec", "5 Jan", "2027-01-06"}, {"15 June", "June", "2026-07-01"}, {"2024-03-01", "June", "2024-07-01"},
	} {
		if _, end, err := dates.Period(c[0], c[1], now); err != nil || end.Format(time.DateOnly) != c[2] {
			t.Errorf("%q: got %v, %v", c, end, err)
		}
	}
}

func TestDoubtfulDatesAreRefused(t *testing.T) {
	for typed, want := range map[string]string{
		"01/02/2026": "write 2026-02-01 or 2026-01-02",
		"30/06/26":   "ambiguous",
		"2026-02-30": "not a date",
		"3m":         "not a date",
		"2027-05":    "period is empty",
	} {
		if _, _, err := dates.Period(typed, "2027-01-31", now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}

func FuzzSpan(f *testing.F) {
	for _, seed := range []string{"2026-06-30", "1/2/3", "29 feb", "99999y", "0000-02-29"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if start, end, err := dates.Span(typed, now); err == nil && end.Before(start) {
			t.Errorf("%q ends before it starts", typed)
		}
	})
}
