package triage

import (
	"context"
	"log/slog"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/sqlite"
)

// Leave leaves a group and puts it on Muted watch. Its history stays. It returns the group's full ID.
func (s *Service) Leave(ctx context.Context, chatID string) (string, error) {
	group, err := s.chats.Require(ctx, chatID, policy.Leave)
	if err != nil {
		return "", err
	}
	if !group.IsGroup {
		return "", chat.Errorf(chat.Validation, "only a group can be left; archive or mute a direct chat")
	}
	if err := s.chats.Leave(ctx, group.ID); err != nil {
		return "", err
	}
	if _, err := s.store(context.WithoutCancel(ctx), group, func(r *row) { r.watch = Muted }); err != nil {
		slog.Warn("left a group, but could not mute it", "error", err) // an error would say that the user is still in it
	}
	return group.ID, nil
}

// LeaveInactive is one step of a clean-up job. It judges the group again, since a job can be resumed days later.
func (s *Service) LeaveInactive(ctx context.Context, chatID string) error {
	group, err := s.chats.Require(ctx, chatID, policy.Leave)
	if err != nil {
		return err
	}
	rows, err := s.rowsOf(ctx, &s.db, group)
	if err != nil {
		return err
	}
	if rows.of(group).watch == Full {
		return chat.Errorf(chat.Validation, "the group was not left: it is on full watch now")
	}
	if err := s.checkStillSilent(ctx, group.ID); err != nil {
		return err
	}
	_, err = s.Leave(ctx, group.ID)
	return err
}

func (s *Service) checkStillSilent(ctx context.Context, groupID string) error {
	since, err := sqlite.Collect(ctx, &s.db, sqlite.Column[int64], `SELECT silent_since FROM leaving WHERE backend = ? AND id = ?`, s.backend, groupID)
	if len(since) == 0 {
		return err
	}
	written, err := s.newest(ctx, chat.SearchQuery{ChatIDs: []string{groupID}, OwnOnly: true, Since: time.UnixMilli(since[0])})
	if !written.IsZero() {
		return chat.Errorf(chat.Validation, "the group was not left: the user has written there since the plan was made")
	}
	return err
}
