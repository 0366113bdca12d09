package outbox_test

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// post puts a file in the family's chat, and returns the request that fetches it.
func (s scene) post(name string, content []byte) outbox.DownloadRequest {
	message := s.Beeper.AddMessage(family, beepertest.Message{Attachments: []beepertest.Attachment{{FileName: name, Data: content}}})
	return outbox.DownloadRequest{From: outbox.Selection{ChatID: family}, MessageID: message.ID}
}

func holds(path string, want []byte) bool {
	content, err := os.ReadFile(path)
	return err == nil && bytes.Equal(content, want)
}

func TestADownloadIsExactAndOnlyAnUnplayableVideoGetsACopy(t *testing.T) {
	s := newScene(t)
	for name, wantCopy := range map[string]bool{mediatest.Phone: true, mediatest.PCM: true, mediatest.Located: false, mediatest.Truncated: false} {
		content := mediatest.Read(t, name)
		got := only(s.download(s.post(name, content)))
		if got.Path != filepath.Join(s.Downloads, name) || !holds(got.Path, content) || got.SizeBytes != int64(len(content)) || (got.FixedPath != "") != wantCopy {
			t.Errorf("%s: got %+v", name, got)
		}
		if fixed, err := probe.Inspect(t.Context(), got.FixedPath); wantCopy && (err != nil || fixed.Video.Codec != "h264" || fixed.Audio.Codec != "aac") {
			t.Errorf("%s: the copy is %+v, %v", name, fixed, err)
		}
	}
	never := s.post("never.mov", mediatest.Read(t, mediatest.Phone))
	never.Convert = transcode.Never
	if got := only(s.download(never)); got.FixedPath != "" || len(got.Reasons) == 0 || got.Height != 160 {
		t.Errorf("got %+v", got)
	}
}

func TestASendersNameStaysInTheFolderAndReplacesNothing(t *testing.T) {
	s := newScene(t)
	for _, c := range []struct{ sent, saved string }{
		{"../../.profile.txt", "profile.txt"}, {"profile.txt", "profile (2).txt"}, {"", "file.txt"}, {"Cookies.txt", "received-Cookies.txt"},
	} {
		if got := only(s.download(s.post(c.sent, []byte("words "+c.sent)))); got.Path != filepath.Join(s.Downloads, c.saved) || !holds(got.Path, []byte("words "+c.sent)) {
			t.Errorf("%q: got %+v", c.sent, got)
		}
	}
}

func TestAnAssistantOverwritesOnlyAnEarlierDownload(t *testing.T) {
	s := newScene(t)
	thesis := s.Write("thesis.txt", []byte("years of work"))
	earlier := only(s.download(s.post("a.txt", []byte("old")))).Path
	request := s.post("b.txt", []byte("new"))
	for _, c := range []struct {
		output    string
		overwrite bool
		failure   string
	}{{thesis, true, "FORBIDDEN"}, {earlier, false, "VALIDATION"}, {earlier, true, ""}} {
		request.Output, request.Overwrite = c.output, c.overwrite
		if got := only(s.download(request)); !strings.HasPrefix(failureOf(got.Result), c.failure) || holds(c.output, []byte("new")) != (c.failure == "") {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestADownloadCutShortIsRetriedAndLeavesNoPartialFile(t *testing.T) {
	s := newScene(t)
	content := bytes.Repeat([]byte("words "), 10_000)
	request := s.post("a.txt", content)
	s.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteServe, CutBody: true, Times: 4})
	failed := only(s.download(request))
	if left, _ := os.ReadDir(s.Downloads); failed.Status != outbox.Failed || !strings.HasPrefix(failureOf(failed.Result), "UNAVAILABLE") || len(left) > 0 {
		t.Errorf("got %+v, leaving %v", failed, left)
	}
	if got := only(s.download(request)); !holds(got.Path, content) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryKindOfURLWorksAndItsKeyIsNeverStored(t *testing.T) {
	s := newScene(t)
	message := s.Beeper.AddMessage(beepertest.MatrixChat, beepertest.Message{Sender: beepertest.Self, Attachments: []beepertest.Attachment{
		{FileName: "a.txt", Data: []byte("first")}, {FileName: "b.txt", Data: []byte("second")},
	}})
	for _, link := range []string{
		message.Attachments[1].URL + "?encryptedFileInfoJSON=" + beepertest.MediaKey,
		"beeper-mcp://attachments/" + beepertest.MatrixChat + "/" + message.ID + "/1",
		"beeper-mcp://attachments/" + url.PathEscape(beepertest.MatrixChat) + "/" + message.ID + "/1",
		"beeper-mcp://attachments/" + s.Beeper.Chat(beepertest.MatrixChat).LocalID + "/" + message.ID + "/1",
	} {
		if got := only(s.download(outbox.DownloadRequest{URL: link})); !holds(got.Path, []byte("second")) {
			t.Errorf("%s: got %+v", link, got)
		}
	}
	stored, _ := filepath.Glob(filepath.Join(s.Home, "*.db*"))
	for _, path := range stored {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(beepertest.MediaKey)) {
			t.Errorf("%s holds the media key", path)
		}
	}
}

func TestAPeriodSkipsWhatIsAlreadyThere(t *testing.T) {
	s := newScene(t)
	s.post("same.txt", []byte("one"))
	s.post("same.txt", []byte("two"))
	request := outbox.DownloadRequest{From: outbox.Selection{ChatID: family, Since: "yesterday"}, Folder: "~/June"}
	s.download(request)
	s.post("same.txt", []byte("three"))
	job := s.download(request)
	if got := job.Summary(); got.Status != outbox.Done || got.Counts[outbox.Skipped] != 2 || s.Beeper.Requests(beepertest.RouteServe) != 3 {
		t.Errorf("got %+v", got)
	}
	for i, want := range []string{"one", "two", "three"} {
		if path := job.Items[i].Result.Path; !holds(path, []byte(want)) {
			t.Errorf("%s does not hold %q", path, want)
		}
	}
}

func TestAFixedCopyNeverPassesForItsOriginal(t *testing.T) {
	s := newScene(t)
	content := mediatest.Read(t, mediatest.PCM)
	s.post("clip.mov", content)
	request := outbox.DownloadRequest{From: outbox.Selection{ChatID: family, Since: "yesterday"}}
	if err := os.Remove(only(s.download(request)).Path); err != nil {
		t.Fatal(err)
	}
	if got := only(s.download(request)); got.Status != outbox.Done || !holds(got.Path, content) {
		t.Errorf("got %+v", got)
	}
}
