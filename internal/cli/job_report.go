package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/transcode"
)

func (p *program) runJob(ctx context.Context, a *app.App, draft *outbox.Job) error {
	id, duplicate, err := a.Outbox.Start(ctx, draft)
	if err != nil {
		return err
	}
	return p.followJob(ctx, a, id, duplicate)
}

// followJob shows a job's progress until it ends. Ctrl-C interrupts it, so that it can be resumed.
func (p *program) followJob(ctx context.Context, a *app.App, id string, duplicate bool) error {
	bars := p.Bars()
	bar := bars.Add("starting")
	job, err := a.Outbox.Wait(ctx, id, func(now outbox.Progress) {
		bar.Set(now.String(), (float64(now.Done)+now.Fraction)/float64(max(1, now.Total)))
	})
	bar.Remove()
	bars.Close()
	if ctx.Err() != nil {
		a.Outbox.Interrupt()
		job, err = a.Outbox.Get(context.WithoutCancel(ctx), id)
	}
	if err != nil {
		return err
	}
	job.Duplicate = duplicate
	return p.reportJob(ctx, a, job)
}

// reportJob prints a job, and fails unless all of it went through.
func (p *program) reportJob(ctx context.Context, a *app.App, job *outbox.Job) error {
	p.printJob(ctx, a, job)
	if a.Warning != nil && a.Warning() != "" {
		p.Notef("%s", a.Warning())
	}
	for status := range job.Summary().Counts {
		if !slices.Contains([]outbox.Status{outbox.Sent, outbox.Queued, outbox.Done, outbox.Skipped, outbox.Planned}, status) {
			return console.Failed
		}
	}
	return nil
}

func (p *program) printJob(ctx context.Context, a *app.App, job *outbox.Job) {
	titles := map[string]string{}
	for _, item := range job.Items {
		report := job.Report(item)
		if p.JSON {
			report.JobID = cmp.Or(report.JobID, job.ID)
			p.Object(report)
			continue
		}
		if _, known := titles[report.ChatID]; !known && report.ChatID != "" {
			found, _ := a.Chats.Require(ctx, report.ChatID, policy.None) // the ID will do when the chat is out of reach
			titles[report.ChatID] = plain.Line(cmp.Or(found.Title, report.ChatID), plain.MaxName)
		}
		p.Printf("%s", describeItem(item.Task.Source, report, titles[report.ChatID]))
	}
	summary := job.Summary()
	switch {
	case job.State == outbox.Planned:
		p.Notef("Dry run, nothing was sent: %s.", tally(summary))
	case job.State == outbox.Interrupted:
		p.Notef("Job %s: %s. To go on: chatferry jobs resume %[1]s", job.ID, tally(summary))
	case !job.Single():
		p.Notef("Job %s: %s.", job.ID, tally(summary))
	}
}

func describeItem(source outbox.Source, report outbox.ItemReport, title string) string {
	heading := plain.Line(cmp.Or(report.Path, source.Name, source.MessageID), plain.MaxText)
	if report.SourceMessageID != "" && report.Path == "" && !report.Time.IsZero() {
		heading += fmt.Sprintf(" (message %s, %s, %s)", report.SourceMessageID, report.Sender, report.Time.Format("2006-01-02 15:04"))
	}
	if title != "" {
		heading = strings.TrimPrefix(heading+" -> "+title, " -> ")
	}
	lines := []string{fmt.Sprintf("%-7s  %s", report.Status, heading)}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, fmt.Sprintf("  %-7s%s", label, text))
		}
	}
	switch reasons := strings.Join(report.Reasons, ", "); {
	case report.Status == outbox.Planned:
		add("to fix", reasons)
	case report.Path != "":
		add("has", reasons)
	case report.Status != outbox.Failed:
		add("fixed", reasons)
	}
	if report.SizeBytes > 0 && report.Action != "" && report.Action != transcode.ActionNone {
		add("as", report.FileName+", "+humanize.Bytes(uint64(report.SizeBytes)))
	}
	add("copy", report.FixedPath)
	add("says", plain.Line(report.Transcription, plain.MaxText))
	if report.Duplicate && report.Path == "" {
		add("note", "this is the send of job "+report.JobID+", not a second one; --resend makes another")
	}
	add("note", report.Warning)
	if report.Failure != nil {
		add("error", chat.Describe(report.Failure))
	}
	return strings.Join(lines, "\n")
}

func tally(summary outbox.Summary) string {
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(summary.Counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", summary.Counts[status], status))
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing to do")
}
