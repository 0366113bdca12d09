// Package chat holds chats, messages and errors, and the small interfaces that a backend implements.
//
// Every value survives a JSON round trip, since a backend may live in another process.
// Text written by other people is kept as received; whoever shows it passes it through package plain.
package chat

import (
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/transcode"
)

// Chat is one conversation.
type Chat struct {
	// ID is the full, stable ID.
	ID string
	// Aliases are its other IDs: a local ID, or the phone and LID forms of one person.
	Aliases []string
	// MergedInto holds the IDs of the merged chat that this one belongs to, if any.
	MergedInto []string
	// Members are set on a merged chat, which holds no messages itself. The preferred one is first.
	Members []string

	Title     string
	AccountID string
	// Network is a lower-case name such as "whatsapp".
	Network string
	IsGroup bool
	// Participants is complete in Directory.Chat, and may be partial in lists.
	Participants []Person

	Unread       int
	MarkedUnread bool
	Archived     bool
	Muted        bool
	// ReadOnly is true where the user cannot write, as in a group they have left.
	ReadOnly     bool
	LastActivity time.Time

	// Limits is filled by Directory.Chat only.
	Limits transcode.Limits
}

// IDs returns every ID that names this very chat.
func (c Chat) IDs() []string { return append([]string{c.ID}, c.Aliases...) }

// Person is a contact, a participant or a sender.
type Person struct {
	ID       string
	Aliases  []string
	Name     string
	Phone    string
	Username string
	Email    string
	IsSelf   bool
	IsAdmin  bool
}

// Is reports whether typed is exactly this person's ID, name, number, username or email address.
func (p Person) Is(typed string) bool {
	if number, ok := PhoneNumber(typed); ok {
		own, _ := PhoneNumber(p.Phone)
		return own == number
	}
	return slices.Contains(p.Aliases, typed) || slices.ContainsFunc([]string{p.ID, p.Name, p.Username, "@" + p.Username, p.Email}, func(own string) bool {
		return own != "" && plain.Equal(own, typed)
	})
}

// Account is the user's login on one network.
type Account struct {
	ID      string
	Network string
	Self    Person
	Status  string
}

// ListQuery selects chats, latest activity first. Zero fields select everything.
type ListQuery struct {
	// Title matches chats whose title holds every word.
	Title      string
	GroupsOnly bool
	DirectOnly bool
	// UnreadOnly selects chats with unread messages or marked unread, without visiting the others.
	UnreadOnly bool
	// ToChoose asks, while no chat is allowed, for the IDs and titles of them all.
	ToChoose bool
	Cursor   string
	Limit    int
}

// Page is part of a list. It may be short, even empty, while more follows.
type Page[T any] struct {
	Items []T
	// Next is the cursor of the following page, and empty at the end.
	Next string
	// Withheld counts the items that the caller's rights hid.
	Withheld int
}

// Connection is the state of the link to the chat service.
type Connection string

// The connection states.
const (
	Connecting   Connection = "connecting"
	Open         Connection = "open"
	Disconnected Connection = "logged_out"
	GaveUp       Connection = "gave_up"
)

// Status describes a backend for people.
type Status struct {
	Connection Connection
	// Reason explains any state but Open.
	Reason string
	// Facts are short lines such as the service's version or where the session is kept.
	Facts []Fact
}

// Fact is one labelled line of a Status.
type Fact struct{ Name, Value string }
