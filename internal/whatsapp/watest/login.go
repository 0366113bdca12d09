package watest

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
)

// Login is one attempt of a linked client to connect.
type Login struct {
	Time    time.Time
	Version store.WAVersionContainer
}

// Refusal is an answer to a login. Ban and Lasts go with a temporary ban.
type Refusal struct {
	Reason events.ConnectFailureReason
	Ban    events.TempBanReason
	Lasts  time.Duration
}

// Logins lists the attempts so far.
func (s *Server) Logins() []Login { return locked(s, func() []Login { return slices.Clone(s.logins) }) }

// Refuse drops the client and answers its logins with a refusal. Nil lets it in again.
func (s *Server) Refuse(refusal *Refusal) {
	s.do(func() { s.refusal = refusal })
	if refusal != nil {
		s.Drop()
	}
}

// Release publishes a new version of WhatsApp Web and refuses all older ones.
func (s *Server) Release() store.WAVersionContainer {
	defer s.Drop()
	return locked(s, func() store.WAVersionContainer {
		s.latest[2]++
		s.oldest = s.latest
		return s.latest
	})
}

// Drop cuts the client's connection, as a failing network does.
func (s *Server) Drop() { s.do(s.drop) }

// Freeze leaves the client's connection open and carries nothing more on it, as a router that forgot it does.
func (s *Server) Freeze() { s.do(func() { s.socket.frozen, s.active = true, false }) }

func (s *Server) drop() {
	if s.socket != nil {
		go s.socket.close() // it waits for the reader, which may be the caller
	}
	s.socket, s.active = nil, false
}

// Replace tells the client that its keys have connected from somewhere else.
func (s *Server) Replace() { s.do(func() { s.streamError("409", "replaced") }) }

// RemoveDevice unlinks the client, as the user does on the phone.
func (s *Server) RemoveDevice() {
	s.do(func() {
		s.streamError("401", "device_removed")
		s.device = nil
	})
}

// HasDevice reports whether a client is linked.
func (s *Server) HasDevice() bool { return locked(s, func() bool { return s.device != nil }) }

func (s *Server) streamError(code, conflict string) {
	s.write(node{Tag: "stream:error", Attrs: attrs{"code": code}, Content: []node{{Tag: "conflict", Attrs: attrs{"type": conflict}}}})
	s.active = false
}

func (s *Server) write(stanza node) {
	if s.socket != nil {
		s.socket.write(stanza)
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	client := newSocket(conn)
	defer client.close()
	static, payload, err := client.handshake()
	if err != nil {
		return
	}
	s.do(func() {
		s.drop()
		s.socket = client
		s.greet(static, payload)
	})
	for err == nil {
		var stanza *node
		stanza, err = client.read()
		s.do(func() {
			switch {
			case s.socket != client, client.frozen && err == nil:
			case err != nil:
				s.drop()
			default:
				s.handle(stanza)
			}
		})
	}
}

func (s *Server) greet(static []byte, payload *waWa6.ClientPayload) {
	app := payload.GetUserAgent().GetAppVersion()
	version := store.WAVersionContainer{app.GetPrimary(), app.GetSecondary(), app.GetTertiary()}
	registration := payload.GetDevicePairingData()
	if registration == nil {
		s.logins = append(s.logins, Login{time.Now(), version})
	}
	switch {
	case version.LessThan(s.oldest):
		s.fail(Refusal{Reason: events.ConnectFailureClientOutdated})
	case s.refusal != nil:
		s.fail(*s.refusal)
	case registration != nil:
		s.offerPairing(static, registration)
	case s.device == nil || !bytes.Equal(static, s.device.noiseKey):
		s.fail(Refusal{Reason: events.ConnectFailureLoggedOut})
	default:
		s.write(node{Tag: "success", Attrs: attrs{"t": time.Now().Unix(), "lid": s.device.lid}})
	}
}

func (s *Server) fail(refusal Refusal) {
	s.write(node{Tag: "failure", Attrs: attrs{"reason": int(refusal.Reason), "code": int(refusal.Ban), "expire": int(refusal.Lasts.Seconds())}})
	if refusal.Reason >= 500 {
		s.drop()
	}
}

// Stanzas lists what the client has sent with this tag, such as "presence" or "receipt".
func (s *Server) Stanzas(tag string) []waBinary.Node {
	return locked(s, func() []node {
		return slices.DeleteFunc(slices.Clone(s.stanzas), func(stanza node) bool { return stanza.Tag != tag })
	})
}

func (s *Server) handle(stanza *node) {
	s.stanzas = append(s.stanzas, *stanza)
	switch kind := stanza.Attrs["type"]; {
	case stanza.Tag == "iq" && kind == "result":
		s.finishPairing(stanza)
	case stanza.Tag == "iq":
		s.answer(stanza)
	case stanza.Tag == "message":
		s.accept(stanza)
	case stanza.Tag == "presence" && s.device != nil:
		s.device.named = true
	case stanza.Tag == "receipt" && kind == string(types.ReceiptTypeServerError):
		s.reupload(stanza)
	case stanza.Tag == "receipt", stanza.Tag == "ack":
		s.queue = slices.DeleteFunc(s.queue, func(queued node) bool { return queued.Attrs["id"] == stanza.Attrs["id"] })
	}
}

func (s *Server) answer(query *node) {
	reply := node{Tag: "iq", Attrs: attrs{"id": query.Attrs["id"], "type": "result", "from": types.ServerJID}}
	request := query.GetChildren()
	if len(request) == 0 { // a ping
		s.write(reply)
		return
	}
	content, code := s.result(query, &request[0])
	if code != 0 {
		reply.Attrs["type"], content = "error", node{Tag: "error", Attrs: attrs{"code": code, "text": map[int]string{403: "forbidden", 404: "item-not-found"}[code]}}
	}
	if content.Tag != "" {
		reply.Content = []node{content}
	}
	s.write(reply)
}

// result answers a query, or gives the code of its failure.
func (s *Server) result(query, request *node) (content node, code int) {
	switch request.Tag {
	case "active":
		s.active = true
		for _, queued := range s.queue {
			s.write(queued)
		}
	case "count":
		return node{Tag: "count", Attrs: attrs{"value": 50}}, 0
	case "key":
		return s.bundles(request), 0
	case "usync":
		return s.lookUp(request), 0
	case "media_conn":
		return node{
			Tag: "media_conn", Attrs: attrs{"auth": mediaToken, "ttl": 3600, "auth_ttl": 3600, "max_buckets": 1},
			Content: []node{{Tag: "host", Attrs: attrs{"hostname": mediaHost}}, {Tag: "host", Attrs: attrs{"hostname": spareHost}}},
		}, 0
	case "sync":
		return s.syncSettings(request), 0
	case "privacy":
		return node{Tag: "privacy"}, 0
	case "participating", "query", "leave":
		return s.answerGroups(query, request)
	case "link_code_companion_reg":
		return s.answerPairingCode(request), 0
	case "remove-companion-device":
		s.device = nil
	}
	return node{}, 0
}

// post sends a stanza now or at the next login, and again at each login until it is acknowledged.
func (s *Server) post(stanza node) string {
	s.queue = append(s.queue, stanza)
	if s.active {
		s.write(stanza)
	}
	return stanza.Attrs["id"].(string)
}

func (s *Server) notify(kind string, from types.JID, content ...node) string {
	return s.post(node{Tag: "notification", Attrs: attrs{"id": s.nextID(), "type": kind, "from": from, "t": time.Now().Unix()}, Content: content})
}

// Acknowledged reports whether the client has acknowledged a message, which the server then forgets.
func (s *Server) Acknowledged(id string) bool {
	return locked(s, func() bool {
		return !slices.ContainsFunc(s.queue, func(queued node) bool { return queued.Attrs["id"] == id })
	})
}

// settle posts under the lock, and waits for the acknowledgement.
func (s *Server) settle(post func() string) string {
	s.t.Helper()
	id := locked(s, post)
	Until(s.t, "the client acknowledges "+id, func() bool { return s.Acknowledged(id) })
	return id
}
