package cli_test

import (
	"strings"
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

func TestAChatIsNeverGuessed(t *testing.T) {
	w := apptest.New(t)
	twin := w.Beeper.AddChat(beepertest.Chat{Title: "Bob", Participants: []beepertest.User{beepertest.Carol}})
	note := w.Write("a.txt", []byte("words"))
	run(t, "send", "Fam", note).expect(1, "NOT_FOUND", beepertest.FamilyGroup)
	run(t, "send", "Bob", note).expect(1, "several chats", twin.ID, beepertest.SignalChat)
	run(t, "chats", "bob").expect(0, twin.ID, "read,send")
	if uploads := len(w.Beeper.Uploads()); uploads > 0 {
		t.Errorf("%d uploads", uploads)
	}
}

func TestForwardAndDownloadTakeAPeriod(t *testing.T) {
	w := apptest.New(t)
	posted := w.Beeper.AddMessage(beepertest.FamilyGroup, beepertest.Message{Attachments: []beepertest.Attachment{
		{FileName: "\x1b[2Jclip.mov", MIME: "video/quicktime", Path: mediatest.Path(t, mediatest.Phone)},
	}})
	forward := []string{"forward", "--from", "Family", "--to", "Alice", "Bob", "--since", "yesterday", "--type", "video"}
	dry := run(t, append(forward, "--dry-run")...).expect(0, "message "+posted.ID, "-> Alice", "-> Bob", "2 planned")
	if strings.Contains(dry.stdout, "\x1b") || len(w.Beeper.Uploads()) > 0 {
		t.Errorf("the dry run sent something, or let an escape through: %q", dry.stdout)
	}
	run(t, forward...).expect(0, "2 sent")
	run(t, "jobs").expect(0, "send", "2 sent")
	run(t, "download", "Family", "--since", "today", "--out-dir", "~/June").expect(0, "clip.fixed.mp4", "1 done")
	run(t, "download", "Family", "--since", "01/02/2026").expect(1, "ambiguous")
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	apptest.New(t)
	for _, args := range [][]string{
		{"snd"}, {"send", "Alice"}, {"send", "Alice", "a", "--convert", "maybe"}, {"forward", "--to", "Bob"}, {"download", "Family"}, {"--toolsets", "nope"},
		{"forward", "--from", "Family", "--to", "Alice", "--sender", "Aunt", "Carol"},
	} {
		run(t, args...).expect(2, "--help")
	}
}

func TestDoctorSaysWhatIsWrong(t *testing.T) {
	w := apptest.New(t)
	run(t, "doctor").expect(0, "connected")
	mediatest.HideFFmpeg(t)
	_ = w.Beeper.Close()
	run(t, "doctor").expect(1, "FAIL  ffmpeg", "install", "FAIL  beeper")
	w.Configure(`"allowlist": []`)
	run(t, "doctor").expect(1, "FAIL  config", "allowlist")
	run(t).expect(1, "allowlist")
}
