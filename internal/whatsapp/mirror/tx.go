package mirror

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/chatferry/chatferry/internal/sqlite"
)

// Tx is one set of changes, kept whole or not at all.
// After a failure its methods do nothing, and [Mirror.Update] reports that failure.
type Tx struct {
	ctx        context.Context
	tx         *sql.Tx
	now        time.Time
	err        error
	statements map[string]*sql.Stmt
	parties    map[string]party
	unindexed  []document
	added      int
	erased     bool
	// early holds the IDs of messages that a revision waits for. It is read on first use.
	early map[string]bool
}

// Update applies changes. They are on the disk when it returns nil.
func (m *Mirror) Update(ctx context.Context, change func(*Tx)) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	// The driver starts a goroutine for each statement that can be cancelled. The transaction still can be.
	tx := &Tx{ctx: context.WithoutCancel(ctx), now: m.now(), statements: map[string]*sql.Stmt{}, parties: map[string]party{}}
	err := sqlite.Transact(ctx, m.db, func(sqlTx *sql.Tx) error {
		tx.tx = sqlTx
		change(tx)
		tx.flushIndex()
		if tx.added != 0 {
			tx.exec("UPDATE totals SET messages = messages + ?", tx.added)
		}
		return tx.err
	})
	if err != nil {
		return fmt.Errorf("write to the message store: %w", err)
	}
	if tx.erased {
		m.erased.Store(true)
	}
	return nil
}

func (tx *Tx) prepared(query string) *sql.Stmt {
	if tx.err == nil && tx.statements[query] == nil {
		tx.statements[query], tx.err = tx.tx.PrepareContext(tx.ctx, query)
	}
	return tx.statements[query]
}

// exec reports whether any row changed.
func (tx *Tx) exec(query string, args ...any) bool {
	statement := tx.prepared(query)
	if tx.err != nil {
		return false
	}
	result, err := statement.ExecContext(tx.ctx, args...)
	if tx.err = err; err != nil {
		return false
	}
	changed, _ := result.RowsAffected() // never fails with this driver
	return changed > 0
}

// row reads the first row of a query, and reports whether there was one.
func (tx *Tx) row(query string, args []any, into ...any) bool {
	statement := tx.prepared(query)
	if tx.err != nil {
		return false
	}
	err := statement.QueryRowContext(tx.ctx, args...).Scan(into...)
	if !errors.Is(err, sql.ErrNoRows) {
		tx.err = err
	}
	return err == nil
}

func collect[T any](tx *Tx, scan func(*sql.Rows) (T, error), query string, args ...any) (values []T) {
	if tx.err == nil {
		values, tx.err = sqlite.Collect(tx.ctx, tx.tx, scan, query, args...)
	}
	return values
}
