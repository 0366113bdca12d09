package watest

import (
	"context"
	"encoding/binary"
	"errors"

	"go.mau.fi/libsignal/ecc"
	"go.mau.fi/libsignal/groups"
	"go.mau.fi/libsignal/keys/identity"
	"go.mau.fi/libsignal/keys/prekey"
	"go.mau.fi/libsignal/protocol"
	"go.mau.fi/libsignal/session"
	"go.mau.fi/libsignal/util/optional"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/keys"
	"google.golang.org/protobuf/proto"
)

// memory is a phone's key store. It trusts every identity.
type memory struct {
	*store.NoopStore
	records map[string][]byte
}

func newKeys() *store.Device {
	identityKey := keys.NewKeyPair()
	kept := &memory{NoopStore: &store.NoopStore{}, records: map[string][]byte{}}
	return &store.Device{
		IdentityKey: identityKey, SignedPreKey: identityKey.CreateSignedPreKey(1), RegistrationID: 1,
		Identities: kept, Sessions: kept, SenderKeys: kept,
	}
}

func (m *memory) IsTrustedIdentity(context.Context, string, [32]byte) (bool, error) { return true, nil }

func (m *memory) GetSession(_ context.Context, address string) ([]byte, error) {
	return m.records[address], nil
}

func (m *memory) HasSession(_ context.Context, address string) (bool, error) {
	return m.records[address] != nil, nil
}

func (m *memory) PutSession(_ context.Context, address string, record []byte) error {
	m.records[address] = record
	return nil
}

func (m *memory) GetSenderKey(ctx context.Context, group, sender string) ([]byte, error) {
	return m.GetSession(ctx, group+sender)
}

func (m *memory) PutSenderKey(ctx context.Context, group, sender string, record []byte) error {
	return m.PutSession(ctx, group+sender, record)
}

func (s *Server) bundles(request *node) node {
	var users []node
	for _, asked := range request.GetChildren() {
		jid := asked.AttrGetter().JID("jid")
		if person := s.person(jid); person != nil {
			signed := person.keys.SignedPreKey
			users = append(users, node{Tag: "user", Attrs: attrs{"jid": jid}, Content: []node{
				{Tag: "registration", Content: []byte{0, 0, 0, 1}},
				{Tag: "identity", Content: person.keys.IdentityKey.Pub[:]},
				{Tag: "skey", Content: []node{
					{Tag: "id", Content: []byte{0, 0, 1}}, {Tag: "value", Content: signed.Pub[:]}, {Tag: "signature", Content: signed.Signature[:]},
				}},
			}})
		}
	}
	return node{Tag: "list", Content: users}
}

func (d *device) bundle() *prekey.Bundle {
	return prekey.NewBundle(binary.BigEndian.Uint32(d.keys.ERegid), uint32(d.lid.Device), optional.NewEmptyUint32(),
		binary.BigEndian.Uint32(append([]byte{0}, d.keys.ESkeyID...)), nil, ecc.NewDjbECPublicKey([32]byte(d.keys.ESkeyVal)),
		[64]byte(d.keys.ESkeySig), identity.NewKey(ecc.NewDjbECPublicKey([32]byte(d.keys.EIdent))))
}

func padded(message *waE2E.Message) []byte { return append(marshal(message), 1) }

func unpadded(plain []byte, err error) (*waE2E.Message, error) {
	if err != nil {
		return nil, err
	}
	message := &waE2E.Message{}
	return message, proto.Unmarshal(plain[:len(plain)-int(plain[len(plain)-1])], message)
}

func enc(kind string, content []byte) node {
	return node{Tag: "enc", Attrs: attrs{"v": "2", "type": kind}, Content: content}
}

func (p *Person) sessionWith(client *device) (*session.Builder, *session.Cipher) {
	builder := session.NewBuilderFromSignal(p.keys, client.lid.SignalAddress(), store.SignalProtobufSerializer)
	return builder, session.NewCipher(builder, client.lid.SignalAddress())
}

func (p *Person) encrypt(to *device, message *waE2E.Message) node {
	ctx := context.Background()
	builder, cipher := p.sessionWith(to)
	if !sure(p.keys.ContainsSession(ctx, to.lid.SignalAddress())) {
		sure(0, builder.ProcessBundle(ctx, to.bundle()))
	}
	encrypted := sure(cipher.Encrypt(ctx, padded(message)))
	if encrypted.Type() == protocol.PREKEY_TYPE {
		return enc("pkmsg", encrypted.Serialize())
	}
	return enc("msg", encrypted.Serialize())
}

func (p *Person) decrypt(from *device, encrypted node) (*waE2E.Message, error) {
	ctx, formats := context.Background(), store.SignalProtobufSerializer
	_, cipher := p.sessionWith(from)
	content, _ := encrypted.Content.([]byte)
	if encrypted.Attrs["type"] == "pkmsg" {
		first := sure(protocol.NewPreKeySignalMessageFromBytes(content, formats.PreKeySignalMessage, formats.SignalMessage))
		return unpadded(cipher.DecryptMessage(ctx, first))
	}
	return unpadded(cipher.Decrypt(ctx, sure(protocol.NewSignalMessageFromBytes(content, formats.SignalMessage))))
}

func (p *Person) senderKey(group, sender types.JID) (*protocol.SenderKeyName, *groups.SessionBuilder, *groups.GroupCipher) {
	name := protocol.NewSenderKeyName(group.String(), sender.SignalAddress())
	builder := groups.NewGroupSessionBuilder(p.keys, store.SignalProtobufSerializer)
	return name, builder, groups.NewGroupCipher(builder, name, p.keys)
}

// encryptForGroup gives the sender's key, then the message under that key.
func (p *Person) encryptForGroup(to *device, group types.JID, message *waE2E.Message) []node {
	ctx := context.Background()
	name, builder, cipher := p.senderKey(group, p.LID)
	key := p.encrypt(to, &waE2E.Message{SenderKeyDistributionMessage: &waE2E.SenderKeyDistributionMessage{
		GroupID: new(group.String()), AxolotlSenderKeyDistributionMessage: sure(builder.Create(ctx, name)).Serialize(),
	}})
	return []node{key, enc("skmsg", sure(cipher.Encrypt(ctx, padded(message))).SignedSerialize())}
}

func (p *Person) decryptFromGroup(from *device, group types.JID, key *waE2E.Message, content []byte) (*waE2E.Message, error) {
	ctx, formats := context.Background(), store.SignalProtobufSerializer
	name, builder, cipher := p.senderKey(group, from.lid)
	shared, keyErr := protocol.NewSenderKeyDistributionMessageFromBytes(
		key.GetSenderKeyDistributionMessage().GetAxolotlSenderKeyDistributionMessage(), formats.SenderKeyDistributionMessage)
	encrypted, err := protocol.NewSenderKeyMessageFromBytes(content, formats.SenderKeyMessage)
	if err = errors.Join(keyErr, err); err != nil {
		return nil, err
	}
	sure(0, builder.Process(ctx, name, shared))
	return unpadded(cipher.Decrypt(ctx, encrypted))
}
