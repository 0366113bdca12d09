package mcp

import (
	"cmp"
	"context"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/triage"
)

func (s *Server) chatTools() []tool {
	return []tool{
		define(about{
			name: "status", effect: reads,
			description: "The connection (open, connecting, logged_out or gave_up, with the reason), where the config is, and counts. It answers even when the service is down.",
		}, s.status),
		define(about{
			name: "list_allowed", effect: reads,
			description: "The chats that the user has allowed, the rights on each, and the rights on all others.",
		}, s.listAllowed),
		define(about{
			name: "list_chats", effect: reads,
			description: "List chats, latest activity first. Those on muted watch show only for `watchLevel` or `query`. " +
				"While no chat is allowed it gives IDs and titles, for the user to choose from.",
		}, s.listChats),
		define(about{
			name: "get_chat_info", effect: reads,
			description: "One chat: its state, its other IDs and its participants.",
		}, s.getChatInfo),
		define(about{
			name: "read_history", effect: reads,
			description: "A chat's messages, newest first. Nothing is marked read. download_attachment fetches an attachment by chatID, messageID and index.",
		}, s.readHistory),
		define(about{
			name: "search_messages", effect: reads,
			description: "Find messages that hold all the words, taken literally, newest first. While there is a `nextCursor` more may follow, even after an empty page.",
		}, s.searchMessages),
		define(about{
			name: "send_message", effect: changesChat,
			description: "Send a text that the user has approved, then mark the chat read. `status` and `duplicate` are as for send_file.",
		}, s.sendMessage),
		define(about{
			name: "mark_read", effect: changesChat, idempotent: true,
			description: "Mark a chat read. Senders may see read receipts.",
		}, s.markRead),
	}
}

type chatIDInput struct {
	ChatID string `json:"chatID"`
}

type listChatsInput struct {
	Query      string       `json:"query,omitempty" jsonschema:"Words in the title"`
	Kind       string       `json:"kind,omitempty" enum:"dm,group"`
	GroupsOnly bool         `json:"groupsOnly,omitempty"`
	UnreadOnly bool         `json:"unreadOnly,omitempty"`
	WatchLevel triage.Level `json:"watchLevel,omitempty" enum:"full,normal,muted"`
	Category   string       `json:"category,omitempty"`
	Limit      int          `json:"limit,omitempty" range:"1,200" jsonschema:"Default 50"`
	cursorInput
}

type chatsResult struct {
	Chats []chatView `json:"chats"`
	pageEnd
	Hint string `json:"hint,omitempty"`
}

func (s *Server) listChats(ctx context.Context, _ *call, in listChatsInput) (chatsResult, error) {
	return s.findChats(ctx, in, true)
}

func (s *Server) findChats(ctx context.Context, in listChatsInput, toChoose bool) (result chatsResult, err error) {
	query := chat.ListQuery{Title: in.Query, GroupsOnly: in.GroupsOnly || in.Kind == groupKind, DirectOnly: in.Kind == directKind, UnreadOnly: in.UnreadOnly, ToChoose: toChoose}
	if query.GroupsOnly && query.DirectOnly {
		return result, chat.Errorf(chat.Validation, "groupsOnly and kind dm exclude each other; give one of them")
	}
	rules, err := s.Chats.Rules()
	if err != nil {
		return result, err
	}
	list, err := s.Triage.List(ctx, triage.Filter{ListQuery: query, Watch: in.WatchLevel, Category: in.Category})
	if err != nil {
		return result, err
	}
	result.Hint = s.allowHint(rules)
	result.Chats, result.pageEnd, err = takePage(list, in.Cursor, cmp.Or(in.Limit, 50), s.showChat)
	return result, err
}

type chatInfoInput struct {
	chatIDInput
	offsetInput
}

type chatInfo struct {
	chatView
	AccountID        string            `json:"accountID,omitempty"`
	OtherIDs         []string          `json:"otherIDs,omitempty"`
	MergedChatIDs    []string          `json:"mergedChatIDs,omitempty"`
	ParticipantCount int               `json:"participantCount,omitempty"`
	Participants     []participantView `json:"participants,omitempty"`
	NextOffset       int               `json:"nextOffset,omitempty"`
}

type participantView struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	PhoneNumber string `json:"phoneNumber,omitempty"`
	Username    string `json:"username,omitempty"`
	IsMe        bool   `json:"isMe,omitempty"`
	IsAdmin     bool   `json:"isAdmin,omitempty"`
}

func (s *Server) getChatInfo(ctx context.Context, _ *call, in chatInfoInput) (chatInfo, error) {
	entry, err := s.Triage.Chat(ctx, in.ChatID)
	if err != nil {
		return chatInfo{}, err
	}
	people := fitting(listRoom, from(entry.Participants, in.Offset), func(p chat.Person) participantView {
		return participantView{oneLine(p.ID), oneLine(p.Name), oneLine(p.Phone), oneLine(p.Username), p.IsSelf, p.IsAdmin}
	})
	return chatInfo{
		chatView: s.showChat(entry), AccountID: entry.AccountID, OtherIDs: entry.Aliases, MergedChatIDs: entry.Members,
		ParticipantCount: len(entry.Participants), Participants: people, NextOffset: nextOffset(in.Offset, len(people), len(entry.Participants)),
	}, nil
}
