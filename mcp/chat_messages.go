package mcp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/dates"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/paging"
	"github.com/chatferry/chatferry/internal/plain"
)

const (
	maxMessageLength = 4096
	// markPatience keeps a slow read mark from holding back the news that a message was sent.
	markPatience = 5 * time.Second
)

type messagesResult struct {
	Messages []messageView `json:"messages"`
	pageEnd
}

func takeMessages(list paging.List[chat.Message], askedChatID, cursor string, limit int) (result messagesResult, err error) {
	result.Messages, result.pageEnd, err = takePage(list, cursor, limit, func(m chat.Message) messageView {
		return showMessage(m, askedChatID, plain.MaxText)
	})
	return result, err
}

type historyInput struct {
	chatIDInput
	Limit int `json:"limit,omitempty" range:"1,100" jsonschema:"Default 50"`
	cursorInput
}

func (s *Server) readHistory(ctx context.Context, _ *call, in historyInput) (messagesResult, error) {
	history := paging.Messages("history "+in.ChatID, func(cursor string, size int) (chat.Page[chat.Message], error) {
		return s.Chats.Messages(ctx, chat.HistoryQuery{ChatID: in.ChatID, Cursor: cursor, Limit: size})
	})
	return takeMessages(history, in.ChatID, in.Cursor, cmp.Or(in.Limit, 50))
}

type searchInput struct {
	Query  string `json:"query"`
	ChatID string `json:"chatID,omitempty"`
	Since  string `json:"since,omitempty" jsonschema:"Local date or time, such as 2026-06-01, or 7d"`
	Until  string `json:"until,omitempty" jsonschema:"Includes its whole day"`
	Limit  int    `json:"limit,omitempty" range:"1,100" jsonschema:"Default 30"`
	cursorInput
}

func (s *Server) searchMessages(ctx context.Context, _ *call, in searchInput) (result messagesResult, err error) {
	if strings.TrimSpace(in.Query) == "" {
		return result, chat.Errorf(chat.Validation, "the query is empty; give the words to find, or use read_history")
	}
	query := chat.SearchQuery{Words: in.Query}
	if query.Since, query.Until, err = dates.Period(in.Since, in.Until, time.Now()); err != nil {
		return result, err
	}
	if in.ChatID != "" {
		query.ChatIDs = []string{in.ChatID}
	}
	matches := paging.Messages(fmt.Sprintf("search %q", []string{in.Query, in.ChatID, in.Since, in.Until}), func(cursor string, size int) (chat.Page[chat.Message], error) {
		query.Cursor, query.Limit = cursor, size
		return s.Chats.Search(ctx, query)
	})
	return takeMessages(matches, in.ChatID, in.Cursor, cmp.Or(in.Limit, 30))
}

type sendMessageInput struct {
	ChatID           string `json:"chatID" jsonschema:"Or a phone number with + and its country code"`
	Text             string `json:"text" jsonschema:"Up to 4096 characters"`
	ReplyToMessageID string `json:"replyToMessageID,omitempty"`
	Resend           bool   `json:"resend,omitempty" jsonschema:"Send even if the same was just sent"`
}

type sendMessageResult struct {
	jobResult
	MarkedRead bool `json:"markedRead"`
}

func (s *Server) sendMessage(ctx context.Context, c *call, in sendMessageInput) (result sendMessageResult, err error) {
	if length := utf8.RuneCountInString(in.Text); length > maxMessageLength {
		return result, chat.Errorf(chat.Validation, "the text has %d characters and a message takes %d; split it, or send it as a file", length, maxMessageLength)
	}
	if _, isNumber := chat.PhoneNumber(in.ChatID); isNumber {
		direct, err := lookup.Number(ctx, s.Chats, in.ChatID)
		if err != nil {
			return result, err
		}
		in.ChatID = direct.ID
	}
	job, err := s.Outbox.DraftText(ctx, in.ChatID, in.Text, in.ReplyToMessageID, in.Resend)
	if err != nil {
		return result, err
	}
	if result.jobResult, err = s.runJob(ctx, c, job); err != nil {
		return result, err
	}
	// A duplicate sent nothing now, so it answers nothing that has arrived since.
	if !result.Duplicate && (result.Status == outbox.Sent || result.Status == outbox.Queued) {
		result.MarkedRead = s.markAnswered(ctx, in.ChatID)
	}
	return result, nil
}

// markAnswered never fails, since an error would invite a second send.
func (s *Server) markAnswered(ctx context.Context, chatID string) bool {
	ctx, cancel := context.WithTimeout(ctx, markPatience)
	defer cancel()
	marked, err := s.Chats.MayRead(ctx, chatID)
	if marked {
		marked, err = s.Chats.MarkRead(ctx, chatID)
	}
	if err != nil {
		slog.Warn("sent a message, but could not mark its chat read", "code", chat.CodeOf(err))
	}
	return marked && err == nil
}

type markReadResult struct {
	Marked bool `json:"marked"`
}

func (s *Server) markRead(ctx context.Context, _ *call, in chatIDInput) (markReadResult, error) {
	marked, err := s.Chats.MarkRead(ctx, in.ChatID)
	return markReadResult{marked}, err
}
