package atomicfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestWriteReplacesContentAndModeAndLeavesNothingElse(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	must(t, os.WriteFile(path, []byte("a longer old text"), 0o644))
	must(t, atomicfile.Write(path, []byte("new"), 0o600))

	wantContent(t, path, "new")
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode is %v", info.Mode())
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("folder holds %v", entries)
	}
}

func TestWriteGoesThroughLinksEvenToAMissingFile(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "dotfiles", "app"), 0o700))
	must(t, os.Symlink(filepath.Join(dir, "dotfiles", "app"), filepath.Join(dir, "app")))
	link := filepath.Join(dir, "app", "link")
	must(t, os.Symlink(filepath.Join("..", "real"), link))

	for _, content := range []string{"first", "second"} {
		must(t, atomicfile.Write(link, []byte(content), 0o600))
		wantContent(t, filepath.Join(dir, "dotfiles", "real"), content)
	}
	if _, err := os.Readlink(link); err != nil {
		t.Errorf("the link is gone: %v", err)
	}
}

func TestWriteTakesABareFileName(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, atomicfile.Write("file", []byte("new"), 0o600))
	wantContent(t, "file", "new")
}

func TestAFailedWriteNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	loop, missing := filepath.Join(dir, "loop"), filepath.Join(dir, "missing", "file")
	must(t, os.Symlink(loop, loop))
	for _, path := range []string{dir, loop, missing} {
		err := atomicfile.Write(path, nil, 0o600)
		if err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("writing %s: %v", path, err)
		}
		if path == missing && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v is not fs.ErrNotExist", err)
		}
	}
}
