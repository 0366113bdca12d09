package watest

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"sync"

	"github.com/coder/websocket"
	"go.mau.fi/libsignal/ecc"
	"go.mau.fi/whatsmeow"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waCert"
	"go.mau.fi/whatsmeow/proto/waWa6"
	waSocket "go.mau.fi/whatsmeow/socket"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/keys"
	"golang.org/x/crypto/curve25519"
	"google.golang.org/protobuf/proto"
)

// root signs the servers' certificates. It is fixed, so that a child process can trust it too.
var root = sync.OnceValue(func() *keys.KeyPair { return keys.NewKeyPairFromPrivateKey([32]byte{8, 31: 64}) })

var trustRoot = sync.OnceFunc(func() { whatsmeow.WACertPubKey = *root().Pub })

func sign(key *keys.KeyPair, message []byte) []byte {
	signature := ecc.CalculateSignature(ecc.NewDjbECPrivateKey(*key.Priv), message)
	return signature[:]
}

func marshal(message proto.Message) []byte { return sure(proto.Marshal(message)) }

// certificates vouch for the root key as the server's own, by way of itself.
var certificates = sync.OnceValue(func() []byte {
	issue := func(issuer uint32) *waCert.CertChain_NoiseCertificate {
		details := marshal(&waCert.CertChain_NoiseCertificate_Details{
			Serial: new(issuer + 1), IssuerSerial: &issuer, Key: root().Pub[:], NotAfter: new(uint64(math.MaxUint32)),
		})
		return &waCert.CertChain_NoiseCertificate{Details: details, Signature: sign(root(), details)}
	}
	return marshal(&waCert.CertChain{Intermediate: issue(0), Leaf: issue(1)})
})

// socket is the server's end of a Noise connection.
type socket struct {
	websocket *websocket.Conn
	stream    net.Conn
	in, out   sealer
	frozen    bool
}

// sealer is one direction's key and counter.
type sealer struct {
	aead  cipher.AEAD
	count uint32
}

func newSealer(key []byte) sealer { return sealer{aead: sure(gcmutil.Prepare(key))} }

func (s *sealer) nonce() []byte {
	s.count++
	return binary.BigEndian.AppendUint32(make([]byte, 8), s.count-1)
}

func newSocket(conn *websocket.Conn) *socket {
	return &socket{websocket: conn, stream: websocket.NetConn(context.Background(), conn, websocket.MessageBinary)}
}

func (s *socket) close() { _ = s.websocket.CloseNow() }

func (s *socket) readFrame() ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(s.stream, length[1:]); err != nil {
		return nil, err
	}
	frame := make([]byte, binary.BigEndian.Uint32(length[:]))
	_, err := io.ReadFull(s.stream, frame)
	return frame, err
}

func (s *socket) writeFrame(frame []byte) {
	_, _ = s.stream.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame)))[1:], frame...)) // the reader notices a lost connection
}

func (s *socket) read() (*node, error) {
	frame, err := s.readFrame()
	if err == nil {
		frame, err = s.in.aead.Open(nil, s.in.nonce(), frame, nil)
	}
	if err == nil {
		frame, err = waBinary.Unpack(frame)
	}
	if err != nil {
		return nil, err
	}
	return waBinary.Unmarshal(frame)
}

func (s *socket) write(stanza node) {
	s.writeFrame(s.out.aead.Seal(nil, s.out.nonce(), sure(waBinary.Marshal(stanza)), nil))
}

// noise follows whatsmeow's handshake state, and keeps its own copy of the chaining key, which that hides.
type noise struct {
	*waSocket.NoiseHandshake
	chain []byte
}

func (n *noise) expand(secret []byte) []byte {
	return sure(hkdf.Key(sha256.New, secret, n.chain, "", 64))
}

func (n *noise) mix(private *keys.KeyPair, public []byte) {
	secret := sure(curve25519.X25519(private.Priv[:], public))
	n.chain = n.expand(secret)[:32]
	_ = n.MixIntoKey(secret) // fails only for a key of the wrong length
}

func (s *socket) readHandshake() (*waWa6.HandshakeMessage, error) {
	frame, err := s.readFrame()
	message := &waWa6.HandshakeMessage{}
	return message, errors.Join(err, proto.Unmarshal(frame, message))
}

// handshake is the responder's side of Noise XX. It returns the client's static key and what it says of itself.
func (s *socket) handshake() (static []byte, payload *waWa6.ClientPayload, err error) {
	header := make([]byte, len(waSocket.WAConnHeader))
	if _, err := io.ReadFull(s.stream, header); err != nil {
		return nil, nil, err
	}
	hello, err := s.readHandshake()
	if err != nil {
		return nil, nil, err
	}
	theirs, ours := hello.GetClientHello().GetEphemeral(), keys.NewKeyPair()
	state := noise{waSocket.NewNoiseHandshake(), []byte(waSocket.NoiseStartPattern)}
	state.Start(waSocket.NoiseStartPattern, header)
	state.Authenticate(theirs)
	state.Authenticate(ours.Pub[:])
	state.mix(ours, theirs)
	reply := &waWa6.HandshakeMessage_ServerHello{Ephemeral: ours.Pub[:], Static: state.Encrypt(root().Pub[:])}
	state.mix(root(), theirs)
	reply.Payload = state.Encrypt(certificates())
	s.writeFrame(marshal(&waWa6.HandshakeMessage{ServerHello: reply}))

	finish, err := s.readHandshake()
	if err == nil {
		static, err = state.Decrypt(finish.GetClientFinish().GetStatic())
	}
	if err != nil {
		return nil, nil, err
	}
	state.mix(ours, static)
	introduction, err := state.Decrypt(finish.GetClientFinish().GetPayload())
	split := state.expand(nil)
	s.in, s.out, payload = newSealer(split[:32]), newSealer(split[32:]), &waWa6.ClientPayload{}
	return static, payload, errors.Join(err, proto.Unmarshal(introduction, payload))
}
