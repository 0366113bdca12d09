// Package dates reads dates and periods as people type them, and refuses those that could mean two things.
package dates

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// Period turns typed bounds into a start, inclusive, and an end, exclusive. An empty bound gives a zero time.
// Dates are in now's zone, and until includes the whole day, month or year that it names.
func Period(since, until string, now time.Time) (start, end time.Time, err error) {
	if start, _, err = Span(since, now); err != nil {
		return start, end, err
	}
	if _, end, err = Span(until, now); err != nil {
		return start, end, err
	}
	if _, _, isRelative := relative(normalize(until), now); !isRelative && !start.IsZero() && !end.IsZero() {
		// An end typed without a year is the first such date after the start.
		yearEnd := time.Date(start.Year(), time.December, 31, 0, 0, 0, 0, now.Location())
		if _, end, _ = Span(until, yearEnd); !end.After(start) {
			_, end, _ = Span(until, yearEnd.AddDate(1, 0, 0))
		}
	}
	if !end.IsZero() && !start.Before(end) {
		err = chat.Errorf(chat.Validation, "the period is empty: %q is not before %q", since, until)
	}
	return start, end, err
}

// Span returns the stretch of time that a date names. For a moment, start and end are equal.
func Span(typed string, now time.Time) (start, end time.Time, err error) {
	text := normalize(typed)
	if text == "" {
		return start, end, nil
	}
	if start, end, ok := relative(text, now); ok {
		return start, end, nil
	}
	if text, err = yearFirst(ordinal.ReplaceAllString(text, "$1")); err != nil {
		return start, end, err
	}
	for _, form := range forms {
		for _, layout := range form.layouts {
			if start, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
				start = latest(start, now)
				return start, start.AddDate(form.years, form.months, form.days), nil
			}
		}
	}
	return start, end, chat.Errorf(chat.Validation, "%q is not a date; write it like 2026-06-30, 30 June 2026, 2026-06-30 18:00, yesterday or 7d", typed)
}

func normalize(typed string) string {
	return strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(typed, ",", " "))), " ")
}

var forms = []struct {
	years, months, days int
	layouts             []string
}{
	{layouts: []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04",
		"2006-1-2 15:04:05", "2006-1-2 15:04", "2006-1-2 3:04 PM", "2006-1-2 3:04PM", "2006-1-2 3PM",
	}},
	{days: 1, layouts: []string{
		"2006-1-2", "20060102", "2 January 2006", "2 Jan 2006", "2-Jan-2006", "January 2 2006", "Jan 2 2006",
		"2 January", "2 Jan", "January 2", "Jan 2",
	}},
	{months: 1, layouts: []string{"2006-01", "January 2006", "Jan 2006", "January", "Jan"}},
	{years: 1, layouts: []string{"2006"}},
}

// latest gives a date typed without a year the last year in which it has come.
func latest(date, now time.Time) time.Time {
	if date.Year() != 0 {
		return date
	}
	for year := now.Year(); ; year-- {
		if dated := time.Date(year, date.Month(), date.Day(), 0, 0, 0, 0, now.Location()); dated.Day() == date.Day() && !dated.After(now) {
			return dated
		}
	}
}

var (
	ordinal = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b`)
	numeric = regexp.MustCompile(`^(\d{4}|\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d?)( .*)?$`)
	ago     = regexp.MustCompile(`^(\d{1,5}) ?(S|SECONDS?|MIN|MINS|MINUTES?|H|HOURS?|D|DAYS?|W|WEEKS?|MONTHS?|Y|YEARS?)( AGO)?$`)
)

// yearFirst rewrites a date in numbers as year-month-day, when only one reading is possible.
func yearFirst(text string) (string, error) {
	match := numeric.FindStringSubmatch(text)
	if match == nil {
		return text, nil
	}
	first, second, last, clock := number(match[1]), number(match[2]), number(match[3]), match[4]
	write := func(year, month, day int) string { return fmt.Sprintf("%04d-%02d-%02d%s", year, month, day, clock) }
	switch {
	case len(match[1]) == 4:
		return write(first, second, last), nil
	case len(match[3]) < 4:
		return "", chat.Errorf(chat.Validation, "%q is ambiguous; write the year in full and first, like 2026-06-30", text)
	case first > 12 || first == second:
		return write(last, second, first), nil
	case second > 12:
		return write(last, first, second), nil
	}
	return "", chat.Errorf(chat.Validation, "%q is ambiguous; write %s or %s", text, write(last, second, first), write(last, first, second))
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the patterns admit only a few digits
	return n
}

func relative(text string, now time.Time) (start, end time.Time, ok bool) {
	day := func(years, months, days int) (start, end time.Time, ok bool) {
		start = time.Date(now.Year()-years, now.Month()-time.Month(months), now.Day()-days, 0, 0, 0, 0, now.Location())
		return start, start.AddDate(0, 0, 1), true
	}
	moment := func(back time.Duration) (start, end time.Time, ok bool) { return now.Add(-back), now.Add(-back), true }
	switch text {
	case "NOW":
		return moment(0)
	case "TODAY":
		return day(0, 0, 0)
	case "YESTERDAY":
		return day(0, 0, 1)
	}
	match := ago.FindStringSubmatch(text)
	if match == nil {
		return start, end, false
	}
	switch n, unit := number(match[1]), match[2]; {
	case unit[0] == 'S':
		return moment(time.Duration(n) * time.Second)
	case strings.HasPrefix(unit, "MIN"):
		return moment(time.Duration(n) * time.Minute)
	case unit[0] == 'H':
		return moment(time.Duration(n) * time.Hour)
	case unit[0] == 'D':
		return day(0, 0, n)
	case unit[0] == 'W':
		return day(0, 0, 7*n)
	case unit[0] == 'M':
		return day(0, n, 0)
	default:
		return day(n, 0, 0)
	}
}
