package watest

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waAdv"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/hkdfutil"
	"go.mau.fi/whatsmeow/util/keys"
	"golang.org/x/crypto/curve25519"

	"github.com/chatferry/chatferry/internal/whatsapp"
)

// device is the linked client.
type device struct {
	lid      types.JID
	noiseKey []byte
	keys     *waWa6.ClientPayload_DevicePairingRegistrationData
	// hasSettingsKey and named are its progress after linking: it sends a presence once it has its name.
	hasSettingsKey, named bool
}

// pairing is a client that waits for the phone.
type pairing struct {
	device
	// wrappedKey and secret belong to linking by code.
	wrappedKey, secret []byte
}

// PublicKeys are the linked client's Noise, identity and signed keys, which its session also holds.
func (s *Server) PublicKeys() [][]byte {
	return locked(s, func() [][]byte { return [][]byte{s.device.noiseKey, s.device.keys.EIdent, s.device.keys.ESkeySig} })
}

func (s *Server) offerPairing(noiseKey []byte, registration *waWa6.ClientPayload_DevicePairingRegistrationData) {
	s.pairing = &pairing{device: device{lid: s.Self.LID, noiseKey: noiseKey, keys: registration}}
	s.serial++
	s.pairing.lid.Device = uint16(s.serial%90 + 1)
	refs := make([]node, 6)
	for i := range refs {
		refs[i] = node{Tag: "ref", Content: []byte(rand.Text())}
	}
	s.ask(node{Tag: "pair-device", Content: refs})
}

func (s *Server) ask(request node) {
	s.write(node{Tag: "iq", Attrs: attrs{"id": s.nextID(), "type": "set", "from": types.ServerJID, "t": time.Now().Unix()}, Content: []node{request}})
}

// Approve does on the phone what a step of linking asks for: it scans the QR code or types the pairing code.
func (s *Server) Approve(step whatsapp.LinkEvent) {
	s.do(func() {
		switch {
		case step.QRCode != "":
			s.vouch(sure(base64.StdEncoding.DecodeString(strings.Split(step.QRCode, ",")[3])))
		case step.PairingCode != "":
			s.typeCode(strings.ReplaceAll(step.PairingCode, "-", ""))
		}
	})
}

// vouch signs the client's identity with the account's key, and proves knowledge of the pairing secret.
func (s *Server) vouch(secret []byte) {
	account := s.Self.keys.IdentityKey
	details := marshal(&waAdv.ADVDeviceIdentity{RawID: new(uint32(1)), KeyIndex: new(uint32(1))})
	signed := marshal(&waAdv.ADVSignedDeviceIdentity{
		Details: details, AccountSignatureKey: account.Pub[:],
		AccountSignature: sign(account, slices.Concat(whatsmeow.AdvAccountSignaturePrefix, details, s.pairing.keys.EIdent)),
	})
	mac := hmac.New(sha256.New, secret)
	mac.Write(signed)
	jid := s.Self.PN
	jid.Device = s.pairing.lid.Device
	s.ask(node{Tag: "pair-success", Content: []node{
		{Tag: "device-identity", Content: marshal(&waAdv.ADVSignedDeviceIdentityHMAC{Details: signed, HMAC: mac.Sum(nil)})},
		{Tag: "device", Attrs: attrs{"jid": jid, "lid": s.pairing.lid}},
		{Tag: "platform", Attrs: attrs{"name": "android"}},
	}})
}

func (s *Server) finishPairing(result *node) {
	if _, signed := result.GetOptionalChildByTag("pair-device-sign"); signed {
		s.device, s.pairing, s.queue = &s.pairing.device, nil, nil
		s.write(node{Tag: "stream:error", Attrs: attrs{"code": "515"}})
	}
}

func bytesOf(parent *node, tag string) []byte {
	content, _ := parent.GetChildByTag(tag).Content.([]byte)
	return content
}

var pairingRef = node{Tag: "link_code_pairing_ref", Content: []byte("ref")}

// typeCode trades ephemeral keys with the client, each wrapped under the code.
func (s *Server) typeCode(code string) {
	salt, iv := s.pairing.wrappedKey[:32], s.pairing.wrappedKey[32:48]
	block := sure(aes.NewCipher(sure(pbkdf2.Key(sha256.New, code, salt, 2<<16, 32))))
	wrap := func(key []byte) []byte {
		wrapped := make([]byte, len(key))
		cipher.NewCTR(block, iv).XORKeyStream(wrapped, key)
		return wrapped
	}
	ours := keys.NewKeyPair()
	s.pairing.secret = sure(curve25519.X25519(ours.Priv[:], wrap(s.pairing.wrappedKey[48:])))
	s.write(node{Tag: "notification", Attrs: attrs{"id": s.nextID(), "type": "link_code_companion_reg", "from": types.ServerJID}, Content: []node{{
		Tag: "link_code_companion_reg", Content: []node{
			pairingRef,
			{Tag: "link_code_pairing_wrapped_primary_ephemeral_pub", Content: slices.Concat(salt, iv, wrap(ours.Pub[:]))},
			{Tag: "primary_identity_pub", Content: s.Self.keys.IdentityKey.Pub[:]},
		},
	}}})
}

func (s *Server) answerPairingCode(request *node) node {
	if bundle := bytesOf(request, "link_code_pairing_wrapped_key_bundle"); bundle != nil {
		key := hkdfutil.SHA256(s.pairing.secret, bundle[:32], []byte("link_code_pairing_key_bundle_encryption_key"), 32)
		if opened, err := gcmutil.Decrypt(key, bundle[32:44], bundle[44:], nil); s.ok(err) {
			identities := sure(curve25519.X25519(s.Self.keys.IdentityKey.Priv[:], s.pairing.keys.EIdent))
			s.vouch(hkdfutil.SHA256(slices.Concat(s.pairing.secret, identities, opened[64:]), nil, []byte("adv_secret"), 32))
		}
		return node{}
	}
	s.pairing.wrappedKey = bytesOf(request, "link_code_pairing_wrapped_companion_ephemeral_pub")
	return node{Tag: "link_code_companion_reg", Content: []node{pairingRef}}
}
