package outbox

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/plain"
)

// ItemReport is an item as users see it, through MCP and in JSON on the command line.
type ItemReport struct {
	Status Status `json:"status"`
	ChatID string `json:"chatID,omitempty"`
	// Source is a local path or an attachment's name.
	Source          string    `json:"source,omitempty"`
	SourceMessageID string    `json:"sourceMessageID,omitempty"`
	SourceIndex     int       `json:"sourceIndex,omitempty"`
	Sender          string    `json:"sender,omitempty"`
	Time            time.Time `json:"time,omitzero"`
	Result
	Duplicate bool   `json:"duplicate,omitempty"`
	JobID     string `json:"jobID,omitempty"`
}

// Summary is a job without its items.
type Summary struct {
	JobID     string         `json:"jobID,omitempty"`
	Kind      Kind           `json:"kind"`
	Status    Status         `json:"status"`
	Created   time.Time      `json:"created,omitzero"`
	Total     int            `json:"total"`
	Counts    map[Status]int `json:"counts"`
	Duplicate bool           `json:"duplicate,omitempty"`
	Withheld  int            `json:"withheld,omitempty"`
}

// Report describes one of the job's items. A repeated send names the job that first made it.
func (j *Job) Report(item *Item) ItemReport {
	source := item.Task.Source
	report := ItemReport{
		Status: j.shown(item.Status, j.Single()), ChatID: item.Task.ChatID, Result: item.Result,
		Duplicate: item.Result.DuplicateOf != "" || j.Duplicate && j.Single(), JobID: item.Result.DuplicateOf,
	}
	report.DuplicateOf = ""
	if j.Single() {
		report.JobID = cmp.Or(report.JobID, j.ID)
		return report
	}
	report.Source, report.SourceMessageID, report.SourceIndex = plain.Line(cmp.Or(source.Path, source.Name), plain.MaxText), source.MessageID, source.Index
	if report.Sender = source.Sender; !source.Time.IsZero() {
		report.Time = source.Time.Local().Truncate(time.Second)
	}
	return report
}

// Single is true of a job that was asked for as one send or one download.
func (j *Job) Single() bool { return !j.Spec.Batch && len(j.Items) == 1 }

// shown gives an item that has yet to be done the status of whatever holds its job up.
func (j *Job) shown(stored Status, single bool) Status {
	switch {
	case stored == sending:
		return Running
	case stored != Waiting, j.State == Running && !single:
		return stored
	}
	return j.State
}

// Summary sums the job up.
func (j *Job) Summary() Summary {
	stored := map[Status]int{}
	for _, item := range j.Items {
		stored[item.Status]++
	}
	return j.sumUp(stored, j.Duplicate || j.Repeats() != "")
}

func (j *Job) sumUp(stored map[Status]int, duplicate bool) Summary {
	summary := Summary{
		JobID: j.ID, Kind: j.Kind, Status: j.State, Created: j.Created.Truncate(time.Second),
		Counts: map[Status]int{}, Duplicate: duplicate, Withheld: j.Spec.Withheld,
	}
	for _, count := range stored {
		summary.Total += count
	}
	for status, count := range stored {
		summary.Counts[j.shown(status, !j.Spec.Batch && summary.Total == 1)] += count
	}
	switch counts := summary.Counts; {
	case j.State != Done || j.Kind != KindSend && counts[Failed] == 0:
	case len(counts) == 1:
		summary.Status = slices.Collect(maps.Keys(counts))[0]
	case counts[Failed]+counts[Unknown] > 0:
		summary.Status = Partial
	default:
		summary.Status = Queued
	}
	return summary
}

// Repeats returns the one job that had already made all of this job's sends, if there is one.
func (j *Job) Repeats() string {
	if len(j.Items) == 0 || slices.ContainsFunc(j.Items, func(item *Item) bool { return item.Result.DuplicateOf != j.Items[0].Result.DuplicateOf }) {
		return ""
	}
	return j.Items[0].Result.DuplicateOf
}
