package beepertest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

type chatView struct {
	ID           string `json:"id"`
	LocalChatID  string `json:"localChatID"`
	AccountID    string `json:"accountID"`
	Network      string `json:"network,omitempty"`
	Title        string `json:"title"`
	Type         string `json:"type"`
	Participants struct {
		Items   []User `json:"items"`
		HasMore bool   `json:"hasMore"`
		Total   int    `json:"total"`
	} `json:"participants"`
	UnreadCount    int           `json:"unreadCount"`
	LastActivity   string        `json:"lastActivity,omitempty"`
	IsMarkedUnread bool          `json:"isMarkedUnread"`
	IsArchived     bool          `json:"isArchived"`
	IsMuted        bool          `json:"isMuted"`
	IsLowPriority  bool          `json:"isLowPriority"`
	IsReadOnly     bool          `json:"isReadOnly"`
	Description    *string       `json:"description"` // always null
	Capabilities   *Capabilities `json:"capabilities,omitempty"`
	MergedInto     string        `json:"mergedIntoChatID,omitempty"`
	Merge          struct {
		ChatIDs       []string `json:"chatIDs"`
		DefaultChatID string   `json:"defaultChatID,omitempty"`
	} `json:"merge,omitzero"`
}

func (c *chatState) kind() string {
	if c.Group {
		return "group"
	}
	return "single"
}

func (c *chatState) place() place {
	serial, _ := strconv.Atoi(c.LocalID)
	return place{c.LastActivity.UnixMilli(), serial}
}

func (s *Server) chatView(chat *chatState, maxParticipants int) chatView {
	view := chatView{
		ID: chat.ID, LocalChatID: chat.LocalID, AccountID: chat.AccountID, Title: chat.Title, Type: chat.kind(),
		UnreadCount: chat.Unread, LastActivity: iso(chat.LastActivity), IsMarkedUnread: chat.MarkedUnread,
		IsArchived: chat.Archived, IsMuted: chat.Muted, IsLowPriority: chat.LowPriority, IsReadOnly: chat.ReadOnly,
	}
	everyone := slices.Concat(chat.Participants, []User{Self})
	view.Participants.Items, view.Participants.Total = everyone, len(everyone)
	if maxParticipants >= 0 && maxParticipants < len(everyone) {
		view.Participants.Items, view.Participants.HasMore = everyone[:maxParticipants], true
	}
	if !s.quirks.Old {
		view.Network, view.Capabilities = chat.Label, chat.Capabilities
	}
	view.Merge.ChatIDs, view.Merge.DefaultChatID = chat.Members, chat.DefaultMember
	if chat.mergedInto != nil {
		view.MergedInto = chat.mergedInto.ID
	}
	return view
}

func (s *Server) getChat(c *call) reply {
	participants := c.number("maxParticipantCount", 100, -1, 500)
	return s.inChat(c, func(chat *chatState) reply { return ok(s.chatView(chat, participants)) })
}

func (s *Server) listChats(c *call) reply {
	return s.chatPage(c, 25, func(*chatState) bool { return true })
}

func (s *Server) searchChats(c *call) reply {
	c.require(!c.query.Has("query") || c.query.Get("query") != "", "query must not be empty")
	byParticipants := c.choice("scope", "titles", "participants") == "participants"
	kind := c.choice("type", "any", "single", "group")
	unreadOnly, includeMuted := c.flag("unreadOnly", false), c.flag("includeMuted", true)
	after, before := c.utcMoment("lastActivityAfter"), c.utcMoment("lastActivityBefore")
	return s.chatPage(c, 50, func(chat *chatState) bool {
		return chat.isNamed(c.query.Get("query"), byParticipants) &&
			(kind == "any" || kind == chat.kind()) &&
			(!unreadOnly || chat.Unread > 0 || chat.MarkedUnread || chat.wasRead && s.quirks.LooseUnread) &&
			(includeMuted || !chat.Muted) &&
			(after.IsZero() || chat.LastActivity.After(after)) &&
			(before.IsZero() || chat.LastActivity.Before(before))
	})
}

func (c *chatState) isNamed(query string, byParticipants bool) bool {
	names := []string{c.Title, c.Label}
	if byParticipants {
		names = nil
		for _, user := range c.Participants {
			names = append(names, user.Name)
		}
	}
	return !slices.ContainsFunc(strings.Fields(query), func(word string) bool { return !holds(strings.Join(names, " "), word) })
}

// chatPage hides the members of merged chats.
func (s *Server) chatPage(c *call, usualLimit int, keep func(*chatState) bool) reply {
	w := s.window(c, c.number("limit", usualLimit, 1, 200))
	if refused, bad := c.invalid(); bad {
		return refused
	}
	chats := slices.DeleteFunc(slices.Clone(s.chats), func(chat *chatState) bool {
		return chat.mergedInto != nil || chat.Left || !c.admits("accountIDs", chat.AccountID) || !keep(chat)
	})
	slices.SortFunc(chats, func(a, b *chatState) int { return b.place().compare(a.place()) })
	return ok(fill(w, slices.Values(chats), func(chat *chatState) chatView { return s.chatView(chat, 20) }))
}

func (s *Server) updateChat(c *call) reply {
	var request struct {
		IsMuted    *bool `json:"isMuted"`
		IsArchived *bool `json:"isArchived"`
	}
	c.decode(&request)
	return s.inChat(c, func(chat *chatState) reply {
		if request.IsMuted != nil {
			chat.Muted = *request.IsMuted
		}
		if request.IsArchived != nil {
			chat.Archived = *request.IsArchived
		}
		s.chatChanged(chat)
		return ok(s.chatView(chat, 100))
	})
}

func (s *Server) markRead(c *call) reply {
	c.decode(&struct{}{})
	return s.inChat(c, func(chat *chatState) reply {
		if chat.mergedInto != nil {
			chat.mergedInto.Unread = max(0, chat.mergedInto.Unread-chat.Unread)
		}
		chat.Unread, chat.MarkedUnread, chat.wasRead = 0, false, true
		s.chatChanged(chat)
		return ok(s.chatView(chat, 100))
	})
}

func (s *Server) archive(c *call) reply {
	request := struct {
		Archived bool `json:"archived"`
	}{Archived: true}
	c.decode(&request)
	return s.inChat(c, func(chat *chatState) reply {
		chat.Archived = request.Archived
		s.chatChanged(chat)
		return noContent
	})
}

func (s *Server) remind(c *call) reply {
	var request struct {
		Reminder struct {
			At   time.Time `json:"remindAt"`
			AtMs int64     `json:"remindAtMs"`
		} `json:"reminder"`
	}
	if c.Method == http.MethodPost {
		c.decode(&request)
		if request.Reminder.AtMs > 0 {
			request.Reminder.At = time.UnixMilli(request.Reminder.AtMs).UTC()
		}
		c.require(!request.Reminder.At.IsZero() && request.Reminder.At.Location() == time.UTC, "remindAt must end in Z")
	}
	return s.inChat(c, func(chat *chatState) reply {
		chat.Reminder = request.Reminder.At
		return noContent
	})
}

func (s *Server) leave(c *call) reply {
	chat := s.chatsByID[c.PathValue("chat")]
	if chat == nil || chat.ID != c.PathValue("chat") {
		return reply{http.StatusNotFound, fields{"errcode": "M_NOT_FOUND", "error": "Unknown room"}}
	}
	chat.Left, chat.ReadOnly = true, true
	return ok(fields{})
}
