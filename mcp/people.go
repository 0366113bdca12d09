package mcp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/outbox"
)

func (s *Server) peopleTools() []tool {
	return []tool{
		define(about{
			name: "search_contacts", effect: reads,
			description: "Find people by name, or exactly by phone number, email or @username.",
		}, s.searchContacts),
		define(about{
			name: "start_chat", effect: changesChat,
			description: "Get the chatID of the direct chat with one person, starting it if there is none. Give one of userID, phoneNumber, username, email.",
		}, s.startChat),
		define(about{
			name: "delete_message", effect: destroys, idempotent: true,
			description: "Delete one of the user's own messages, by messageID or pendingMessageID.",
		}, s.deleteMessage),
	}
}

type accountInput struct {
	AccountID string `json:"accountID,omitempty" jsonschema:"Or a network's name; omit when one account fits"`
}

type searchContactsInput struct {
	accountInput
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty" range:"1,100"`
}

type contactView struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	PhoneNumber string `json:"phoneNumber,omitempty"`
	Username    string `json:"username,omitempty"`
	Email       string `json:"email,omitempty"`
}

type contactsResult struct {
	AccountID string        `json:"accountID,omitempty"`
	Network   string        `json:"network,omitempty"`
	Contacts  []contactView `json:"contacts"`
	// More counts the matches that are left out.
	More int `json:"more,omitempty"`
}

func (s *Server) searchContacts(ctx context.Context, _ *call, in searchContactsInput) (contactsResult, error) {
	query := strings.TrimSpace(in.Query)
	if number, ok := chat.PhoneNumber(query); ok {
		query = number
	} else if query == "" {
		return contactsResult{}, chat.Errorf(chat.Validation, "query is empty; give a name, a number, an email address or an @username")
	}
	match, err := lookup.Contacts(ctx, s.Chats, in.AccountID, query)
	shown := fitting(listRoom, upTo(cmp.Or(in.Limit, 20), match.People), func(p chat.Person) contactView {
		return contactView{oneLine(p.ID), oneLine(p.Name), oneLine(p.Phone), oneLine(p.Username), oneLine(p.Email)}
	})
	return contactsResult{match.Account.ID, match.Account.Network, shown, len(match.People) - len(shown)}, err
}

type startChatInput struct {
	accountInput
	UserID      string `json:"userID,omitempty"`
	PhoneNumber string `json:"phoneNumber,omitempty" jsonschema:"With + and its country code"`
	Username    string `json:"username,omitempty"`
	Email       string `json:"email,omitempty"`
	MessageText string `json:"messageText,omitempty" jsonschema:"Sent to the chat, new or not"`
}

func (in startChatInput) person() (person chat.Person, err error) {
	person = chat.Person{
		ID: strings.TrimSpace(in.UserID), Phone: strings.TrimSpace(in.PhoneNumber),
		Username: strings.TrimPrefix(strings.TrimSpace(in.Username), "@"), Email: strings.TrimSpace(in.Email),
	}
	if given := slices.DeleteFunc([]string{person.ID, person.Phone, person.Username, person.Email}, func(s string) bool { return s == "" }); len(given) != 1 {
		return person, chat.Errorf(chat.Validation, "give exactly one of userID, phoneNumber, username and email")
	}
	if person.Phone != "" {
		person.Phone, err = lookup.Phone(person.Phone)
	}
	return person, err
}

type startChatResult struct {
	ChatID  string `json:"chatID"`
	Network string `json:"network,omitempty"`
	// MessageSent is left out while it is not known; Message then says why.
	MessageSent *bool     `json:"messageSent,omitempty"`
	Message     jobResult `json:"message,omitzero"`
}

func (s *Server) startChat(ctx context.Context, c *call, in startChatInput) (startChatResult, error) {
	direct, err := s.directChat(ctx, in)
	result := startChatResult{ChatID: direct.ID, Network: direct.Network, MessageSent: new(false)}
	if err != nil || in.MessageText == "" {
		return result, err
	}
	job, err := s.Outbox.DraftText(ctx, direct.ID, in.MessageText, "", false)
	if err == nil {
		if result.Message, err = s.runJob(ctx, c, job); err != nil && result.Message.Status != outbox.Failed {
			return result, chat.Errorf(chat.CodeOf(err), "the chatID is %s; ask get_job whether messageText was sent: %w", direct.ID, err)
		}
	}
	if err != nil {
		return result, chat.Errorf(chat.CodeOf(err), "the chatID is %s, but messageText was not sent: %w", direct.ID, err)
	}
	if result.MessageSent = nil; result.Message.Status == outbox.Sent || result.Message.Status == outbox.Queued {
		result.MessageSent = new(true)
	}
	return result, nil
}

func (s *Server) directChat(ctx context.Context, in startChatInput) (chat.Chat, error) {
	person, err := in.person()
	if err != nil {
		return chat.Chat{}, err
	}
	account, err := lookup.Account(ctx, s.Chats, in.AccountID, person)
	switch {
	case err == nil:
		return s.Chats.StartChat(ctx, account.ID, person)
	case in.AccountID == "" && person.Phone != "":
		return lookup.Number(ctx, s.Chats, person.Phone) // a chat that exists settles which account is meant
	}
	return chat.Chat{}, err
}

type deleteMessageInput struct {
	ChatID           string `json:"chatID"`
	MessageID        string `json:"messageID,omitempty"`
	PendingMessageID string `json:"pendingMessageID,omitempty"`
	ForEveryone      *bool  `json:"forEveryone,omitempty" jsonschema:"Default true"`
}

type deleteMessageResult struct {
	Deleted     bool `json:"deleted"`
	ForEveryone bool `json:"forEveryone"`
}

func (s *Server) deleteMessage(ctx context.Context, _ *call, in deleteMessageInput) (deleteMessageResult, error) {
	result := deleteMessageResult{Deleted: true, ForEveryone: in.ForEveryone == nil || *in.ForEveryone}
	id := cmp.Or(in.MessageID, in.PendingMessageID)
	if id == "" {
		return result, chat.Errorf(chat.Validation, "give messageID or pendingMessageID")
	}
	return result, s.Chats.Delete(ctx, in.ChatID, id, result.ForEveryone)
}
