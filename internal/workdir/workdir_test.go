package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func started(t *testing.T, home, folder string) (dir *Dir, scratch string, partial *Partial) {
	t.Helper()
	dir = New(home)
	t.Cleanup(func() { _ = dir.Close() })
	scratch, err := dir.Scratch()
	if err != nil {
		t.Fatal(err)
	}
	if partial, err = dir.NewPartial(folder, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(partial.Discard)
	return dir, scratch, partial
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestSweepRemovesOnlyWhatTheDeadLeft(t *testing.T) {
	home, folder := t.TempDir(), t.TempDir()
	live, liveScratch, livePartial := started(t, home, folder)
	dead, deadScratch, deadPartial := started(t, home, folder)
	if err := errors.Join(dead.lock.Close(), deadPartial.Close()); err != nil { // what the system does at a kill
		t.Fatal(err)
	}

	next := New(home)
	if !next.Alive(live.id) || next.Alive(dead.id) {
		t.Error("the living and the dead were confused")
	}
	next.Sweep()
	if !exists(liveScratch) || !exists(livePartial.Name()) {
		t.Error("a live process lost its files")
	}
	if exists(deadScratch) || exists(deadPartial.Name()) || exists(dead.lock.Path()) {
		t.Error("a dead process's files remain")
	}
}

func TestPublishReplacesOnlyWhenTold(t *testing.T) {
	folder := t.TempDir()
	_, _, partial := started(t, t.TempDir(), folder)
	path := filepath.Join(folder, "taken")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := partial.WriteString("new"); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		replace bool
		err     error
		content string
	}{{false, fs.ErrExist, "old"}, {true, nil, "new"}} {
		err := partial.Publish(path, step.replace)
		if content, _ := os.ReadFile(path); !errors.Is(err, step.err) || string(content) != step.content {
			t.Errorf("replace=%v: got %q, %v", step.replace, content, err)
		}
	}
}
