package sqlite

import (
	"context"
	"database/sql"
	"sync"
)

// Lazy is a database that is opened on first use, so that starting the program costs nothing.
type Lazy struct {
	// Open is called until it first succeeds.
	Open func(ctx context.Context) (*sql.DB, error)

	mu sync.Mutex
	db *sql.DB
	// prepared is ready once Get has succeeded.
	prepared Prepared
	closed   bool
}

// Get returns the open database.
func (l *Lazy) Get(ctx context.Context) (*sql.DB, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, sql.ErrConnDone
	}
	if l.db == nil {
		db, err := l.Open(ctx)
		if err != nil {
			return nil, err
		}
		// Writers then queue in Go, where SQLite would make them sleep and poll.
		db.SetMaxOpenConns(1)
		l.db, l.prepared.DB = db, db
	}
	return l.db, nil
}

// Exec runs one statement.
func (l *Lazy) Exec(ctx context.Context, text string, args ...any) error {
	if _, err := l.Get(ctx); err != nil {
		return err
	}
	statement, err := l.prepared.statement(ctx, text)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

// QueryContext implements Querier.
func (l *Lazy) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if _, err := l.Get(ctx); err != nil {
		return nil, err
	}
	return l.prepared.QueryContext(ctx, query, args...)
}

// Transact is the function of the same name. The change must use only its transaction.
func (l *Lazy) Transact(ctx context.Context, change func(*sql.Tx) error) error {
	db, err := l.Get(ctx)
	if err != nil {
		return err
	}
	return Transact(ctx, db, change)
}

// Close closes the database if it was ever opened.
func (l *Lazy) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.db == nil {
		return nil
	}
	return l.db.Close()
}

// ExecDurably is Exec for a database at synchronous(NORMAL), with a change that must survive a power cut.
func (l *Lazy) ExecDurably(ctx context.Context, statement string, args ...any) error {
	db, err := l.Get(ctx)
	if err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "PRAGMA synchronous = FULL"); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, statement, args...)
	_, _ = conn.ExecContext(ctx, "PRAGMA synchronous = NORMAL") // staying at FULL would only be slower
	return err
}
