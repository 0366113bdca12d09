package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// A call is a POST to a method's name. Its body is one line of JSON, the arguments, and for an upload
// the content. The answer is lines of JSON, any steps and then the result, and for a download the content.

// Backend is what a daemon serves, and what a [Client] is.
type Backend interface {
	chat.Backend
	// Link pairs this computer with a phone, and returns once connected.
	Link(ctx context.Context, options LinkOptions, report func(LinkStep)) error
	// Unlink logs out and removes the session. The message store stays.
	Unlink(ctx context.Context) error
	// HistoryPercent is how much of the history that follows a link has arrived.
	HistoryPercent(ctx context.Context) (int, error)
}

// LinkOptions choose how to link.
type LinkOptions struct {
	// Phone is the account's number. When set, the user types a pairing code in place of scanning.
	Phone string
	// Force replaces the present link.
	Force bool
}

// LinkStep is a code for the phone, which replaces the one before it. It is for the user's eyes alone.
type LinkStep struct{ QRCode, PairingCode string }

// ErrReopening is a backend's answer to a call that it left undone because the daemon is about to
// open it anew. The client then makes the call again.
var ErrReopening = chat.Errorf(chat.Unavailable, "the WhatsApp daemon is restarting; try again")

// none stands for no arguments, no steps or no result.
type none struct{}

// method ties a name to its types, so that the two ends cannot disagree.
type method[In, Step, Out any] string

const (
	chatMethod      method[string, none, chat.Chat]                          = "chat"
	chatsMethod     method[chat.ListQuery, none, chat.Page[chat.Chat]]       = "chats"
	accountsMethod  method[none, none, []chat.Account]                       = "accounts"
	contactsMethod  method[contactQuery, none, []chat.Person]                = "contacts"
	startChatMethod method[newChat, none, chat.Chat]                         = "start-chat"
	messageMethod   method[messageName, none, chat.Message]                  = "message"
	messagesMethod  method[chat.HistoryQuery, none, chat.Page[chat.Message]] = "messages"
	searchMethod    method[chat.SearchQuery, none, chat.Page[chat.Message]]  = "search"
	uploadMethod    method[chat.File, int64, chat.Upload]                    = "upload"
	sendMethod      method[chat.Outgoing, none, chat.Receipt]                = "send"
	confirmMethod   method[chat.Receipt, none, chat.Receipt]                 = "confirm"
	downloadMethod  method[chat.Source, none, int64]                         = "download"
	deleteMethod    method[deletion, none, none]                             = "delete"
	markReadMethod  method[string, none, bool]                               = "mark-read"
	archiveMethod   method[setting, none, none]                              = "archive"
	muteMethod      method[setting, none, none]                              = "mute"
	leaveMethod     method[string, none, none]                               = "leave"
	subscribeMethod method[[]string, chat.Event, none]                       = "subscribe"
	statusMethod    method[none, none, chat.Status]                          = "status"
	linkMethod      method[LinkOptions, LinkStep, none]                      = "link"
	unlinkMethod    method[none, none, none]                                 = "unlink"
	historyMethod   method[none, none, int]                                  = "history-percent"
	pingMethod      method[none, none, none]                                 = "ping"
	stopMethod      method[none, none, none]                                 = "stop"
)

// repeatable is true of the calls that change nothing and come in their hundreds.
func (m method[In, Step, Out]) repeatable() bool {
	switch string(m) {
	case string(chatMethod), string(chatsMethod), string(messageMethod), string(messagesMethod), string(searchMethod):
		return true
	}
	return false
}

type (
	contactQuery struct{ AccountID, Query string }
	messageName  struct{ ChatID, MessageID string }
	newChat      struct {
		AccountID string
		With      chat.Person
	}
	deletion struct {
		ChatID, MessageID string
		ForEveryone       bool
	}
	setting struct {
		ChatID string
		On     bool
		Until  time.Time
	}
)

// frame is a line of an answer. The one without a Step is the last; it may hold both a result and a failure.
type frame[Step, Out any] struct {
	Step    *Step    `json:",omitempty"`
	Result  Out      `json:",omitzero"`
	Failure *failure `json:",omitempty"`
}

// failure is an error on its way between processes.
type failure struct {
	Code                     chat.Code
	Text                     string
	RetryAfter               time.Duration
	UploadExpired, Reopening bool
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Code: chat.CodeOf(err), Text: err.Error(), UploadExpired: errors.Is(err, chat.ErrUploadExpired), Reopening: errors.Is(err, ErrReopening)}
	if coded, ok := errors.AsType[*chat.Error](err); ok {
		f.RetryAfter = coded.RetryAfter
	}
	return f
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool {
	return f.UploadExpired && target == chat.ErrUploadExpired || f.Reopening && target == ErrReopening
}

func (f *failure) err() error {
	if f == nil {
		return nil
	}
	return &chat.Error{Code: f.Code, Err: f, RetryAfter: f.RetryAfter}
}

func readLine[T any](from *bufio.Reader) (value T, err error) {
	line, err := from.ReadBytes('\n')
	if err != nil {
		return value, err
	}
	return value, json.Unmarshal(line, &value)
}
