package triage

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/dates"
	"github.com/chatferry/chatferry/internal/plain"
)

var delay = regexp.MustCompile(`^(?:in )?\+?(\d{1,4}) ?(min|mins|minutes?|h|hours?|d|days?|w|weeks?)$`)

// Future reads the end of a snooze or a mute: a time, a day (its start), or a delay such as "3h".
func Future(typed string, now time.Time) (time.Time, error) {
	until, err := moment(strings.ToLower(strings.TrimSpace(typed)), now)
	if err != nil || !until.After(now) {
		return time.Time{}, chat.Errorf(chat.Validation, "%q is not a time in the future; it is now %s, so write one like %s, or a delay like 30min, 3h or 2d",
			plain.Line(typed, plain.MaxName), now.Format(time.RFC3339), now.AddDate(0, 0, 1).Truncate(time.Hour).Format(time.RFC3339))
	}
	return until, nil
}

func moment(text string, now time.Time) (time.Time, error) {
	if text == "tomorrow" {
		_, end, err := dates.Span("today", now)
		return end, err
	}
	match := delay.FindStringSubmatch(text)
	if match == nil {
		start, _, err := dates.Span(text, now)
		return start, err
	}
	count, err := strconv.Atoi(match[1])
	switch match[2][0] {
	case 'm':
		return now.Add(time.Duration(count) * time.Minute), err
	case 'h':
		return now.Add(time.Duration(count) * time.Hour), err
	case 'd':
		return now.AddDate(0, 0, count), err
	default:
		return now.AddDate(0, 0, 7*count), err
	}
}
