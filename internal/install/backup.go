package install

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

// backupDir is under the state folder: config files hold other servers' keys, and a copy
// beside the original would end up in a dotfiles repository.
func (t Target) backupDir() string { return filepath.Join(t.sys.StateDir, "backups") }

func (t Target) backUp(original file) (string, error) {
	if err := os.MkdirAll(t.backupDir(), 0o700); err != nil || !original.exists {
		return "", err
	}
	name := t.Client.ID + time.Now().Format("-20060102-150405-") + digest(original.text)[:6] + filepath.Ext(t.File)
	path := filepath.Join(t.backupDir(), name)
	return path, atomicfile.Write(path, []byte(original.text), 0o600)
}

// An undo record remembers what removing our entry cannot tell: whether there was no file
// before, an empty one, or an empty list of servers. It holds only while nobody else edits the file.
type undo struct {
	Original []byte   `json:"original"`
	Existed  bool     `json:"existed"`
	NewDirs  []string `json:"newDirs"` // deepest first
	Written  string   `json:"written"` // the digest of the file as we left it
}

func newUndo(path string, original file) *undo {
	record := &undo{Original: []byte(original.text), Existed: original.exists}
	for dir := filepath.Dir(path); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		record.NewDirs = append(record.NewDirs, dir)
	}
	return record
}

func (t Target) undoPath() string {
	return filepath.Join(t.backupDir(), t.Client.ID+"-"+digest(t.File)[:12]+".undo")
}

// readUndo returns nil unless current is just what we last wrote.
func (t Target) readUndo(current string) *undo {
	var record undo
	data, err := os.ReadFile(t.undoPath())
	if err != nil || json.Unmarshal(data, &record) != nil || record.Written != digest(current) {
		return nil
	}
	return &record
}

func (t Target) saveUndo(record *undo, written string) error {
	if record == nil {
		return os.RemoveAll(t.undoPath())
	}
	record.Written = digest(written)
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return atomicfile.Write(t.undoPath(), data, 0o600)
}

func (u *undo) restore(path string, mode fs.FileMode) error {
	if u.Existed {
		return atomicfile.Write(path, u.Original, mode)
	}
	created, err := atomicfile.Target(path)
	if err = errors.Join(err, os.Remove(created)); err != nil {
		return err
	}
	for _, dir := range u.NewDirs {
		_ = os.Remove(dir) // fails, rightly, once the client keeps something else there
	}
	return nil
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
