package mcp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/triage"
)

const (
	defaultInactiveDays = 90
	maxCleanupBatch     = 500
)

type planInput struct {
	InactiveDays int    `json:"inactiveDays,omitempty" range:"1,3650" jsonschema:"Default 90"`
	PlanID       string `json:"planID,omitempty" jsonschema:"With offset, to read on in a long plan"`
	offsetInput
}

type inactiveView struct {
	ChatID       string    `json:"chatID"`
	Title        string    `json:"title"`
	Network      string    `json:"network,omitempty"`
	LastActivity time.Time `json:"lastActivity,omitzero"`
	LastWritten  time.Time `json:"lastWritten,omitzero"`
	ShortHistory bool      `json:"shortHistory,omitempty"`
	CanLeave     bool      `json:"canLeave"`
}

type planResult struct {
	PlanID      string         `json:"planID"`
	ExpiresAt   time.Time      `json:"expiresAt"`
	SilentSince time.Time      `json:"silentSince"`
	Total       int            `json:"total"`
	Groups      []inactiveView `json:"groups"`
	NextOffset  int            `json:"nextOffset,omitempty"`
	Withheld    int            `json:"withheld,omitempty"`
	Hint        string         `json:"hint,omitempty"`
}

func (s *Server) cleanupPlan(ctx context.Context, _ *call, in planInput) (planResult, error) {
	rules, err := s.Chats.Rules()
	if err != nil {
		return planResult{}, err
	}
	plan, err := s.planOf(ctx, in)
	if err != nil {
		return planResult{}, err
	}
	groups := fitting(listRoom, from(plan.Groups, in.Offset), func(g triage.Inactive) inactiveView {
		return inactiveView{
			ChatID: g.Group.ID, Title: oneLine(g.Group.Title), Network: oneLine(g.Group.Network), LastActivity: localTime(g.Group.LastActivity),
			LastWritten: localTime(g.LastWritten), ShortHistory: g.ShortHistory, CanLeave: s.usable(rules.On(g.Group)).Has(policy.Leave),
		}
	})
	result := planResult{
		PlanID: plan.ID, ExpiresAt: localTime(plan.Expires), SilentSince: localTime(plan.SilentSince), Total: len(plan.Groups),
		Groups: groups, NextOffset: nextOffset(in.Offset, len(groups), len(plan.Groups)), Withheld: plan.Withheld,
	}
	if !s.ReadOnly && slices.ContainsFunc(groups, func(g inactiveView) bool { return !g.CanLeave }) {
		result.Hint = "Where canLeave is false, the user must grant it before cleanup_apply, with: " + s.Chats.AllowCommand("CHAT --leave")
	}
	return result, nil
}

func (s *Server) planOf(ctx context.Context, in planInput) (triage.Plan, error) {
	switch {
	case in.PlanID != "":
		return s.Triage.SavedPlan(ctx, in.PlanID)
	case in.Offset > 0:
		return triage.Plan{}, chat.Errorf(chat.Validation, "an offset needs the planID that it belongs to")
	}
	return s.Triage.Plan(ctx, cmp.Or(in.InactiveDays, defaultInactiveDays))
}

type applyInput struct {
	PlanID  string   `json:"planID"`
	ChatIDs []string `json:"chatIDs" jsonschema:"The groups to leave, up to 500"`
}

// applyResult's lists may be cut short, and its counts never are.
type applyResult struct {
	Status outbox.Status  `json:"status"`
	JobID  string         `json:"jobID,omitempty"`
	Counts map[string]int `json:"counts"`
	Left   []string       `json:"left"`
	Failed []failedChat   `json:"failed"`
}

func (s *Server) cleanupApply(ctx context.Context, c *call, in applyInput) (applyResult, error) {
	if err := checkBatch(in.ChatIDs, maxCleanupBatch); err != nil {
		return applyResult{}, err
	}
	groupIDs, outside, err := s.Triage.Claim(ctx, in.PlanID, in.ChatIDs)
	if err != nil {
		return applyResult{}, err
	}
	// IDs from outside the plan stay out of the job, where resume_job would try them again.
	job := &outbox.Job{}
	if len(groupIDs) > 0 {
		started, err := s.runJob(ctx, c, s.Outbox.DraftCleanup(ctx, groupIDs))
		if err != nil {
			return applyResult{}, err
		}
		if job, err = s.Outbox.Get(context.WithoutCancel(ctx), started.JobID); err != nil {
			return applyResult{}, err
		}
	}
	return reportCleanup(job, outside), nil
}

func reportCleanup(job *outbox.Job, outside []string) applyResult {
	var left []string
	var failed []failedChat
	for _, item := range job.Items {
		switch item.Status {
		case outbox.Done:
			left = append(left, item.Task.ChatID)
		case outbox.Failed:
			failed = append(failed, failedChat{item.Task.ChatID, chat.Describe(item.Result.Failure)})
		}
	}
	waiting := len(job.Items) - len(left) - len(failed)
	for _, id := range outside {
		failed = append(failed, failedChat{oneLine(id), chat.Describe(chat.Errorf(chat.Validation, "it is not in the plan, so it was not left"))})
	}
	result := applyResult{
		Status: job.State, JobID: job.ID, Counts: map[string]int{"left": len(left), "failed": len(failed), "waiting": waiting},
		Left:   fitting(listRoom/2, left, oneLine),
		Failed: fitting(listRoom/2, failed, func(f failedChat) failedChat { return f }),
	}
	switch {
	case waiting > 0 || len(failed) == 0:
	case len(left) == 0:
		result.Status = outbox.Failed
	default:
		result.Status = outbox.Partial
	}
	return result
}
