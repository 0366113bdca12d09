package mcp_test

import (
	"slices"
	"testing"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/probe"
)

// answer is the result of any tool that gives a job.
type answer struct {
	outbox.ItemReport
	Total      int
	Counts     map[outbox.Status]int
	Items      []outbox.ItemReport
	NextOffset int
	Notices    []string
}

const (
	alice  = beepertest.WhatsAppChat
	bob    = beepertest.SignalChat
	family = beepertest.FamilyGroup

	toAlice = `{"chatID": "` + alice + `", "filePath": %s}`
)

func TestAPhoneVideoArrivesFixedWithItsReasons(t *testing.T) {
	w := apptest.New(t)
	w.Write("Movies/-été 🎉 '%d'.MOV", mediatest.Read(t, mediatest.Phone))
	got := use[answer](connect(t, w, setup{}), "send_file", `{"chatID": %s, "filePath": "~/Movies/-été 🎉 '%%d'.MOV", "text": "look", "quality": null}`, alice)

	if got.Status != outbox.Sent || got.Action != "encode" || got.MessageID == "" || got.JobID == "" || got.ConvertedFrom == "" {
		t.Errorf("got %+v", got)
	}
	for _, reason := range []string{"video codec hevc", "60 fps", "full-range color", "rotation metadata (-90°)"} {
		if !slices.Contains(got.Reasons, reason) {
			t.Errorf("%q is not among %q", reason, got.Reasons)
		}
	}
	arrived := w.Beeper.Received(alice)[0]
	if arrived.FileName != "-été 🎉 '%d'.mp4" || arrived.Type != "video" || arrived.Text != "look" || arrived.Width != 96 || arrived.Height != 160 || arrived.Size != got.SizeBytes {
		t.Errorf("the chat got %+v", arrived)
	}
	file, err := probe.Inspect(t.Context(), arrived.Path)
	if err != nil || file.Video.Codec != "h264" || file.Video.Rotation != 0 || file.HasLocation {
		t.Errorf("the chat got %s, %v", file.Summary(), err)
	}
}
