// Package chattest is the contract that every chat.Backend keeps, as one suite of tests.
package chattest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// Harness is a connected backend and the far side of its service. Each test gets a fresh one,
// which may hold other chats too. Its functions fail the test themselves.
type Harness struct {
	Backend chat.Backend
	// DirectChat makes a contact with this name and E.164 number, and returns the full ID of
	// the chat with them. The backend need not list a chat before its first message.
	DirectChat func(name, phone string) string
	// Group makes a group of the user and at least one other person, and returns its full ID.
	Group func(title string) string
	// Deliver makes another person write to a chat, and returns the message's ID.
	// The backend may learn of it later.
	Deliver func(chatID string, message Incoming) string
	// Received lists what the user has sent to a chat, oldest first.
	Received func(chatID string) []Received
}

// Incoming is a message from another person.
type Incoming struct {
	// Text is the caption where there is a File.
	Text string
	// Time is a whole second in the last few hours.
	Time time.Time
	File *File
}

// File is a document.
type File struct {
	Name, MIME string
	Data       []byte
}

// Received is a message as its recipient has it.
type Received struct {
	Text string
	// ReplyTo is the ID of the message that it answers.
	ReplyTo string
	File    *File
}

// Run checks a backend against the contract.
func Run(t *testing.T, newHarness func(t *testing.T) Harness) {
	t.Helper()
	for _, promise := range slices.Concat(directoryPromises, historyPromises, sendPromises, organizePromises) {
		t.Run(promise.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			promise.check(&scene{T: t, Harness: newHarness(t), ctx: ctx, clock: time.Now().Add(-time.Hour).Truncate(time.Second)})
		})
	}
}

type promise struct {
	name  string
	check func(*scene)
}

type scene struct {
	*testing.T
	Harness
	ctx   context.Context
	clock time.Time
}

const zoePhone = "+14155550177"

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(chat.Describe(err))
	}
}

func (s *scene) wantCode(err error, code chat.Code) {
	s.Helper()
	if err == nil || chat.CodeOf(err) != code {
		s.Fatalf("got the error %v, want one with the code %s", err, code)
	}
}

func (s *scene) eventually(what string, holds func() bool) {
	s.Helper()
	for !holds() {
		select {
		case <-s.ctx.Done():
			s.Fatalf("it never came true that %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// hear delivers a message one second after the last, and returns it once the backend has it.
func (s *scene) hear(chatID, text string, file *File) (message chat.Message) {
	s.Helper()
	s.clock = s.clock.Add(time.Second)
	id := s.Deliver(chatID, Incoming{Text: text, Time: s.clock, File: file})
	s.eventually("the backend has the message", func() bool {
		var err error
		message, err = s.Backend.Message(s.ctx, chatID, id)
		return err == nil
	})
	return message
}

// direct and group return a chat that has one unread message.
func (s *scene) direct() string {
	id := s.DirectChat("Zoe Quill", zoePhone)
	s.hear(id, "hello", nil)
	return id
}

func (s *scene) group() string {
	id := s.Group("Rowing Club")
	s.hear(id, "welcome", nil)
	return id
}

func (s *scene) chat(id string) chat.Chat {
	s.Helper()
	found, err := s.Backend.Chat(s.ctx, id)
	s.must(err)
	return found
}

// send returns the receipt of a confirmed send.
func (s *scene) send(message chat.Outgoing) chat.Receipt {
	s.Helper()
	message.ID = chat.NewSendID()
	receipt, err := s.Backend.Send(s.ctx, message)
	s.must(err)
	s.eventually("the send is settled", func() bool {
		receipt, err = s.Backend.Confirm(s.ctx, receipt)
		s.must(err)
		return receipt.Outcome != chat.Queued
	})
	if receipt.Outcome != chat.Sent || receipt.MessageID == "" || receipt.ChatID != message.ChatID {
		s.Fatalf("the send ended as %+v", receipt)
	}
	return receipt
}

// collect walks every page of a list, and takes one string from each item.
func collect[T any](s *scene, fetch func(cursor string) (chat.Page[T], error), take func(T) string) []string {
	s.Helper()
	var taken []string
	for item, err := range chat.All(fetch) {
		s.must(err)
		taken = append(taken, take(item))
	}
	return taken
}

func (s *scene) wantList(what string, got []string, want ...string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}
