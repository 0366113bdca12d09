package mcp_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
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

func TestBadInputNamesItsCauseAndSendsNothing(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, setup{})
	huge := w.Write("huge.bin", []byte{0, 1, 2})
	if err := os.Truncate(huge, 500_000_001); err != nil {
		t.Fatal(err)
	}
	for _, bad := range []struct {
		path  string
		code  chat.Code
		cause string
	}{
		{"~/missing.mp4", chat.NotFound, "missing.mp4"},
		{w.Write("empty.mp4", nil), chat.Validation, "empty"},
		{w.UserHome, chat.Validation, "folder"},
		{mediatest.Path(t, mediatest.Truncated), chat.BadMedia, "truncated.mp4"},
		{huge, chat.TooLarge, "500"},
		{w.Write(".aws/config", []byte("words")), chat.Forbidden, "hidden"},
	} {
		if text := c.refused(bad.code, "send_file", toAlice, bad.path); !strings.Contains(text, bad.cause) {
			t.Errorf("%q does not mention %q", text, bad.cause)
		}
	}
	fine := mediatest.Path(t, mediatest.Fine)
	c.refused(chat.NotFound, "send_file", `{"chatID": "!nobody:beeper.local", "filePath": %s}`, fine)
	c.refused(chat.Unsupported, "send_file", `{"chatID": %s, "filePath": %s}`, beepertest.ReadOnlyChat, fine)
	for _, arguments := range []string{`{"filePath": %s}`, `{"chatID": "1", "filePath": %s, "convert": "maybe"}`, `{"chatID": "1", "filePath": %s, "caption": "x"}`} {
		c.refused(chat.Validation, "send_file", arguments, fine)
	}
	if requests := w.Beeper.Requests(beepertest.RouteUpload, beepertest.RouteSend); requests > 0 {
		t.Errorf("%d uploads or sends", requests)
	}
	_ = w.Beeper.Close()
	c.refused(chat.Unavailable, "send_file", `{"chatID": %s, "filePath": %s}`, bob, fine)
}

func TestAFineVideoGoesByteForByteUnderATrueName(t *testing.T) {
	w := apptest.New(t)
	got := use[answer](connect(t, w, setup{}), "send_file", toAlice, mediatest.Copy(t, mediatest.Fine, "clip.bin"))
	arrived := w.Beeper.Received(alice)[0]
	if content, _ := os.ReadFile(arrived.Path); !bytes.Equal(content, mediatest.Read(t, mediatest.Fine)) || arrived.FileName != "clip.mp4" || got.Action != "none" || got.Reasons == nil {
		t.Errorf("got %+v, and the chat %+v", got, arrived)
	}
}

func TestWithoutFFmpegAVideoGoesWithAWarningAndNoLocation(t *testing.T) {
	w := apptest.New(t)
	mediatest.HideFFmpeg(t)
	c, clip := connect(t, w, setup{}), mediatest.Path(t, mediatest.Phone)
	got := use[answer](c, "send_file", toAlice, clip)
	if content, _ := os.ReadFile(w.Beeper.Received(alice)[0].Path); bytes.Contains(content, []byte(mediatest.Location)) || !strings.Contains(got.Warning, "install") {
		t.Errorf("got %+v", got)
	}
	c.refused(chat.Unsupported, "send_file", `{"chatID": %s, "filePath": %s, "convert": "always"}`, alice, clip)
}

func TestInspectSendsNothingAndListsOnlyWhatMayBeRead(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, setup{})
	w.Write("Movies/id_rsa", []byte("words"))
	got := use[answer](c, "inspect_file", `{"filePath": %s}`, w.Write("Movies/clip.mov", mediatest.Read(t, mediatest.Phone)))
	if got.Action != "encode" || !slices.Contains(got.Reasons, "location metadata") || w.Beeper.Requests() > 0 {
		t.Errorf("got %+v", got)
	}
	folder := use[struct {
		Entries  []struct{ Name, Kind string }
		Withheld int
	}](c, "inspect_file", `{"filePath": "~/Movies"}`)
	if len(folder.Entries) != 1 || folder.Entries[0].Kind != "video" || folder.Withheld != 1 {
		t.Errorf("got %+v", folder)
	}
	c.refused(chat.Forbidden, "inspect_file", `{"filePath": "~/.chatferry"}`)
}

func TestDownloadsObeyTheFileRules(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, setup{})
	id := w.Beeper.AddMessage(alice, beepertest.Message{Attachments: []beepertest.Attachment{{FileName: "a.txt", Data: []byte("words"), Transcription: "hello"}}}).ID
	const saveAs = `{"chatID": %s, "messageID": %s, "outputPath": %s}`
	if got := use[answer](c, "download_attachment", saveAs, alice, id, "kept/b.txt"); got.Path != filepath.Join(w.Downloads, "kept", "b.txt") || got.Transcription != "hello" {
		t.Errorf("got %+v", got)
	}
	for _, closed := range []string{"~/.bashrc", "~/.chatferry/style.md", "~/.ssh/", "~/Library/LaunchAgents/a.plist"} {
		c.refused(chat.Forbidden, "download_attachment", saveAs, alice, id, closed)
	}
}

func TestAPreviewShowsAVideoAPhotoAndAText(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, setup{})
	id := w.Beeper.AddMessage(alice, beepertest.Message{Attachments: []beepertest.Attachment{{FileName: "a.mov", Path: mediatest.Path(t, mediatest.Phone)}}}).ID
	photo := mediatest.Make(t, "photo.png", "-f lavfi -i testsrc2=s=64x48 -frames:v 1")
	for want, result := range map[string]*sdk.CallToolResult{
		`"frameSeconds":[0`: c.call("download_attachment", `{"chatID": %s, "messageID": %s, "preview": true}`, alice, id),
		`"kind":"image"`:    c.call("inspect_file", `{"filePath": %s, "preview": true}`, photo),
	} {
		picture, ok := result.Content[len(result.Content)-1].(*sdk.ImageContent)
		if !ok || !strings.Contains(textOf(result), want) || !bytes.HasPrefix(picture.Data, []byte("\xff\xd8")) {
			t.Errorf("got %s", textOf(result))
		}
	}
	text := use[struct{ OpeningText string }](c, "inspect_file", `{"filePath": %s, "preview": true}`, w.Write("a.csv", []byte("a,b\n1,2\n")))
	if text.OpeningText != "a,b\n1,2\n" {
		t.Errorf("got %q", text.OpeningText)
	}
}

func TestEachKindArrivesInItsFormUnderATrueName(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, setup{})
	for i, send := range []struct{ path, options, want string }{
		{mediatest.Path(t, mediatest.SoundOnly), `"as": "voice"`, "voice sound.ogg"},
		{mediatest.Make(t, "loop.gif", "-f lavfi -i testsrc2=s=65x49:d=0.3"), `"as": "auto"`, "gif loop.mp4"},
		{mediatest.Make(t, "scan.bmp", "-f lavfi -i testsrc2=s=64x48 -frames:v 1"), `"fileName": "Dr. No"`, "image Dr. No.jpg"},
		{mediatest.Path(t, mediatest.Phone), `"as": "file"`, "file phone.mov"},
		{w.Write("Makefile", []byte("all:\n")), `"convert": "auto"`, "file Makefile"},
		{w.Write("a.pdf", []byte("%PDF-1.7\n")), `"fileName": "Report 2026.06"`, "file Report 2026.06.pdf"},
	} {
		use[answer](c, "send_file", `{"chatID": %s, "filePath": %s, `+send.options+`}`, alice, send.path)
		if got := w.Beeper.Received(alice)[i]; got.Type+" "+got.FileName != send.want {
			t.Errorf("got %+v, want %s", got, send.want)
		}
	}
}
