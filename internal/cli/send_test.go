package cli_test

import (
	"testing"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
)

func TestSendSaysWhatItFixedAndDoesNotRepeatItself(t *testing.T) {
	w := apptest.New(t)
	clip := mediatest.Path(t, mediatest.Phone)
	run(t, "send", "alice", clip).expect(0, "sent", "phone.mov -> Alice", "video codec hevc", "phone.mp4")

	again := objects[outbox.ItemReport](run(t, "send", "--json", "Alice", clip).expect(0))
	if len(again) != 1 || !again[0].Duplicate || len(w.Beeper.Received(beepertest.WhatsAppChat)) != 1 {
		t.Errorf("got %+v", again)
	}
}
