package mcp

import (
	"cmp"
	"context"

	"github.com/chatferry/chatferry/internal/triage"
)

func (s *Server) triageTools() []tool {
	return []tool{
		define(about{
			name: "get_pending", effect: reads,
			description: "The chats that wait for the user: those marked unread, unread direct chats, and unread groups on full watch; " +
				"never archived, snoozed or muted-watch ones. Unless `connection` is open, warn that the list may be out of date.",
		}, s.getPending),
		define(about{
			name: "snooze", effect: changesLocally, idempotent: true,
			description: "Keep a chat out of get_pending until a time. Local only.",
		}, func(ctx context.Context, _ *call, in snoozeInput) (chatView, error) {
			return s.changed(s.Triage.Snooze(ctx, in.ChatID, in.Until))
		}),
		define(about{
			name: "unsnooze", effect: changesLocally, idempotent: true,
			description: "End a chat's snooze.",
		}, func(ctx context.Context, _ *call, in chatIDInput) (chatView, error) {
			return s.changed(s.Triage.Unsnooze(ctx, in.ChatID))
		}),
		define(about{
			name: "set_watch_level", effect: changesLocally, idempotent: true,
			description: "full: pending first, even as a group, and never cleaned up. normal: the default. muted: never pending. Local only, unlike mute_chat.",
		}, func(ctx context.Context, _ *call, in watchLevelInput) (chatView, error) {
			return s.changed(s.Triage.SetWatchLevel(ctx, in.ChatID, in.Level))
		}),
		define(about{
			name: "set_category", effect: changesLocally, idempotent: true,
			description: "Put a chat in a category, whose chats share a writing profile. The default is general. Local only.",
		}, func(ctx context.Context, _ *call, in categoryInput) (chatView, error) {
			return s.changed(s.Triage.SetCategory(ctx, in.ChatID, in.Category))
		}),
	}
}

type snoozeInput struct {
	chatIDInput
	Until string `json:"until" jsonschema:"ISO time with its offset, or a delay such as 3h or 2d"`
}

type watchLevelInput struct {
	chatIDInput
	Level triage.Level `json:"level" enum:"full,normal,muted"`
}

type categoryInput struct {
	chatIDInput
	Category string `json:"category" jsonschema:"Up to 32 of a-z, 0-9, _ and -"`
}

// changed answers a change with the chat as it now is.
func (s *Server) changed(entry triage.Entry, err error) (chatView, error) {
	return s.showChat(entry), err
}

type pendingInput struct {
	Limit int `json:"limit,omitempty" range:"1,100" jsonschema:"Default 30"`
	offsetInput
}

type pendingView struct {
	chatView
	Reason         triage.Reason `json:"reason"`
	LatestIncoming *messageView  `json:"latestIncoming,omitempty"`
}

type pendingResult struct {
	connectionView
	Total      int           `json:"total"`
	Items      []pendingView `json:"items"`
	NextOffset int           `json:"nextOffset,omitempty"`
	Withheld   int           `json:"withheld,omitempty"`
}

func (s *Server) getPending(ctx context.Context, _ *call, in pendingInput) (result pendingResult, err error) {
	pending, withheld, err := s.Triage.Pending(ctx)
	if err != nil {
		return result, err
	}
	page := upTo(cmp.Or(in.Limit, 30), from(pending, in.Offset))
	if err := s.Triage.FillLatest(ctx, page); err != nil {
		return result, err
	}
	result.Items = fitting(listRoom, page, func(p triage.Pending) pendingView {
		view := pendingView{chatView: s.showChat(p.Entry), Reason: p.Reason}
		if p.Latest != nil {
			view.LatestIncoming = new(showMessage(*p.Latest, p.ID, maxExcerpt))
		}
		return view
	})
	result.Total, result.Withheld, result.NextOffset = len(pending), withheld, nextOffset(in.Offset, len(result.Items), len(pending))
	result.connectionView, _ = s.connection(ctx)
	return result, nil
}
