package beepertest

import (
	"crypto/rand"
	"os"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/chat/chattest"
)

// Harness puts the server behind a backend for the contract suite. Its groups have IDs that must be escaped.
func (s *Server) Harness(backend chat.Backend) chattest.Harness {
	return chattest.Harness{
		Backend: backend,
		DirectChat: func(name, phone string) string {
			person := User{ID: "@" + phone + ":beeper.local", Name: name, Phone: phone}
			s.AddContact(WhatsAppAccount, person)
			return s.AddChat(Chat{Title: name, Participants: []User{person}, LowPriority: true}).ID
		},
		Group: func(title string) string {
			return s.AddChat(Chat{
				ID: "!a#b/c?" + rand.Text() + ":beeper.local", Title: title, Group: true,
				Participants: []User{Bob}, Capabilities: WhatsAppCapabilities(),
			}).ID
		},
		Deliver: func(chatID string, incoming chattest.Incoming) string {
			message := Message{Text: incoming.Text, Time: incoming.Time}
			if file := incoming.File; file != nil {
				message.Attachments = []Attachment{{FileName: file.Name, MIME: file.MIME, Data: file.Data}}
			}
			return s.AddMessage(chatID, message).ID
		},
		Received: func(chatID string) (all []chattest.Received) {
			for _, sent := range s.Received(chatID) {
				received := chattest.Received{Text: sent.Text, ReplyTo: sent.ReplyTo}
				if sent.Path != "" {
					data, _ := os.ReadFile(sent.Path) // the suite compares it with what was sent
					received.File = &chattest.File{Name: sent.FileName, MIME: sent.MIME, Data: data}
				}
				all = append(all, received)
			}
			return all
		},
	}
}
