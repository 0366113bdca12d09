package watest

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"slices"
	"time"

	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/proto/waWeb"
	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// Conversation puts messages, given oldest first, in the form that history sync uses.
func (s *Server) Conversation(chatID string, messages ...Incoming) *waHistorySync.Conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	conversation := &waHistorySync.Conversation{ID: &chatID}
	for _, in := range slices.Backward(messages) {
		envelope := mirror.Message{
			Chat: chatID, Sender: in.From.LID.String(), ID: cmp.Or(in.ID, s.nextID()), Own: in.From == s.Self, Time: cmp.Or(in.Time, time.Now()),
		}
		conversation.Messages = append(conversation.Messages, old(envelope, in.message()))
	}
	return conversation
}

func old(envelope mirror.Message, message *waE2E.Message) *waHistorySync.HistorySyncMsg {
	return &waHistorySync.HistorySyncMsg{Message: &waWeb.WebMessageInfo{
		Key:              &waCommon.MessageKey{RemoteJID: &envelope.Chat, FromMe: &envelope.Own, ID: &envelope.ID},
		MessageTimestamp: new(uint64(envelope.Time.Unix())),
		Participant:      &envelope.Sender,
		Message:          message,
	}}
}

// Chunk is a piece of recent history, after which the sync is this many percent done.
func Chunk(percent uint32, conversations ...*waHistorySync.Conversation) *waHistorySync.HistorySync {
	return &waHistorySync.HistorySync{SyncType: waHistorySync.HistorySync_RECENT.Enum(), Progress: &percent, Conversations: conversations}
}

// PostHistory uploads a chunk and announces it. It returns the announcement's ID.
func (s *Server) PostHistory(chunk *waHistorySync.HistorySync) string {
	var packed bytes.Buffer
	writer := sure(zlib.NewWriterLevel(&packed, zlib.BestSpeed))
	sure(writer.Write(marshal(chunk)))
	sure(0, writer.Close())
	return locked(s, func() string {
		notice := seal(s, &waE2E.HistorySyncNotification{}, packed.Bytes())
		return s.fromPhone(waE2E.ProtocolMessage_HISTORY_SYNC_NOTIFICATION, &waE2E.ProtocolMessage{HistorySyncNotification: notice})
	})
}

// SyncHistory is PostHistory, and waits until the client has imported the chunk.
func (s *Server) SyncHistory(chunk *waHistorySync.HistorySync) {
	s.t.Helper()
	id := s.PostHistory(chunk)
	Until(s.t, "the client has imported the history", func() bool { return s.Imported(id) })
}

// Imported reports whether the client has told the phone that it has a chunk.
func (s *Server) Imported(id string) bool {
	return slices.ContainsFunc(s.Stanzas("receipt"), func(receipt node) bool {
		return receipt.Attrs["id"] == id && receipt.Attrs["type"] == string(types.ReceiptTypeHistorySync)
	})
}
