package outbox

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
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
		Status: j.statusOf(item), ChatID: item.Task.ChatID, Result: item.Result,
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

// statusOf shows an item that has yet to be done as whatever holds its job up.
func (j *Job) statusOf(item *Item) Status {
	switch {
	case item.Status == sending:
		return Running
	case item.Status != Waiting, j.State == Running && !j.Single():
		return item.Status
	}
	return j.State
}

// Summary sums the job up.
func (j *Job) Summary() Summary {
	summary := Summary{JobID: j.ID, Kind: j.Kind, Status: j.State, Created: j.Created.Truncate(time.Second), Total: len(j.Items), Counts: map[Status]int{}, Withheld: j.Spec.Withheld}
	summary.Duplicate = j.Duplicate || j.Repeats() != ""
	for _, item := range j.Items {
		summary.Counts[j.statusOf(item)]++
	}
	switch counts := summary.Counts; {
	case j.State != Done || j.Kind != KindSend && counts[Failed] == 0:
	case len(counts) == 1:
		summary.Status = j.Items[0].Status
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

// Err gives back the failure of a failed item, with its code.
func (r Result) Err() error {
	code, text, found := strings.Cut(r.Error, ": ")
	if !found {
		return nil
	}
	return &chat.Error{Code: chat.Code(code), Err: errors.New(text)}
}
