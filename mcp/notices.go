package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/update"
)

// notices is the state behind what a result says besides its answer.
type notices struct {
	updates *update.Checker
	first   sync.Once
}

type noticeFields struct {
	Notices []string       `json:"notices,omitempty"`
	Update  *update.Notice `json:"update,omitempty"`
}

// takeNotices returns what the next result should mention. Most notices are given only once.
func (s *Server) takeNotices(ctx context.Context) noticeFields {
	fields := noticeFields{Update: s.notices.updates.Notice()}
	s.notices.first.Do(func() { fields.Notices = s.interruptedJobs(context.WithoutCancel(ctx)) })
	if s.Warning != nil {
		if warning := s.Warning(); warning != "" {
			fields.Notices = append(fields.Notices, warning)
		}
	}
	return fields
}

func (s *Server) interruptedJobs(ctx context.Context) (lines []string) {
	jobs, err := s.Outbox.Unannounced(ctx)
	if err != nil {
		slog.Warn("could not look for interrupted jobs", "error", err)
	}
	for _, job := range jobs {
		lines = append(lines, fmt.Sprintf("The %s job %s was interrupted with %d of %d left. Tell the user; resume_job goes on with it if they want.",
			job.Kind, job.JobID, job.Counts[outbox.Interrupted], job.Total))
	}
	return lines
}
