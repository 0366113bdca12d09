package beeper_test

import (
	"os"
	"testing"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat/chattest"
)

func TestBeeperKeepsTheBackendContract(t *testing.T) {
	for name, quirks := range map[string]beepertest.Quirks{
		"on a good day": {},
		"with repeats": {
			RepeatPages: true, RepeatEvents: true, LooseUnread: true, RefuseChunked: true, GarbleNames: true,
			RequireMediaKey: true, Confirmation: beepertest.PendingFirst,
		},
		"with gaps": {EmptyPages: true, OmitEntries: true, Confirmation: beepertest.NotFoundFirst},
	} {
		t.Run(name, func(t *testing.T) {
			chattest.Run(t, func(t *testing.T) chattest.Harness {
				t.Helper()
				return harness(t, quirks)
			})
		})
	}
}

func harness(t *testing.T, quirks beepertest.Quirks) chattest.Harness {
	t.Helper()
	server, client := start(t, quirks)
	return chattest.Harness{
		Backend: client,
		DirectChat: func(name, phone string) string {
			person := beepertest.User{ID: "@" + phone + ":beeper.local", Name: name, Phone: phone}
			server.AddContact(beepertest.WhatsAppAccount, person)
			return server.AddChat(beepertest.Chat{Title: name, Participants: []beepertest.User{person}, LowPriority: true}).ID
		},
		Group: func(title string) string {
			return server.AddChat(beepertest.Chat{
				ID: "!a#b/c?d:beeper.local", Title: title, Group: true,
				Participants: []beepertest.User{beepertest.Bob}, Capabilities: beepertest.WhatsAppCapabilities(),
			}).ID
		},
		Deliver: func(chatID string, incoming chattest.Incoming) string {
			message := beepertest.Message{Text: incoming.Text, Time: incoming.Time}
			if file := incoming.File; file != nil {
				message.Attachments = []beepertest.Attachment{{FileName: file.Name, MIME: file.MIME, Data: file.Data}}
			}
			return server.AddMessage(chatID, message).ID
		},
		Received: func(chatID string) (all []chattest.Received) {
			for _, sent := range server.Received(chatID) {
				received := chattest.Received{Text: sent.Text, ReplyTo: sent.ReplyTo}
				if sent.Path != "" {
					data, err := os.ReadFile(sent.Path)
					must(t, err)
					received.File = &chattest.File{Name: sent.FileName, MIME: sent.MIME, Data: data}
				}
				all = append(all, received)
			}
			return all
		},
	}
}
