package triage

import (
	"context"
	"fmt"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
)

// Failure is a chat of a batch that was not changed.
type Failure struct {
	ChatID string
	Err    error
}

// SetArchived checks every chat before it changes any. It fails only when it has changed none.
func (s *Service) SetArchived(ctx context.Context, chatIDs []string, archived bool) (changed []string, failed []Failure, err error) {
	if err := each(ctx, chatIDs, func(ctx context.Context, id *string) error {
		if err := s.checkArchivable(ctx, *id, archived); err != nil {
			return fmt.Errorf("nothing was changed, because of %s: %w", plain.Line(*id, plain.MaxName), err)
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	for _, id := range chatIDs {
		if err := s.chats.SetArchived(ctx, id, archived); err != nil {
			failed = append(failed, Failure{id, err})
		} else {
			changed = append(changed, id)
		}
	}
	if len(changed) == 0 && len(failed) > 0 {
		return nil, nil, failed[0].Err
	}
	return changed, failed, nil
}

func (s *Service) checkArchivable(ctx context.Context, chatID string, archived bool) error {
	if _, err := s.chats.Require(ctx, chatID, policy.Read); err != nil || !archived {
		return err
	}
	// WhatsApp archives a chat up to its last message, so there must be one.
	page, err := s.chats.Messages(ctx, chat.HistoryQuery{ChatID: chatID, Limit: 1})
	if err == nil && len(page.Items) == 0 && page.Next == "" {
		return chat.Errorf(chat.Validation, "it has no message, so it cannot be archived; leave it out")
	}
	return err
}
