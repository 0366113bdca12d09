package mcp

import (
	"context"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/version"
)

// statusPatience is how long a service that says nothing may hold up the report that it is down.
const statusPatience = 10 * time.Second

type connectionView struct {
	Connection chat.Connection `json:"connection"`
	Reason     string          `json:"reason,omitempty"`
}

// connection never fails: a backend that cannot say how it is has said enough.
func (s *Server) connection(ctx context.Context) (connectionView, []chat.Fact) {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	status, err := s.Chats.Status(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		status.Connection, status.Reason = chat.GaveUp, "the service did not answer in time"
	case err != nil:
		status.Connection, status.Reason = chat.GaveUp, err.Error()
	}
	return connectionView{status.Connection, status.Reason}, status.Facts
}

type statusResult struct {
	Backend string `json:"backend"`
	connectionView
	Version      string            `json:"version"`
	ConfigPath   string            `json:"configPath"`
	ConfigError  string            `json:"configError,omitempty"`
	ReadOnly     bool              `json:"readOnly,omitempty"`
	Facts        map[string]string `json:"facts"`
	Pending      *int              `json:"pending,omitempty"`
	LastActivity time.Time         `json:"lastActivity,omitzero"`
	Hint         string            `json:"hint,omitempty"`
}

func (s *Server) status(ctx context.Context, _ *call, _ struct{}) (statusResult, error) {
	result := statusResult{Backend: s.Chats.Traits().Name, Version: version.String(), ConfigPath: s.Config.Path(), ReadOnly: s.ReadOnly, Facts: map[string]string{}}
	var facts []chat.Fact
	result.connectionView, facts = s.connection(ctx)
	for _, fact := range facts {
		result.Facts[fact.Name] = fact.Value
	}
	if rules, err := s.Chats.Rules(); err != nil {
		result.ConfigError = err.Error()
	} else {
		result.Hint = s.allowHint(rules)
	}
	if result.Connection == chat.Open {
		s.countInbox(ctx, &result)
	}
	return result, nil
}

// countInbox leaves out whatever cannot be had at once.
func (s *Server) countInbox(ctx context.Context, result *statusResult) {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	if pending, _, err := s.Triage.Pending(ctx); err == nil {
		result.Pending = new(len(pending))
	}
	if latest, err := s.Chats.Chats(ctx, chat.ListQuery{Limit: 1}); err == nil && len(latest.Items) > 0 {
		result.LastActivity = localTime(latest.Items[0].LastActivity)
	}
}

// allowHint is empty once anything is allowed.
func (s *Server) allowHint(rules policy.Rules) string {
	if !rules.AllowNothing() {
		return ""
	}
	return "No chat is allowed yet. Only the user may allow one, with: " + s.Chats.AllowCommand("CHAT")
}

type allowedChat struct {
	ChatID string   `json:"chatID"`
	Name   string   `json:"name,omitempty"`
	Rights []string `json:"rights"`
}

type allowedResult struct {
	Allowed    []allowedChat `json:"allowed"`
	NextOffset int           `json:"nextOffset,omitempty"`
	OtherChats []string      `json:"otherChats"`
	ConfigPath string        `json:"configPath"`
	Hint       string        `json:"hint,omitempty"`
}

func (s *Server) listAllowed(_ context.Context, _ *call, in offsetInput) (allowedResult, error) {
	rules, err := s.Chats.Rules()
	if err != nil {
		return allowedResult{}, err
	}
	named := slices.DeleteFunc(slices.Clone(rules.Entries), func(entry config.Entry) bool { return entry.ID == config.Everyone })
	allowed := fitting(listRoom, from(named, in.Offset), func(entry config.Entry) allowedChat {
		rights := rules.On(chat.Chat{ID: policy.EntryID(entry, s.Chats.Traits().Name)})
		return allowedChat{oneLine(entry.ID), oneLine(entry.Name), s.usable(rights).Names()}
	})
	return allowedResult{
		Allowed: allowed, NextOffset: nextOffset(in.Offset, len(allowed), len(named)),
		OtherChats: s.usable(rules.Unlisted).Names(), ConfigPath: s.Config.Path(), Hint: s.allowHint(rules),
	}, nil
}
