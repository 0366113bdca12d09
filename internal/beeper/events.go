package beeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/upload"
)

type frame struct {
	Type    string        `json:"type"`
	ChatID  string        `json:"chatID"`
	Entries []wireMessage `json:"entries"`
	Message string        `json:"message"`
}

// subscription reads ahead on its own goroutine, so that pings are answered between calls to Next.
type subscription struct {
	chat.EventQueue
	conn    *websocket.Conn
	stop    context.CancelCauseFunc
	running sync.WaitGroup
}

// Subscribe implements chat.Notifier. The subscription outlives ctx.
func (c *Client) Subscribe(ctx context.Context, chatIDs []string) (chat.Subscription, error) {
	conn, response, err := websocket.Dial(ctx, c.base+"/v1/ws", &websocket.DialOptions{HTTPClient: c.quick}) //nolint:bodyclose // Dial owns the body
	if err != nil {
		return nil, c.upgradeError(response, err)
	}
	conn.SetReadLimit(maxAnswerBytes)
	if err := c.choose(ctx, conn, chatIDs); err != nil {
		_ = conn.CloseNow()
		return nil, err
	}
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	s := &subscription{conn: conn, EventQueue: chat.EventQueue{Events: make(chan chat.Event, 64)}, stop: stop}
	s.running.Go(func() { s.keepAlive(life, c.silence) })
	s.running.Go(func() {
		err := s.read(life)
		s.Err = chat.Errorf(chat.Unavailable, "Beeper's event stream ended: %w", cmp.Or(context.Cause(life), err))
		close(s.Events)
		stop(nil)
	})
	return s, nil
}

func (c *Client) upgradeError(response *http.Response, err error) error {
	if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		if response.StatusCode == http.StatusForbidden {
			return ErrTokenRejected
		}
		return c.statusError(response)
	}
	if coded, ok := errors.AsType[*chat.Error](err); ok {
		return coded
	}
	return chat.Errorf(chat.Unavailable, "Beeper's event stream did not open: %w", withoutURL(err))
}

// choose names the chats to hear about, and waits for Beeper to agree.
func (c *Client) choose(ctx context.Context, conn *websocket.Conn, chatIDs []string) error {
	if len(chatIDs) == 0 {
		chatIDs = []string{"*"}
	}
	bounded, cancel := context.WithTimeout(ctx, c.silence)
	defer cancel()
	err := wsjson.Write(bounded, conn, struct {
		Type    string   `json:"type"`
		ChatIDs []string `json:"chatIDs"`
	}{"subscriptions.set", chatIDs})
	for err == nil {
		var next frame
		switch next, err = readFrame(bounded, conn); next.Type {
		case "subscriptions.updated":
			return nil
		case "error":
			return chat.Errorf(chat.Validation, "Beeper refused the subscription: %s", quote(next.Message))
		}
	}
	return linkError(ctx, c.base, err)
}

func readFrame(ctx context.Context, conn *websocket.Conn) (frame, error) {
	var next frame
	_, data, err := conn.Read(ctx)
	if err == nil && json.Unmarshal(data, &next) != nil {
		next.Entries = nil // what is left still says where to look
	}
	return next, err
}

func (s *subscription) read(ctx context.Context) error {
	for {
		next, err := readFrame(ctx, s.conn)
		if err != nil {
			return err
		}
		event, matters := next.event()
		if !matters {
			continue
		}
		select {
		case s.Events <- event:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f frame) event() (chat.Event, bool) {
	event := chat.Event{ChatID: f.ChatID}
	if f.ChatID == "" || f.Type != "message.upserted" && f.Type != "message.deleted" {
		return event, false
	}
	// A message under its pending ID would later come again as another one.
	if len(f.Entries) == 0 || slices.ContainsFunc(f.Entries, func(m wireMessage) bool { return m.isPending() || !m.plausible() }) {
		return event, true
	}
	for i := range f.Entries {
		f.Entries[i].ChatID = f.ChatID
	}
	event.Messages = messagesOf(f.Entries)
	return event, len(event.Messages) > 0
}

// keepAlive notices a connection that died without a word, as after sleep.
func (s *subscription) keepAlive(ctx context.Context, silence time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(silence):
		}
		bounded, cancel := context.WithTimeout(ctx, silence)
		err := s.conn.Ping(bounded)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			s.stop(upload.ErrStalled)
		}
	}
}

func (s *subscription) Close() error {
	s.stop(nil)
	s.running.Wait()
	_ = s.conn.CloseNow() // fails only when already closed
	return nil
}
