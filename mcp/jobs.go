package mcp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/outbox"
)

func (s *Server) jobTools() []tool {
	return []tool{
		define(about{
			name: "get_job", effect: reads,
			description: "Get a send, download or clean-up job, waiting for it if asked. Without `jobID`, list the recent ones.",
		}, s.getJob),
		define(about{
			name: "resume_job", effect: changesChat,
			description: "Go on with an interrupted or cancelled job, and try its failed files again. Nothing that may have been sent is repeated.",
		}, s.resumeJob),
		define(about{
			name: "cancel_job", effect: changesLocally, idempotent: true,
			description: "Stop a job. What was sent stays sent.",
		}, s.cancelJob),
	}
}

// jobResult is a job as a tool's result: one item's fields for a single file, and else a summary with a page of items.
type jobResult struct {
	outbox.ItemReport
	Kind       outbox.Kind           `json:"kind,omitempty"`
	Total      *int                  `json:"total,omitempty"`
	Counts     map[outbox.Status]int `json:"counts,omitempty"`
	Items      []outbox.ItemReport   `json:"items,omitempty"`
	NextOffset int                   `json:"nextOffset,omitempty"`
	Withheld   int                   `json:"withheld,omitempty"`
}

// resultOf pages a job's items. Where they do not all fit, those that went wrong come first.
func resultOf(job *outbox.Job, offset int) jobResult {
	if job.Single() {
		return jobResult{ItemReport: job.Report(job.Items[0])}
	}
	summary := job.Summary()
	result := jobResult{
		ItemReport: outbox.ItemReport{Status: summary.Status, JobID: cmp.Or(job.Repeats(), job.ID), Duplicate: summary.Duplicate},
		Kind:       summary.Kind, Total: &summary.Total, Counts: summary.Counts, Withheld: summary.Withheld,
	}
	items := job.Items
	if job.State != outbox.Planned && len(pageOf(job, items)) < len(items) {
		fine := func(item *outbox.Item) bool { return item.Status != outbox.Failed && item.Status != outbox.Unknown }
		items = append(slices.DeleteFunc(slices.Clone(items), fine), slices.DeleteFunc(slices.Clone(items), func(item *outbox.Item) bool { return !fine(item) })...)
	}
	result.Items = pageOf(job, from(items, offset))
	result.NextOffset = nextOffset(offset, len(result.Items), len(items))
	return result
}

func pageOf(job *outbox.Job, items []*outbox.Item) []outbox.ItemReport {
	return fitting(maxItemBytes, upTo(maxItems, items), job.Report)
}

// runJob starts a job and answers with it when it ends, or when the call's budget does.
// A single file's failure is the call's failure.
func (s *Server) runJob(ctx context.Context, c *call, draft *outbox.Job) (jobResult, error) {
	id, duplicate, err := s.Outbox.Start(ctx, draft)
	if err != nil {
		return jobResult{}, err
	}
	job, err := s.Outbox.Wait(ctx, id, c.reportProgress(ctx))
	// Only the client's own cancellation stops the job. When the client just goes, the job is interrupted with the server.
	if errors.Is(context.Cause(ctx), context.Canceled) && !duplicate {
		return jobResult{}, errors.Join(ctx.Err(), s.Outbox.Cancel(context.WithoutCancel(ctx), id))
	}
	if err != nil {
		return jobResult{}, err
	}
	job.Duplicate = duplicate
	result := resultOf(job, 0)
	if result.Failure != nil {
		return result, result.Failure
	}
	return result, nil
}

// reportProgress returns nil unless the client asked for progress.
func (c *call) reportProgress(ctx context.Context) func(outbox.Progress) {
	token := c.request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var last outbox.Progress
	var value float64
	return func(now outbox.Progress) {
		if now == last {
			return
		}
		// The value must rise, also when a file's next step starts again from nothing.
		last, value = now, max(value+0.001, float64(now.Done)+0.9*now.Fraction)
		_ = c.request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ // the result matters, not this
			ProgressToken: token, Progress: value, Total: max(value, float64(now.Total)), Message: now.String(),
		})
	}
}

type getJobInput struct {
	JobID  string `json:"jobID,omitempty"`
	Wait   bool   `json:"wait,omitempty" jsonschema:"Wait up to 40 s for it to end"`
	Offset int    `json:"offset,omitempty" range:"0,1000000" jsonschema:"nextOffset of a long result"`
}

type recentJobs struct {
	Jobs     []outbox.Summary `json:"jobs"`
	Withheld int              `json:"withheld,omitempty"`
}

const recentJobCount = 20

func (s *Server) getJob(ctx context.Context, c *call, in getJobInput) (any, error) {
	if in.JobID == "" {
		jobs, withheld, err := s.Outbox.Recent(ctx, recentJobCount)
		return recentJobs{jobs, withheld}, err
	}
	if in.Wait {
		return s.awaitJob(ctx, c, in.JobID, in.Offset)
	}
	job, err := s.Outbox.Get(ctx, in.JobID)
	if err != nil {
		return nil, err
	}
	return resultOf(job, in.Offset), nil
}

func (s *Server) awaitJob(ctx context.Context, c *call, id string, offset int) (jobResult, error) {
	job, err := s.Outbox.Wait(ctx, id, c.reportProgress(ctx))
	if err != nil {
		return jobResult{}, err
	}
	return resultOf(job, offset), nil
}

type jobInput struct {
	JobID string `json:"jobID"`
}

func (s *Server) resumeJob(ctx context.Context, c *call, in jobInput) (jobResult, error) {
	if err := s.Outbox.Resume(ctx, in.JobID); err != nil {
		return jobResult{}, err
	}
	return s.awaitJob(ctx, c, in.JobID, 0)
}

func (s *Server) cancelJob(ctx context.Context, c *call, in jobInput) (jobResult, error) {
	if err := s.Outbox.Cancel(ctx, in.JobID); err != nil {
		return jobResult{}, err
	}
	return s.awaitJob(ctx, c, in.JobID, 0)
}
