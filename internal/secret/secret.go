// Package secret keeps a token or key in the system's keyring, or in an owner-only file where there is none.
package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

var (
	// ErrNotFound means that there is no such secret, so making a new one loses nothing.
	ErrNotFound = errors.New("no secret is saved")
	// ErrUnreachable means that the secret exists, in a keyring that is locked or out of reach.
	ErrUnreachable = errors.New("the keyring is locked or out of reach")
)

// Options say which secret a Store holds.
type Options struct {
	Name string // such as "beeper-token"; it becomes a file name
	Home string // the state folder; each has secrets of its own
	File string // when set, the secret lives in this plain file and nowhere else
}

// A Store holds one secret, which is text: encode a binary key first. It is safe for use by many
// goroutines and processes. Setting CHATFERRY_KEYRING=off keeps it away from the keyring.
//
// A secret in the keyring leaves a marker file under Home. That tells "out of reach" from "never
// saved", and lets the second be answered without asking the keyring at all.
type Store struct {
	name string
	file string  // where it exists, it is newer than the keyring's entry
	ring keyring // nil for a forced file
}

// New returns the store for one secret. It touches neither the disk nor the keyring.
func New(opts Options) *Store {
	if opts.File != "" {
		return &Store{name: opts.Name, file: opts.File}
	}
	return &Store{
		name: opts.Name,
		file: filepath.Join(opts.Home, "secrets", opts.Name),
		ring: systemKeyring{off: os.Getenv("CHATFERRY_KEYRING") == "off"},
	}
}

func (s *Store) marker() string { return s.file + ".keyring" }

// Get returns the secret, ErrNotFound or ErrUnreachable. A secret in a file moves into the keyring once there is one.
func (s *Store) Get() (string, error) {
	value, err := readText(s.file)
	if s.ring == nil {
		return value, err
	}
	if err == nil {
		s.promote()
	}
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	account, err := readText(s.marker())
	if err != nil {
		return "", err
	}
	value, err = s.ring.get(account)
	return value, s.explain(err)
}

// Set saves the secret, in the keyring if one is ready and in the file otherwise.
func (s *Store) Set(value string) error {
	if err := os.MkdirAll(filepath.Dir(s.file), 0o700); err != nil {
		return err
	}
	if s.ring == nil {
		return atomicfile.Write(s.file, []byte(value+"\n"), 0o600)
	}
	lock := s.lock()
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if s.ring.ready() && s.putInKeyring(value) == nil {
		return nil
	}
	return atomicfile.Write(s.file, []byte(value+"\n"), 0o600)
}

// Delete removes the secret. It is no error if there is none.
func (s *Store) Delete() error {
	if s.ring == nil || !exists(filepath.Dir(s.file)) {
		return remove(s.file)
	}
	lock := s.lock()
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if exists(s.marker()) {
		// An entry that the file has superseded is not worth failing for.
		if err := s.ring.delete(s.account()); err != nil && !errors.Is(err, ErrNotFound) && !exists(s.file) {
			return s.explain(err)
		}
	}
	return errors.Join(remove(s.marker()), remove(s.file))
}

// Where names the place that holds the secret: a file's path, or a keyring such as "the macOS Keychain".
// It returns "" when there is none.
func (s *Store) Where() string {
	switch {
	case exists(s.file):
		return s.file
	case s.ring != nil && exists(s.marker()):
		return keyringName()
	default:
		return ""
	}
}

func (s *Store) lock() *flock.Flock { return flock.New(s.file + ".lock") }

// account names the keyring's entry after the file it stands for, so a second Home never writes over the first's.
// Reading goes by the marker instead, so a Home that was moved keeps its secrets.
func (s *Store) account() string {
	dir, _ := filepath.Abs(filepath.Dir(s.file))
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return filepath.Join(dir, s.name)
}

// promote moves the file into the keyring. If it cannot, the file stays and the next Get tries again.
func (s *Store) promote() {
	if !s.ring.ready() {
		return
	}
	lock := s.lock()
	if locked, _ := lock.TryLock(); !locked {
		return
	}
	defer lock.Close()
	// Another process may have changed the secret since the caller read it.
	if value, err := readText(s.file); err == nil {
		_ = s.putInKeyring(value)
	}
}

// putInKeyring gives up the file only once the keyring has handed the same value back.
func (s *Store) putInKeyring(value string) error {
	account := s.account()
	if err := s.ring.set(account, value); err != nil {
		return err
	}
	if saved, err := s.ring.get(account); err != nil || saved != value {
		return errors.New("the keyring did not keep the secret")
	}
	if err := atomicfile.Write(s.marker(), []byte(account+"\n"), 0o600); err != nil {
		return err
	}
	return remove(s.file)
}

func (s *Store) explain(err error) error {
	if err == nil || errors.Is(err, ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w (%w): %s is in %s; unlock it, or run this from your desktop session",
		ErrUnreachable, err, s.name, keyringName())
}

// readText takes a pasted token as an editor saves it, or as PowerShell's > does, in UTF-16.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return "", err
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return "", ErrNotFound
	}
	return text, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
