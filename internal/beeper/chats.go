package beeper

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

type wireChat struct {
	ID             string        `json:"id"`
	LocalChatID    string        `json:"localChatID"`
	AccountID      string        `json:"accountID"`
	Network        string        `json:"network"`
	Title          string        `json:"title"`
	Type           string        `json:"type"`
	Participants   wireUsers     `json:"participants"`
	UnreadCount    int           `json:"unreadCount"`
	IsMarkedUnread bool          `json:"isMarkedUnread"`
	IsArchived     bool          `json:"isArchived"`
	IsMuted        bool          `json:"isMuted"`
	IsReadOnly     bool          `json:"isReadOnly"`
	LastActivity   wireTime      `json:"lastActivity"`
	Capabilities   *capabilities `json:"capabilities"`
	MergedInto     string        `json:"mergedIntoChatID"`
	Merge          struct {
		ChatIDs       []string `json:"chatIDs"`
		DefaultChatID string   `json:"defaultChatID"`
	} `json:"merge"`
}

func (w wireChat) plausible() bool { return w.ID != "" }
func (w wireChat) key() string     { return w.ID }

const (
	allParticipants = "-1"
	noParticipants  = "0"
)

func (c *Client) fetchChat(ctx context.Context, id, participants string) (wireChat, error) {
	var found wireChat
	path, err := pathOf("/v1/chats/{}", id)
	if err == nil {
		err = c.get(ctx, path, url.Values{"maxParticipantCount": {participants}}, &found)
	}
	return found, err
}

// Chat implements chat.Directory.
func (c *Client) Chat(ctx context.Context, id string) (chat.Chat, error) {
	wire, err := c.fetchChat(ctx, id, allParticipants)
	if err != nil {
		return chat.Chat{}, err
	}
	found, account, err := c.chatOf(ctx, wire)
	if err != nil {
		return chat.Chat{}, err
	}
	found.Limits = limitsOf(wire.Capabilities, found.Network, account.Bridge.Provider)
	return found, nil
}

func (c *Client) chatOf(ctx context.Context, wire wireChat) (chat.Chat, wireAccount, error) {
	account, err := c.account(ctx, wire.AccountID)
	if err != nil {
		return chat.Chat{}, account, err
	}
	found := chat.Chat{
		ID: wire.ID, Title: wire.Title, AccountID: wire.AccountID,
		Network: networkName(cmp.Or(account.Bridge.Type, wire.Network, account.Network)),
		IsGroup: wire.Type == "group", Participants: wire.Participants.people(),
		Unread: wire.UnreadCount, MarkedUnread: wire.IsMarkedUnread,
		Archived: wire.IsArchived, Muted: wire.IsMuted, ReadOnly: wire.IsReadOnly,
		LastActivity: wire.LastActivity.Time,
	}
	if wire.LocalChatID != "" {
		found.Aliases = []string{wire.LocalChatID}
	}
	if found.Members, err = c.members(ctx, wire); err == nil {
		found.MergedInto, err = c.mergedInto(ctx, wire.MergedInto)
	}
	return found, account, err
}

// members puts first the member that the user chose, else the one most recently active.
func (c *Client) members(ctx context.Context, merged wireChat) ([]string, error) {
	ids := merged.Merge.ChatIDs
	preferred := slices.Index(ids, merged.Merge.DefaultChatID)
	if preferred < 0 {
		var latest time.Time
		for i, id := range ids {
			member, err := c.fetchChat(ctx, id, noParticipants)
			if err != nil && chat.CodeOf(err) != chat.NotFound {
				return nil, err
			}
			if member.LastActivity.After(latest) && !member.IsReadOnly {
				preferred, latest = i, member.LastActivity.Time
			}
		}
	}
	if preferred <= 0 {
		return ids, nil
	}
	return slices.Concat(ids[preferred:preferred+1], ids[:preferred], ids[preferred+1:]), nil
}

// mergedInto adds the merged chat's local ID to its full one, since rights may name either.
func (c *Client) mergedInto(ctx context.Context, id string) ([]string, error) {
	if id == "" {
		return nil, nil
	}
	local, known := c.localIDs.Load(id)
	if !known {
		merged, err := c.fetchChat(ctx, id, noParticipants)
		if err != nil {
			if chat.CodeOf(err) == chat.NotFound {
				return []string{id}, nil
			}
			return nil, err
		}
		local = merged.LocalChatID
		c.localIDs.Store(id, local)
	}
	if local == "" {
		return []string{id}, nil
	}
	return []string{id, local.(string)}, nil
}

// Chats implements chat.Directory.
func (c *Client) Chats(ctx context.Context, query chat.ListQuery) (chat.Page[chat.Chat], error) {
	path, filter := "/v1/chats", chatFilter(query)
	if len(filter) > 0 {
		path += "/search"
	}
	const largestPage = 200
	filter.Set("limit", pageSize(query.Limit, largestPage))
	rows, next, err := fetchPage[wireChat](ctx, c, path, filter, query.Cursor)
	if err != nil {
		return chat.Page[chat.Chat]{}, err
	}
	page := chat.Page[chat.Chat]{Next: next}
	for _, wire := range rows {
		// Beeper's search is loose: it also matches the network's name, and chats already read.
		if !holdsAllWords(wire.Title, query.Title) || query.UnreadOnly && wire.UnreadCount == 0 && !wire.IsMarkedUnread {
			continue
		}
		found, _, err := c.chatOf(ctx, wire)
		if err != nil {
			return chat.Page[chat.Chat]{}, err
		}
		page.Items = append(page.Items, found)
	}
	return page, nil
}

func chatFilter(query chat.ListQuery) url.Values {
	filter := url.Values{}
	if title := strings.TrimSpace(query.Title); title != "" {
		filter.Set("query", title)
		filter.Set("scope", "titles")
	}
	if query.GroupsOnly {
		filter.Set("type", "group")
	} else if query.DirectOnly {
		filter.Set("type", "single")
	}
	if query.UnreadOnly {
		filter.Set("unreadOnly", "true")
	}
	return filter
}

func pageSize(wish, largest int) string {
	if wish <= 0 {
		wish = largest
	}
	return strconv.Itoa(min(wish, largest))
}

type startedChat struct {
	ID     string `json:"id"`
	ChatID string `json:"chatID"`
}

func (s *startedChat) plausible() bool { return s.ID != "" || s.ChatID != "" }

// StartChat implements chat.Directory.
func (c *Client) StartChat(ctx context.Context, accountID string, with chat.Person) (chat.Chat, error) {
	if cmp.Or(with.ID, with.Phone, with.Username, with.Email) == "" {
		return chat.Chat{}, chat.Errorf(chat.Validation, "give a user ID, a phone number, a username or an email address")
	}
	request := struct {
		AccountID string   `json:"accountID"`
		User      wireUser `json:"user"`
		// AllowInvite stays false: an invitation is a message.
		AllowInvite bool `json:"allowInvite"`
	}{AccountID: accountID, User: wireUser{ID: with.ID, PhoneNumber: with.Phone, Username: with.Username, Email: with.Email}}
	var started startedChat
	if err := c.call(ctx, c.quick, http.MethodPost, "/v1/chats/start", request, &started); err != nil {
		return chat.Chat{}, err
	}
	return c.Chat(ctx, cmp.Or(started.ID, started.ChatID))
}
