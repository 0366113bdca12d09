// Package workdir gives each process a locked folder for its temporary files.
//
// The lock is how other processes tell the living from the dead: only when it is free
// are the folder's files swept and its owner's jobs counted as interrupted.
package workdir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	lockSuffix = ".lock"
	// A note holds the path of a partial file that lies outside the folder.
	noteSuffix    = ".note"
	partialPrefix = ".chatferry-"
)

// Dir is this process's work folder. It is created on first use.
type Dir struct {
	root string

	mu   sync.Mutex
	id   string
	lock *flock.Flock
}

// New returns the work folder under a state folder.
func New(home string) *Dir { return &Dir{root: filepath.Join(home, "work")} }

// ID names this process to others, which can ask Alive about it.
func (d *Dir) ID() (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.id == "" {
		if err := d.claim(rand.Text()); err != nil {
			return "", err
		}
	}
	return d.id, nil
}

func (d *Dir) claim(id string) error {
	if err := os.MkdirAll(d.root, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(d.root, id+lockSuffix))
	if err := lock.Lock(); err != nil {
		return err
	}
	if _, err := os.Stat(lock.Path()); errors.Is(err, fs.ErrNotExist) {
		return lock.Close() // swept between its creation and its locking; the caller tries another
	}
	if err := os.Mkdir(filepath.Join(d.root, id), 0o700); err != nil {
		return errors.Join(err, lock.Close())
	}
	d.id, d.lock = id, lock
	return nil
}

// Scratch creates an empty folder for one task, which removes it when done.
func (d *Dir) Scratch() (string, error) {
	id, err := d.ID()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(filepath.Join(d.root, id), "")
}

// Alive reports whether the process with this ID still runs. When in doubt, it does.
func (d *Dir) Alive(id string) bool {
	lock, free := d.tryLock(id)
	_ = lock.Close()
	return !free
}

// tryLock takes a shared lock, so that two processes asking at once do not take each other for the owner.
func (d *Dir) tryLock(id string) (lock *flock.Flock, free bool) {
	lock = flock.New(filepath.Join(d.root, id+lockSuffix), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	return lock, free || errors.Is(err, fs.ErrNotExist)
}

// Sweep removes what dead processes left behind.
func (d *Dir) Sweep() {
	entries, _ := os.ReadDir(d.root) // nothing to sweep is the usual reason
	for _, entry := range entries {
		id := strings.TrimSuffix(entry.Name(), lockSuffix)
		lock, free := d.tryLock(id)
		if free {
			_ = d.remove(id) // the next sweep tries again
		}
		_ = lock.Close()
		if free {
			_ = os.Remove(lock.Path()) // Windows removes a file only once it is closed
		}
	}
}

func (d *Dir) remove(id string) error {
	folder := filepath.Join(d.root, id)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), noteSuffix) {
			continue
		}
		if partial, err := os.ReadFile(filepath.Join(folder, entry.Name())); err == nil && strings.HasPrefix(filepath.Base(string(partial)), partialPrefix) {
			_ = os.Remove(string(partial))
		}
	}
	_ = os.Remove(folder + lockSuffix)
	return os.RemoveAll(folder)
}

// Close removes the folder and releases its lock.
func (d *Dir) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.id == "" {
		return nil
	}
	err := errors.Join(d.lock.Close(), d.remove(d.id))
	d.id = ""
	return err
}
