package cli_test

import (
	"testing"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

func TestWatchIsBeeperWatchUnderChatferrysSettings(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Text: "hello"})
	run(t, "watch", "--once", "--since", "1h").expect(0, `{"event":"message","chat":"Alice","sender":"Alice","text":"hello"`)
	run(t, "watch", "--config", w.Write("closed.json", []byte(`{"allowed": []}`))).expect(1, "FORBIDDEN", "chatferry allow CHAT --read")
}
