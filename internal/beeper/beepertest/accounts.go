package beepertest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

type accountView struct {
	AccountID string `json:"accountID"`
	Network   string `json:"network"`
	User      User   `json:"user"`
	Bridge    fields `json:"bridge,omitempty"`
	Status    string `json:"status,omitempty"`
}

func (s *Server) listAccounts(*call) reply {
	views := []accountView{}
	if s.quirks.NotReady {
		return ok(views)
	}
	for _, account := range s.accounts {
		view := accountView{AccountID: account.ID, Network: account.Label, User: Self}
		if !s.quirks.Old {
			view.Bridge = fields{"id": account.ID, "type": account.Bridge, "provider": account.Provider}
			view.Status = "connected"
		}
		views = append(views, view)
	}
	return ok(views)
}

// AddContact makes a person known on an account, so that they can be found and a chat started.
func (s *Server) AddContact(accountID string, user User) {
	s.locked(func() {
		account := s.account(accountID)
		account.Contacts = append(slices.Clip(account.Contacts), user)
	})
}

func (u User) hasHandle(handle string) bool {
	return handle != "" && (slices.Contains([]string{u.ID, u.Phone, u.Email, u.Username}, handle) || u.Username != "" && handle == "@"+u.Username)
}

func (s *Server) searchContacts(c *call) reply {
	query := c.query.Get("query")
	c.require(query != "", "query is required")
	if refused, bad := c.invalid(); bad {
		return refused
	}
	account := s.account(c.PathValue("account"))
	if account == nil {
		return notFound("Account")
	}
	found := []User{}
	for _, user := range account.Contacts {
		if user.hasHandle(query) || holds(user.Name, query) {
			found = append(found, user)
		}
	}
	return ok(map[string][]User{"items": found})
}

func holds(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

func (s *Server) startChat(c *call) reply {
	var request struct {
		AccountID   string `json:"accountID"`
		User        User   `json:"user"`
		MessageText string `json:"messageText"`
	}
	c.decode(&request)
	handle := cmp.Or(request.User.ID, request.User.Phone, request.User.Email, request.User.Username)
	c.require(request.AccountID != "" && handle != "", "accountID and an identifier are required")
	if refused, bad := c.invalid(); bad {
		return refused
	}
	account := s.account(request.AccountID)
	if account == nil {
		return notFound("Account")
	}
	known := slices.IndexFunc(account.Contacts, func(user User) bool { return user.hasHandle(handle) })
	if known < 0 {
		return refusal(http.StatusNotFound, "USER_NOT_FOUND", "User not found")
	}
	user := account.Contacts[known]
	for _, chat := range s.chats {
		if chat.AccountID == account.ID && !chat.Group && len(chat.Participants) == 1 && chat.Participants[0].ID == user.ID {
			return ok(s.chatView(chat, 100)) // and the text is dropped
		}
	}
	chat := s.addChat(Chat{AccountID: account.ID, Title: user.Name, Participants: []User{user}, LastActivity: s.now()})
	if request.MessageText != "" {
		s.deliver(chat, Received{Source: request.MessageText}, nil)
	}
	return ok(s.chatView(chat, 100))
}
