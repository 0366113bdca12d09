package fixcli_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/fixcli"
	"github.com/chatferry/chatferry/internal/mediatest"
)

// inFolder moves the test into a new folder that holds fixtures under the given names.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	folder := t.TempDir()
	for name, fixture := range files {
		path, content := filepath.Join(folder, name), []byte("words")
		if fixture != "" {
			content = mediatest.Read(t, fixture)
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("CHATFERRY_HOME", t.TempDir())
	t.Chdir(folder)
}

func fixVideo(t *testing.T, wantCode int, args ...string) (output string) {
	t.Helper()
	var both bytes.Buffer
	c := &console.Console{Out: &both, Err: &both}
	if code := c.Run(t.Context(), fixcli.Command(c), args); code != wantCode {
		t.Fatalf("%q: exit code %d, want %d\n%s", args, code, wantCode, &both)
	}
	return both.String()
}

func wantFiles(t *testing.T, folder string, want ...string) {
	t.Helper()
	var got []string
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	})
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

func wantText(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, output)
		}
	}
}

type line struct {
	Input, Output, Action, Error string
	Reasons, ReasonCodes         []string
	SizeBytes                    int64
}

func lineOf(t *testing.T, output string) (l line) {
	t.Helper()
	if err := json.Unmarshal([]byte(output), &l); err != nil {
		t.Fatalf("%q: %v", output, err)
	}
	return l
}

func TestAFixLandsBesideItsInputAndAFineVideoIsLeftAlone(t *testing.T) {
	const odd = "-it's 100%d é.MOV"
	inFolder(t, map[string]string{odd: mediatest.Phone, "fine.mp4": mediatest.Fine})
	fixed := lineOf(t, fixVideo(t, 0, "--json", "--", odd))
	if info, err := os.Stat(fixed.Output); err != nil || info.Size() != fixed.SizeBytes || fixed.Action != "encode" || !slices.Contains(fixed.ReasonCodes, "rotation") {
		t.Errorf("got %+v, %v", fixed, err)
	}
	if fine := lineOf(t, fixVideo(t, 0, "--json", "fine.mp4")); fine.Action != "none" || fine.Output != "fine.mp4" || fine.Reasons == nil {
		t.Errorf("got %+v", fine)
	}
	wantFiles(t, ".", odd, "-it's 100%d é.fixed.mp4", "fine.mp4")
	fixVideo(t, 0, "--check", fixed.Output)
}

func TestCheckWritesNothingAndExitsWithThree(t *testing.T) {
	inFolder(t, map[string]string{"a.mov": mediatest.Phone})
	wantText(t, fixVideo(t, 3, "--check", "."), "needs an encode", "video codec hevc")
	wantFiles(t, ".", "a.mov")
}

func TestAFolderIsMirroredWithDistinctNamesAndOneBadFileFailsAlone(t *testing.T) {
	inFolder(t, map[string]string{
		"in/clip.mkv": mediatest.Matroska, "in/clip.mp4": mediatest.Fine, "in/deep/video.bin": mediatest.Located, "in/cut.mp4": mediatest.Truncated,
		"in/notes.txt": "", "in/song.m4a": mediatest.SoundOnly, "in/.hidden.mp4": mediatest.Located, "in/old.fixed.mp4": mediatest.Fine,
	})
	wantText(t, fixVideo(t, 1, "--out-dir", "out", "in"), "cut.mp4: BAD_MEDIA", "2 fixed, 1 fine, 1 failed, 4 skipped", "before", "after")
	wantFiles(t, "out", "clip-mp4.fixed.mp4", "clip.fixed.mp4", "deep/video.fixed.mp4")
}

func TestNothingIsReplacedWithoutForceAndAnInputNever(t *testing.T) {
	inFolder(t, map[string]string{"a.mp4": mediatest.Located, "a.fixed.mp4": ""})
	wantText(t, fixVideo(t, 1, "a.mp4"), "--force")
	if kept, _ := os.ReadFile("a.fixed.mp4"); string(kept) != "words" {
		t.Error("the file was replaced")
	}
	fixVideo(t, 0, "--force", "a.mp4")
	wantText(t, fixVideo(t, 1, "--force", "-o", "a.mp4", "a.mp4"), "never replaced")
	wantFiles(t, ".", "a.fixed.mp4", "a.mp4")
}

func TestBadInputAndBadUsageAreToldApart(t *testing.T) {
	inFolder(t, map[string]string{"text.mp4": "", "a.mp4": mediatest.Fine})
	for input, want := range map[string]string{"text.mp4": "BAD_MEDIA", "missing.mp4": "NOT_FOUND"} {
		if got := lineOf(t, fixVideo(t, 1, "--json", input)); got.Input != input || !strings.HasPrefix(got.Error, want) {
			t.Errorf("got %+v", got)
		}
	}
	for _, args := range [][]string{{}, {"--max-size", "16", "a.mp4"}, {"--max-size", "1,5MB", "a.mp4"}, {"--for", "pigeon", "a.mp4"}, {"-o", "b.mp4", "a.mp4", "text.mp4"}} {
		fixVideo(t, 2, args...)
	}
	mediatest.HideFFmpeg(t)
	wantText(t, fixVideo(t, 1, "--check", "a.mp4"), "install")
}

func TestCompletionsComeFromAFlagSoThatEveryWordIsAFile(t *testing.T) {
	inFolder(t, map[string]string{"completion": mediatest.Fine, "help": mediatest.Fine})
	for _, name := range []string{"completion", "help"} {
		wantText(t, fixVideo(t, 0, name), name+": fine as it is")
	}
	for shell, want := range map[string]string{
		"bash": "complete -o default -F __start_fix-video", "zsh": "#compdef fix-video", "fish": "complete -c fix-video", "powershell": "Register-ArgumentCompleter",
	} {
		wantText(t, fixVideo(t, 0, "--completion", shell), want)
	}
	wantText(t, fixVideo(t, 0, "__complete", "a.mov", "--for", ""), "telegram")
	fixVideo(t, 2, "--completion", "bash", "help")
}

func TestAResultFitsItsNetworkAndComesWithASheet(t *testing.T) {
	inFolder(t, nil)
	silent := mediatest.Make(t, "silent.mp4", "-f lavfi -i testsrc2=s=160x96:d=1 -c:v libx264 -pix_fmt yuv420p -movflags +faststart")
	got := lineOf(t, fixVideo(t, 0, "--json", "--for", "Telegram", "--preview", "sheet.jpg", "-o", "out/", silent))
	if sheet, _ := os.ReadFile("sheet.jpg"); !slices.Contains(got.ReasonCodes, "no-audio") || !bytes.HasPrefix(sheet, []byte("\xff\xd8")) {
		t.Errorf("got %+v and a sheet of %d bytes", got, len(sheet))
	}
	wantFiles(t, ".", "out/silent.fixed.mp4", "sheet.jpg")
}
