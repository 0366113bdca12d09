// Package mirror is the local copy of a WhatsApp account: chats, people and messages in SQLite,
// with full-text search. WhatsApp keeps no history to query, so every read is answered from here.
//
// People and groups are named by JID, without a device part. A person's phone-number and LID
// forms are one party once [Tx.Pair] has seen them together.
package mirror

import (
	"context"
	"database/sql"
	_ "embed" // the schema
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chatferry/chatferry/internal/sqlite"
)

//go:embed schema.sql
var schema string

var migrations = []string{schema, `CREATE INDEX own_history ON messages (chat, seq) WHERE own`}

// Mirror is safe for concurrent use. Reads never wait for writes.
type Mirror struct {
	dir string
	now func() time.Time
	// Either lock keeps db from being replaced. Whoever takes both takes writing first.
	writing sync.Mutex
	reading sync.RWMutex
	db      *sql.DB
	reads   *sqlite.Prepared
	closed  bool
	// erased is set while the write-ahead log may still hold the content of a removed message.
	erased atomic.Bool
}

// Path is the mirror's file in a backend's folder.
func Path(dir string) string { return filepath.Join(dir, "messages.db") }

// Open opens or creates the mirror in dir. The clock decides which messages have disappeared.
func Open(ctx context.Context, dir string, now func() time.Time) (*Mirror, error) {
	m := &Mirror{dir: dir, now: now}
	if err := m.open(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Mirror) open(ctx context.Context) error {
	db, err := sqlite.Open(ctx, Path(m.dir), migrations,
		"synchronous(FULL)", // WhatsApp forgets a message once it is acknowledged
		"secure_delete(ON)", "temp_store(MEMORY)", "journal_size_limit(4194304)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(6)
	db.SetMaxIdleConns(idleConnections)
	m.db, m.reads = db, &sqlite.Prepared{DB: db}
	return nil
}

const idleConnections = 2

// Shrink gives back the memory that a large import leaves with idle connections.
func (m *Mirror) Shrink() {
	m.reading.RLock()
	defer m.reading.RUnlock()
	m.db.SetMaxIdleConns(0)
	m.db.SetMaxIdleConns(idleConnections)
}

// Close closes the database.
func (m *Mirror) Close() error {
	m.writing.Lock()
	defer m.writing.Unlock()
	m.closed = true
	return m.db.Close()
}

// Sweep removes what has expired, and wipes the last traces of every removed message from the disk.
func (m *Mirror) Sweep(ctx context.Context) error {
	err := m.Update(ctx, func(tx *Tx) {
		now := m.now().Unix()
		tx.remove("expires <= ?", now)
		tx.exec("DELETE FROM early_revisions WHERE expires <= ?", now)
		tx.exec("DELETE FROM uploads WHERE expires <= ?", now)
	})
	if err != nil || !m.erased.Swap(false) {
		return err
	}
	m.writing.Lock()
	defer m.writing.Unlock()
	_, err = m.db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return err
}

// Note returns what [Tx.SetNote] saved under a name, or nothing.
func (m *Mirror) Note(ctx context.Context, name string) (string, error) {
	return first(fetch(ctx, m, sqlite.Column[string], "SELECT value FROM notes WHERE name = ?", name))
}

// SetNote saves a small fact about the link.
func (tx *Tx) SetNote(name, value string) {
	tx.exec("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, value)
}

// Upload returns what [Tx.SaveUpload] saved, or nil once that has expired.
func (m *Mirror) Upload(ctx context.Context, id string) ([]byte, error) {
	return first(fetch(ctx, m, sqlite.Column[[]byte], "SELECT media FROM uploads WHERE id = ? AND expires > ?", id, m.now().Unix()))
}

// SaveUpload keeps the address and keys of uploaded content, so that they stay out of its handle.
func (tx *Tx) SaveUpload(id string, media []byte, expires time.Time) {
	tx.exec("INSERT INTO uploads VALUES (?, ?, ?)", id, media, expires.Unix())
}

// Chunk is a piece of history that the phone has announced, and that is not imported yet.
type Chunk struct {
	ID     string
	Notice []byte
}

// QueueChunk remembers a chunk until [Tx.FinishChunk].
func (tx *Tx) QueueChunk(chunk Chunk) {
	tx.exec("INSERT OR IGNORE INTO history_queue VALUES (?, ?)", chunk.ID, chunk.Notice)
}

// FinishChunk forgets a chunk.
func (tx *Tx) FinishChunk(id string) {
	tx.exec("DELETE FROM history_queue WHERE id = ?", id)
}

// Chunks lists the queued chunks in order of arrival.
func (m *Mirror) Chunks(ctx context.Context) ([]Chunk, error) {
	return fetch(ctx, m, func(rows *sql.Rows) (chunk Chunk, err error) {
		err = rows.Scan(&chunk.ID, &chunk.Notice)
		return chunk, err
	}, "SELECT id, notice FROM history_queue ORDER BY rowid")
}

// Totals say how much the mirror holds.
type Totals struct{ Chats, Messages int }

// Totals reads counters, so its cost does not grow with the number of messages.
func (m *Mirror) Totals(ctx context.Context) (Totals, error) {
	return first(fetch(ctx, m, func(rows *sql.Rows) (totals Totals, err error) {
		err = rows.Scan(&totals.Chats, &totals.Messages)
		return totals, err
	}, "SELECT (SELECT count(*) FROM parties WHERE listed), messages FROM totals"))
}

// fetch is the one way to read outside a transaction.
func fetch[T any](ctx context.Context, m *Mirror, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	m.reading.RLock()
	defer m.reading.RUnlock()
	return sqlite.Collect(ctx, m.reads, scan, query, args...)
}

// first gives the zero value when nothing was found.
func first[T any](found []T, err error) (value T, _ error) {
	if len(found) > 0 {
		value = found[0]
	}
	return value, err
}
