package beepertest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// User is a person on a network.
type User struct {
	ID       string `json:"id"`
	Name     string `json:"fullName,omitempty"`
	Phone    string `json:"phoneNumber,omitempty"`
	Username string `json:"username,omitempty"`
	Email    string `json:"email,omitempty"`
	IsSelf   bool   `json:"isSelf,omitempty"`
	IsAdmin  bool   `json:"isAdmin,omitempty"`
}

// Account is a login on one network.
type Account struct {
	ID string
	// Bridge is a type such as "whatsapp", and Label its name for people.
	Bridge, Label string
	// Provider defaults to "local".
	Provider string
	Contacts []User
}

// Chat is a conversation.
type Chat struct {
	// ID and LocalID are made up when empty.
	ID, LocalID string
	// AccountID defaults to WhatsAppAccount. Label defaults to the account's.
	AccountID, Label string
	Title            string
	Group            bool
	// Participants leaves out the user, who is in every chat.
	Participants []User
	// Capabilities is nil for a chat that publishes none.
	Capabilities *Capabilities
	// Members makes this a merged chat of chats that were added before it.
	Members       []string
	DefaultMember string

	// Unread rises with each incoming message, and LastActivity with any.
	Unread       int
	LastActivity time.Time

	MarkedUnread, Archived, Muted, LowPriority, ReadOnly bool
	// Left is set once the user has left, and Reminder while one is set.
	Left     bool
	Reminder time.Time
	// Silent chats raise no events.
	Silent bool
	// Confirmation, unless zero, replaces that of the Quirks.
	Confirmation Confirmation
}

// Capabilities is what a chat publishes. Levels run from -2 (rejected) to 2 (full).
type Capabilities struct {
	// Attachments is keyed by "m.video", "m.image", "m.audio", "m.file", VoiceKey or GIFKey.
	Attachments map[string]Rule `json:"attachments,omitempty"`
	Delete      int             `json:"delete,omitempty"`
	DeleteForMe bool            `json:"deleteForMe,omitempty"`
	// ParticipantActions holds the level of "leave".
	ParticipantActions map[string]int `json:"participantActions,omitempty"`
}

// The keys of Capabilities.Attachments that are hard to remember.
const (
	VoiceKey = "org.matrix.msc3245.voice"
	GIFKey   = "fi.mau.gif"
)

// Rule is what a chat accepts of one kind of attachment. A zero bound is no bound.
type Rule struct {
	MIMETypes        map[string]int `json:"mimeTypes"`
	Caption          int            `json:"caption,omitempty"`
	MaxCaptionLength int            `json:"maxCaptionLength,omitempty"`
	MaxSize          int64          `json:"maxSize,omitempty"`
	MaxWidth         int            `json:"maxWidth,omitempty"`
	MaxHeight        int            `json:"maxHeight,omitempty"`
	// MaxDuration is in seconds.
	MaxDuration int `json:"maxDuration,omitempty"`
}

type chatState struct {
	Chat
	mergedInto *chatState
	wasRead    bool
	timeline   timeline
	received   []Received
}

// AddAccount adds an account.
func (s *Server) AddAccount(account Account) {
	account.Provider = cmp.Or(account.Provider, "local")
	s.locked(func() { s.accounts = append(s.accounts, &account) })
}

func (s *Server) account(id string) *Account {
	if i := slices.IndexFunc(s.accounts, func(account *Account) bool { return account.ID == id }); i >= 0 {
		return s.accounts[i]
	}
	return nil
}

// AddChat adds a chat, and returns it with its defaults filled in.
func (s *Server) AddChat(chat Chat) Chat {
	s.locked(func() { chat = s.addChat(chat).Chat })
	return chat
}

func (s *Server) addChat(chat Chat) *chatState {
	number := s.next()
	chat.ID = cmp.Or(chat.ID, fmt.Sprintf("!room%d:beeper.local", number))
	chat.LocalID = cmp.Or(chat.LocalID, strconv.Itoa(number))
	chat.AccountID = cmp.Or(chat.AccountID, WhatsAppAccount)
	if account := s.account(chat.AccountID); account != nil {
		chat.Label = cmp.Or(chat.Label, account.Label)
	}
	state := &chatState{Chat: chat}
	for _, id := range chat.Members {
		s.mustChat(id).mergedInto = state
	}
	s.chats = append(s.chats, state)
	s.chatsByID[chat.ID], s.chatsByID[chat.LocalID] = state, state
	return state
}

// Chat returns a chat as it is now, by its full or local ID.
func (s *Server) Chat(id string) (chat Chat) {
	s.locked(func() { chat = s.mustChat(id).Chat })
	return chat
}

// UpdateChat changes anything about a chat but its IDs and members.
func (s *Server) UpdateChat(id string, change func(*Chat)) {
	s.locked(func() { change(&s.mustChat(id).Chat) })
}

func (s *Server) mustChat(id string) *chatState {
	chat := s.chatsByID[id]
	if chat == nil {
		panic("beepertest: no chat has the ID " + id)
	}
	return chat
}
