// Package sqlite opens the project's databases: owner-only, migrated, and safe to share between processes.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// Open opens or creates the database at path and applies the migrations it has not had yet.
// Migration i takes the schema from version i to i+1, so the list only ever grows.
// Each pragma, such as "synchronous(NORMAL)", overrides a default on every connection.
func Open(ctx context.Context, path string, migrations []string, pragmas ...string) (*sql.DB, error) {
	db, err := open(ctx, path, migrations, pragmas)
	if failure, ok := errors.AsType[*driver.Error](err); ok && failure.Code()&0xff == codes.SQLITE_IOERR {
		err = fmt.Errorf("%w; the disk is probably full", err) // SQLite says so only once the database is open
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string, migrations, pragmas []string) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// The switch to WAL ignores the busy timeout, so processes that start together take turns.
	setup := flock.New(path + ".lock")
	if err := setup.Lock(); err != nil {
		return nil, err
	}
	defer setup.Close()
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", URI(path, url.Values{
		"_pragma": append([]string{"busy_timeout(30000)", "foreign_keys(1)", "journal_mode(WAL)"}, pragmas...),
		"_txlock": {"immediate"},
	}))
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db, migrations); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// createPrivate never opens an existing database: closing it would drop this process's locks on it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// URI names a database file for the driver, whatever characters its path holds.
func URI(path string, params url.Values) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	rooted := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: rooted, RawQuery: params.Encode()}).String()
}

func migrate(ctx context.Context, db *sql.DB, migrations []string) error {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("its format (version %d) is from a newer chatferry; update this one", version)
	}
	for ; version < len(migrations); version++ {
		err := Transact(ctx, db, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, fmt.Sprintf("%s;\nPRAGMA user_version = %d", migrations[version], version+1))
			return err
		})
		if err != nil {
			return fmt.Errorf("migrate to version %d: %w", version+1, err)
		}
	}
	return nil
}

// Transact runs change in one write transaction, which is kept only if change succeeds.
func Transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // a no-op after Commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Querier is a database or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Collect runs a query and turns each row into a value.
func Collect[T any](ctx context.Context, db Querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// Column is the scan function for a query with one column.
func Column[T any](rows *sql.Rows) (T, error) {
	var value T
	err := rows.Scan(&value)
	return value, err
}
