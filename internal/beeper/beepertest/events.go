package beepertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
)

// maxLag is how far a client may fall behind before it is dropped.
const maxLag = 5 << 20

type event struct {
	Type    string          `json:"type"`
	Seq     int             `json:"seq"`
	TS      json.RawMessage `json:"ts"`
	ChatID  string          `json:"chatID"`
	IDs     []string        `json:"ids"`
	Entries []messageView   `json:"entries,omitempty"`
}

// socket is one client's connection. Its fields are guarded by the server's lock.
type socket struct {
	request *http.Request
	chatIDs []string
	seq     int
	queue   [][]byte
	lag     int
	wake    chan struct{}
	// cut ends the connection without a word, and expelled with status 1008.
	cut      context.CancelFunc
	expelled bool
}

// Subscribers counts the sockets that have a subscription.
func (s *Server) Subscribers() (count int) {
	s.locked(func() {
		for client := range s.sockets {
			if len(client.chatIDs) > 0 {
				count++
			}
		}
	})
	return count
}

// DropSockets cuts every event socket. Frames not yet written are lost, and nothing is replayed.
func (s *Server) DropSockets() {
	s.locked(func() {
		for client := range s.sockets {
			client.cut()
		}
		clear(s.sockets)
	})
}

// SendFrame writes raw text to every event socket.
func (s *Server) SendFrame(frame string) {
	s.locked(func() {
		for client := range s.sockets {
			client.push([]byte(frame))
		}
	})
}

func (k *socket) push(frame []byte) {
	k.lag += len(frame)
	k.expelled = k.expelled || k.lag > maxLag
	if !k.expelled {
		k.queue = append(k.queue, frame)
	}
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (s *Server) upserted(r *row) {
	if len(s.sockets) == 0 {
		return
	}
	ids := []string{r.ID}
	if s.quirks.RepeatEvents {
		ids = []string{cmp.Or(r.pendingID, r.ID), r.ID}
	}
	for _, id := range ids {
		upsert := event{Type: "message.upserted", IDs: []string{id}}
		if !s.quirks.OmitEntries {
			upsert.Entries = []messageView{r.view()}
			upsert.Entries[0].ID = id
		}
		s.announce(r.chat, upsert)
	}
}

func (s *Server) chatChanged(chat *chatState) {
	s.announce(chat, event{Type: "chat.upserted", IDs: []string{chat.ID}})
}

// announce queues an event at once, so the echo of a send can overtake its HTTP answer.
func (s *Server) announce(chat *chatState, e event) {
	for client := range s.sockets {
		if chat.Silent || !slices.Contains(client.chatIDs, "*") && !slices.Contains(client.chatIDs, chat.ID) {
			continue
		}
		client.seq++
		e.ChatID, e.Seq, e.TS = chat.ID, client.seq, encode(iso(s.now()))
		if e.Seq%2 == 0 {
			e.TS = encode(s.now().UnixMilli())
		}
		client.push(encode(e))
	}
}

func (s *Server) events(w http.ResponseWriter, r *http.Request) {
	if s.scopeOf(r) == "" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(64 << 10)
	ctx, cut := context.WithCancel(s.closing)
	defer cut()
	client := &socket{request: r, wake: make(chan struct{}, 1), cut: cut}
	client.push([]byte(`{"type":"ready","version":1,"chatIDs":[]}`))
	s.locked(func() { s.sockets[client] = true })
	defer s.locked(func() { delete(s.sockets, client) })

	s.running.Go(func() {
		defer cut()
		for {
			_, command, err := conn.Read(ctx)
			if err != nil {
				return
			}
			s.locked(func() { client.push(encode(client.obey(command))) })
		}
	})
	s.pump(ctx, conn, client)
}

func (s *Server) pump(ctx context.Context, conn *websocket.Conn, client *socket) {
	pings := time.NewTicker(cmp.Or(s.currentQuirks().PingEvery, 30*time.Second))
	defer pings.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-pings.C:
			s.running.Go(func() { _ = conn.Ping(ctx) })
		case <-client.wake:
		}
		var frames [][]byte
		var expelled bool
		s.locked(func() { frames, expelled, client.queue, client.lag = client.queue, client.expelled, nil, 0 })
		if expelled || s.scopeOf(client.request) == "" {
			_ = conn.Close(websocket.StatusPolicyViolation, "token is no longer valid, or the client is too slow")
			return
		}
		for _, frame := range frames {
			if conn.Write(ctx, websocket.MessageText, frame) != nil {
				return
			}
		}
	}
}

type control struct {
	Type      string          `json:"type"`
	RequestID string          `json:"requestID,omitempty"`
	ChatIDs   []string        `json:"chatIDs,omitzero"`
	App       json.RawMessage `json:"app,omitempty"`
}

// obey acknowledges any ID, even a local one, which will never match.
func (k *socket) obey(text []byte) any {
	var command control
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&command)
	switch {
	case err == nil && command.Type != "subscriptions.set":
		return fields{"type": "error", "requestID": command.RequestID, "code": "INVALID_COMMAND", "message": "Unknown command"}
	case err != nil, command.ChatIDs == nil, len(command.ChatIDs) > 1 && slices.Contains(command.ChatIDs, "*"):
		return fields{"type": "error", "requestID": command.RequestID, "code": "INVALID_PAYLOAD", "message": "Invalid payload"}
	}
	k.chatIDs, command.Type = command.ChatIDs, "subscriptions.updated"
	return command
}
