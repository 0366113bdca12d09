package triage

import (
	"context"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
)

// Options configures a Service.
type Options struct {
	Home      string
	StyleFile string
	Chats     *policy.Guard
	// Authored reports whether a message was sent through chatferry.
	Authored func(context.Context, chat.Message) (bool, error)
}

// Service is the local view of an inbox.
type Service struct{ options Options }

// New returns a Service, whose database is opened on first use.
func New(options Options) *Service { return &Service{options} }

// LeaveInactive is one step of a clean-up job.
func (s *Service) LeaveInactive(ctx context.Context, chatID string) error {
	return s.options.Chats.Leave(ctx, chatID)
}

// Close closes the database.
func (s *Service) Close() error { return nil }
