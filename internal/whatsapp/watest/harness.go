package watest

import (
	"strconv"
	"strings"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/chat/chattest"
)

// Harness puts the server behind a backend for the contract suite. The backend may be in another process.
func (s *Server) Harness(backend chat.Backend) chattest.Harness {
	return chattest.Harness{
		Backend:    backend,
		DirectChat: func(name, phone string) string { return s.AddContact(name, strings.TrimPrefix(phone, "+")).ID() },
		Group: func(title string) string {
			phone := locked(s, func() string { return strconv.Itoa(12125550100 + len(s.people)) })
			return s.AddGroup(title, s.AddPerson("Member", phone)).ID()
		},
		Deliver:  s.deliverTo,
		Received: s.receivedBy,
	}
}

func (s *Server) deliverTo(chatID string, message chattest.Incoming) string {
	in, jid := Incoming{Text: message.Text, Time: message.Time}, sure(types.ParseJID(chatID))
	s.do(func() {
		if in.From, in.Group = s.person(jid), s.group(jid); in.Group != nil {
			in.From = in.Group.members[0]
		}
	})
	if file := message.File; file != nil {
		in.Message = s.Attach(File{Name: file.Name, MIME: file.MIME, Caption: message.Text, Content: file.Data})
	}
	return s.Deliver(in)
}

func (s *Server) receivedBy(chatID string) (all []chattest.Received) {
	for _, sent := range s.Sent() {
		if sent.ChatID != chatID || sent.Message.GetProtocolMessage() != nil {
			continue
		}
		received := chattest.Received{Text: sent.Text()}
		var body interface{ GetContextInfo() *waE2E.ContextInfo } = sent.Message.GetExtendedTextMessage()
		if content := s.Content(sent.Message); content != nil {
			part := attachment(sent.Message)
			body = part
			received.File = &chattest.File{Name: sent.Message.GetDocumentMessage().GetFileName(), MIME: part.GetMimetype(), Data: content}
		}
		received.ReplyTo = body.GetContextInfo().GetStanzaID()
		all = append(all, received)
	}
	return all
}
