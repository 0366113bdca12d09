package mcp

import (
	"context"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/triage"
)

func (s *Server) organizeTools() []tool {
	return []tool{
		define(about{
			name: "archive_chats", effect: changesChat, idempotent: true,
			description: "Archive up to 100 chats. If one is not allowed or has no message, none is changed.",
		}, func(ctx context.Context, _ *call, in chatIDsInput) (archiveResult, error) {
			changed, failed, err := s.setArchived(ctx, in.ChatIDs, true)
			return archiveResult{Archived: changed, Failed: failed}, err
		}),
		define(about{
			name: "unarchive_chats", effect: changesChat, idempotent: true,
			description: "Take up to 100 chats out of the archive.",
		}, func(ctx context.Context, _ *call, in chatIDsInput) (archiveResult, error) {
			changed, failed, err := s.setArchived(ctx, in.ChatIDs, false)
			return archiveResult{Unarchived: changed, Failed: failed}, err
		}),
		define(about{
			name: "mute_chat", effect: changesChat, idempotent: true,
			description: "Silence a chat's notifications on the user's devices. To keep it out of get_pending, use set_watch_level.",
		}, s.muteChat),
		define(about{
			name: "unmute_chat", effect: changesChat, idempotent: true,
			description: "Turn a chat's notifications back on.",
		}, func(ctx context.Context, _ *call, in chatIDInput) (muteResult, error) {
			return muteResult{}, s.Chats.SetMuted(ctx, in.ChatID, false, time.Time{})
		}),
		define(about{
			name: "leave_group", effect: destroys,
			description: "Leave a group, once the user has said so. Its members see that, and only they can undo it.",
		}, func(ctx context.Context, _ *call, in chatIDInput) (leaveResult, error) {
			id, err := s.Triage.Leave(ctx, in.ChatID)
			return leaveResult{id, true}, err
		}),
		define(about{
			name: "cleanup_plan", effect: changesLocally,
			description: "List the groups on normal watch in which the user has not written for `inactiveDays`, however busy they are. No chat is changed. " +
				"`shortHistory`: the known messages do not reach back that far. Let the user choose, then use cleanup_apply.",
		}, s.cleanupPlan),
		define(about{
			name: "cleanup_apply", effect: destroys,
			description: "Leave the groups that the user chose from a plan, one a second, as a job. A plan applies once, within 30 minutes.",
		}, s.cleanupApply),
	}
}

const maxArchiveBatch = 100

type chatIDsInput struct {
	ChatIDs []string `json:"chatIDs"`
}

func checkBatch(chatIDs []string, limit int) error {
	if len(chatIDs) == 0 || len(chatIDs) > limit {
		return chat.Errorf(chat.Validation, "give from 1 to %d chatIDs, not %d", limit, len(chatIDs))
	}
	return nil
}

type failedChat struct {
	ChatID string `json:"chatID"`
	Error  string `json:"error"`
}

type archiveResult struct {
	Archived   []string     `json:"archived,omitempty"`
	Unarchived []string     `json:"unarchived,omitempty"`
	Failed     []failedChat `json:"failed,omitempty"`
}

func (s *Server) setArchived(ctx context.Context, chatIDs []string, archived bool) ([]string, []failedChat, error) {
	if err := checkBatch(chatIDs, maxArchiveBatch); err != nil {
		return nil, nil, err
	}
	changed, failed, err := s.Triage.SetArchived(ctx, chatIDs, archived)
	return changed, fitting(listRoom*2/3, failed, func(f triage.Failure) failedChat {
		return failedChat{oneLine(f.ChatID), chat.Describe(f.Err)}
	}), err
}

type muteInput struct {
	chatIDInput
	Until string `json:"until,omitempty" jsonschema:"ISO time with its offset, or a delay such as 8h; by default for ever"`
}

type muteResult struct {
	Muted bool      `json:"muted"`
	Until time.Time `json:"until,omitzero"`
}

func (s *Server) muteChat(ctx context.Context, _ *call, in muteInput) (_ muteResult, err error) {
	var until time.Time
	if in.Until != "" {
		if until, err = triage.Future(in.Until, time.Now()); err != nil {
			return muteResult{}, err
		}
	}
	return muteResult{true, localTime(until)}, s.Chats.SetMuted(ctx, in.ChatID, true, until)
}

type leaveResult struct {
	ChatID string `json:"chatID"`
	Left   bool   `json:"left"`
}
