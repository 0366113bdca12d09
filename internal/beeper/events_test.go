package beeper_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

func subscribe(tb testing.TB, client *beeper.Client) chat.Subscription {
	tb.Helper()
	events, err := client.Subscribe(tb.Context(), nil)
	must(tb, err)
	tb.Cleanup(func() { must(tb, events.Close()) })
	return events
}

func TestOnlyChangesToMessagesAreEvents(t *testing.T) {
	server, client := start(t, beepertest.Quirks{RepeatEvents: true, PingEvery: time.Millisecond})
	events, id := subscribe(t, client), beepertest.WhatsAppChat
	server.SendFrame("not JSON")
	server.SendFrame(`{"type":"app.state.updated"}`)
	server.AddMessage(id, beepertest.Message{Text: "👍", ReactionTo: "1"})
	must(t, client.SetArchived(t.Context(), id, true))
	server.SendFrame(`{"type":"message.upserted","chatID":"` + id + `","entries":[{"id":7}]}`)
	must(t, second(client.Send(t.Context(), hello)))
	// The odd frame and the echo under a pending ID say only where to look.
	for _, want := range []int{0, 0, 1} {
		if event, err := events.Next(t.Context()); err != nil || event.ChatID != id || len(event.Messages) != want {
			t.Fatalf("got %+v and %v, want %d messages", event, err, want)
		}
	}
}

func TestASubscriptionEndsWithItsSocketOrToken(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	events := subscribe(t, client)
	server.DropSockets()
	wantError(t, second(events.Next(t.Context())), chat.Unavailable, "event stream ended")
	events = subscribe(t, client)
	server.Revoke(server.Token)
	wantError(t, second(events.Next(t.Context())), chat.Unavailable, "PolicyViolation")
	wantError(t, second(client.Subscribe(t.Context(), nil)), chat.AuthRequired, "chatferry login")
}

func TestARefusedSubscriptionSaysSo(t *testing.T) {
	_, client := start(t, beepertest.Quirks{})
	wantError(t, second(client.Subscribe(t.Context(), []string{"*", beepertest.WhatsAppChat})), chat.Validation, "Invalid payload")
}

func TestASocketThatIgnoresPingsIsGivenUp(t *testing.T) {
	deaf := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Write(t.Context(), websocket.MessageText, []byte(`{"type":"subscriptions.updated"}`))
			<-t.Context().Done()
			_ = conn.CloseNow()
		}
	}))
	t.Cleanup(deaf.Close)
	events := subscribe(t, connect(t, beeper.Options{URL: deaf.URL, Token: fixed("any"), Silence: 500 * time.Millisecond}))
	wantError(t, second(events.Next(t.Context())), chat.Unavailable, "stalled")
}
