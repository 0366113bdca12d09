package whatsapp

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/store/sqlstore"
	driver "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
	"modernc.org/sqlite/vfs/xts"

	"github.com/chatferry/chatferry/internal/sqlite"
)

// session is whatsmeow's own database: the device's keys, encrypted page by page below SQLite.
type session struct {
	device *store.Device
	db     *sql.DB
	cipher io.Closer
}

func sessionPath(dir string) string { return filepath.Join(dir, "session.db") }

// HasSession reports whether dir holds a session, readable or not. A new key must not be made while it does.
func HasSession(dir string) bool {
	_, err := os.Lstat(sessionPath(dir))
	return !errors.Is(err, fs.ErrNotExist)
}

func createSession(ctx context.Context, options Options) (*session, error) {
	file, err := os.OpenFile(sessionPath(options.Dir), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	_ = file.Close() // nothing was written
	created, err := openSession(ctx, options)
	if err != nil {
		return nil, errors.Join(err, removeSession(options.Dir))
	}
	return created, nil
}

// openSession words its errors for the user.
func openSession(ctx context.Context, options Options) (*session, error) {
	const advice = "the file is untouched: restore the key in the system's secret store, or run `" + loginCommand + " --force`"
	if len(options.SessionKey) != xts.KeySize {
		return nil, errors.New("the key of the saved session is missing; " + advice)
	}
	vfs, cipher, err := xts.Register("", options.SessionKey)
	if err != nil {
		return nil, err
	}
	s := &session{cipher: cipher}
	s.db, err = sql.Open("sqlite", sqlite.URI(sessionPath(options.Dir), url.Values{
		"vfs":     {vfs},
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(30000)", "foreign_keys(1)", "journal_mode(TRUNCATE)", "secure_delete(ON)", "cache_size(-1000)"},
	}))
	if err != nil {
		return nil, errors.Join(err, cipher.Close())
	}
	container := sqlstore.NewWithDB(s.db, "sqlite", libraryLog{options.Logger})
	if err = container.Upgrade(ctx); err == nil {
		s.device, err = container.GetFirstDevice(ctx)
	}
	if err == nil {
		s.device.Container = lasting{container}
		return s, nil
	}
	_ = s.close() // err says more
	if failure, ok := errors.AsType[*driver.Error](err); ok && failure.Code() == sqlite3.SQLITE_NOTADB {
		return nil, errors.New("the saved session cannot be decrypted with this key; " + advice)
	}
	return nil, fmt.Errorf("the session in %s cannot be opened: %w", sessionPath(options.Dir), err)
}

// lasting keeps whatsmeow from deleting the device at a logout, which swaps its stores under
// goroutines that still use them. The whole file is removed instead, once the connection has stopped.
type lasting struct{ store.DeviceContainer }

var errRemovedLater = errors.New("the session is removed after the connection stops")

func (lasting) DeleteDevice(context.Context, *store.Device) error { return errRemovedLater }

func (l lasting) PutDevice(ctx context.Context, device *store.Device) error {
	err := l.DeviceContainer.PutDevice(ctx, device)
	if device.Container != l { // the first save resets it
		device.Container = l
	}
	return err
}

// shrink closes the idle connections, and with them their caches.
func (s *session) shrink() {
	s.db.SetMaxIdleConns(0)
	s.db.SetMaxIdleConns(2) // the default
}

func (s *session) close() error {
	err := s.db.Close()
	// whatsmeow does not wait for its own goroutines, and one may be finishing a statement.
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		if busy := s.cipher.Close(); !errors.Is(busy, xts.ErrInUse) || time.Now().After(deadline) {
			return errors.Join(err, busy)
		}
	}
}

func removeSession(dir string) error {
	return errors.Join(os.RemoveAll(sessionPath(dir)), os.RemoveAll(sessionPath(dir)+"-journal"))
}

// setSessionAside keeps an unreadable session under another name, in case its key turns up.
func setSessionAside(dir string) error {
	aside, err := os.MkdirTemp(dir, "unreadable-session-")
	if err != nil {
		return err
	}
	for _, suffix := range []string{"-journal", ""} {
		if err := os.Rename(sessionPath(dir)+suffix, sessionPath(aside)+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
