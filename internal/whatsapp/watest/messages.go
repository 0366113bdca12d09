package watest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/hkdfutil"
)

// Incoming is a message for the client.
type Incoming struct {
	// From may be [Server.Self], who then writes on the phone, to To or in Group.
	From, To *Person
	Group    *Group
	// Message, when set, is sent in place of Text.
	Text    string
	Message *waE2E.Message
	// ID is made up when empty, and Time is now when zero.
	ID   string
	Time time.Time
	// HideNumber leaves only the sender's LID in the stanza.
	HideNumber bool
}

func (in Incoming) message() *waE2E.Message {
	return cmp.Or(in.Message, &waE2E.Message{Conversation: &in.Text})
}

// Deliver sends a message, waits until the client has acknowledged it, and returns its ID.
func (s *Server) Deliver(in Incoming) string {
	s.t.Helper()
	return s.settle(func() string { return s.post(s.stanza(in)) })
}

// Post is like Deliver but does not wait, so it also serves while the client is away.
func (s *Server) Post(in Incoming) string {
	return locked(s, func() string { return s.post(s.stanza(in)) })
}

// DeliverGarbled is like Deliver for a direct message that cannot be decrypted.
func (s *Server) DeliverGarbled(in Incoming) string {
	s.t.Helper()
	return s.settle(func() string {
		stanza := s.stanza(in)
		stanza.Content = []node{enc("msg", []byte("\x33garbled beyond all repair"))}
		return s.post(stanza)
	})
}

func (s *Server) stanza(in Incoming) node {
	head := attrs{"id": cmp.Or(in.ID, s.nextID()), "t": cmp.Or(in.Time, time.Now()).Unix(), "type": "text", "notify": in.From.Name}
	reveal := func(key string, person *Person) {
		if !in.HideNumber {
			head[key] = person.PN
		}
	}
	message := in.message()
	switch {
	case in.Group != nil:
		head["from"], head["participant"], head["addressing_mode"] = in.Group.JID, in.From.LID, "lid"
		reveal("participant_pn", in.From)
		return node{Tag: "message", Attrs: head, Content: in.From.encryptForGroup(s.device, in.Group.JID, message)}
	case in.To != nil:
		head["recipient"] = in.To.LID
		reveal("peer_recipient_pn", in.To)
		message = &waE2E.Message{DeviceSentMessage: &waE2E.DeviceSentMessage{DestinationJID: new(in.To.LID.String()), Message: message}}
	case in.From != s.Self:
		reveal("sender_pn", in.From)
	}
	head["from"] = in.From.LID
	return node{Tag: "message", Attrs: head, Content: []node{in.From.encrypt(s.device, message)}}
}

// SealEdit encrypts an edit of author's message, as newer phones do, under the secret that the message carried.
func SealEdit(author *Person, messageID string, secret []byte, edit *waE2E.Message) *waE2E.Message {
	purpose := messageID + author.LID.String() + author.LID.String() + string(whatsmeow.EncSecretMessageEdit)
	iv := []byte(rand.Text())[:12]
	return &waE2E.Message{SecretEncryptedMessage: &waE2E.SecretEncryptedMessage{
		SecretEncType:    waE2E.SecretEncryptedMessage_MESSAGE_EDIT.Enum(),
		TargetMessageKey: &waCommon.MessageKey{FromMe: new(true), ID: &messageID},
		EncIV:            iv,
		EncPayload:       sure(gcmutil.Encrypt(hkdfutil.SHA256(secret, nil, []byte(purpose), 32), iv, marshal(edit), nil)),
	}}
}

// fromPhone posts one of the messages by which the phone looks after its linked devices.
func (s *Server) fromPhone(kind waE2E.ProtocolMessage_Type, protocol *waE2E.ProtocolMessage) string {
	protocol.Type = &kind
	stanza := s.stanza(Incoming{From: s.Self, Message: &waE2E.Message{ProtocolMessage: protocol}})
	stanza.Attrs["category"] = "peer"
	return s.post(stanza)
}

// Receipt reports that from received or read a message of the chat with a person, and waits until the client knows.
// With [Server.Self] as from, the user has read it on the phone.
func (s *Server) Receipt(from, with *Person, kind types.ReceiptType, messageID string) {
	s.t.Helper()
	s.settle(func() string {
		head := attrs{"id": messageID, "from": from.LID, "t": time.Now().Unix()}
		if kind != types.ReceiptTypeDelivered {
			head["type"] = string(kind)
		}
		if from == s.Self {
			head["recipient"] = with.LID
		}
		return s.post(node{Tag: "receipt", Attrs: head})
	})
}

// Sent is a message from the client, as a recipient's phone decrypted it.
type Sent struct {
	ID string
	// ChatID is the ID of the [Person] or the [Group].
	ChatID  string
	Message *waE2E.Message
}

// Text is the message's text or caption.
func (m Sent) Text() string {
	return cmp.Or(m.Message.GetConversation(), m.Message.GetExtendedTextMessage().GetText(), m.Message.GetImageMessage().GetCaption(),
		m.Message.GetVideoMessage().GetCaption(), m.Message.GetDocumentMessage().GetCaption())
}

// Sent lists what the server has taken from the client. Like a phone, it keeps one message for each ID.
func (s *Server) Sent() []Sent { return locked(s, func() []Sent { return slices.Clone(s.sent) }) }

// Fault is a way for one send to go wrong.
type Fault struct {
	// Code refuses the message.
	Code int
	// Silent takes the message and never says so. Drop takes it and cuts the connection.
	Silent, Drop bool
}

// FailNext applies one fault to each of the next sends.
func (s *Server) FailNext(faults ...Fault) { s.do(func() { s.faults = append(s.faults, faults...) }) }

func (s *Server) accept(stanza *node) {
	ack := node{Tag: "ack", Attrs: attrs{"id": stanza.Attrs["id"], "class": "message", "t": time.Now().Unix()}}
	if stanza.Attrs["category"] == "peer" {
		s.write(ack)
		return
	}
	var fault Fault
	if len(s.faults) > 0 {
		fault, s.faults = s.faults[0], s.faults[1:]
	}
	id := stanza.AttrGetter().String("id")
	if fault.Code != 0 {
		ack.Attrs["error"] = fault.Code
	} else if !slices.ContainsFunc(s.sent, func(earlier Sent) bool { return earlier.ID == id }) {
		if chatID, message, err := s.open(stanza); s.ok(err) {
			s.sent = append(s.sent, Sent{id, chatID, (&events.Message{RawMessage: message}).UnwrapRaw().Message})
		}
	}
	switch {
	case fault.Drop:
		s.drop()
	case !fault.Silent:
		s.write(ack)
	}
}

// open has every phone decrypt its copy.
func (s *Server) open(stanza *node) (chatID string, message *waE2E.Message, err error) {
	to, participants := stanza.AttrGetter().JID("to"), stanza.GetChildByTag("participants")
	for _, copied := range participants.GetChildren() {
		reader := s.person(copied.AttrGetter().JID("jid"))
		opened, err := reader.decrypt(s.device, copied.GetChildByTag("enc"))
		switch {
		case err == nil && to.Server == types.GroupServer:
			chatID = to.String()
			message, err = reader.decryptFromGroup(s.device, to, opened, bytesOf(stanza, "enc"))
		case reader == s.person(to):
			chatID, message = reader.ID(), opened
		}
		if err != nil {
			return "", nil, err
		}
	}
	if message == nil {
		return "", nil, errors.New("a message was encrypted for none of its recipients")
	}
	return chatID, message, nil
}
