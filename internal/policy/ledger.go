package policy

import (
	"context"
	"database/sql"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/chatferry/chatferry/internal/sqlite"
)

var migrations = []string{`
CREATE TABLE audit (at INTEGER NOT NULL, backend TEXT NOT NULL, action TEXT NOT NULL, chat_id TEXT NOT NULL, outcome TEXT NOT NULL);
CREATE INDEX audit_by_time ON audit (at);
CREATE TABLE slots (backend TEXT NOT NULL, kind TEXT NOT NULL, chat_id TEXT NOT NULL, at INTEGER NOT NULL);
CREATE INDEX slots_by_time ON slots (backend, kind, at);
CREATE TABLE waiting (backend TEXT NOT NULL, kind TEXT NOT NULL, chat_id TEXT NOT NULL, until INTEGER NOT NULL, PRIMARY KEY (backend, kind, chat_id))`,
}

const (
	auditKeptFor = 90 * 24 * time.Hour
	// placeHeldFor is how long batches hold back, past a refused sender's retry time, for it to return.
	placeHeldFor = 5 * time.Second
	batchRecheck = 100 * time.Millisecond
)

// ledger is what all processes share: the audit trail and the pacing. Times are Unix milliseconds.
type ledger struct {
	db      *sqlite.Lazy
	backend string
}

func newLedger(home, backend string) *ledger {
	return &ledger{backend: backend, db: &sqlite.Lazy{Open: func(ctx context.Context) (*sql.DB, error) {
		db, err := sqlite.Open(ctx, filepath.Join(home, "policy.db"), migrations, "synchronous(NORMAL)")
		if err == nil {
			// Failing to tidy is no reason to refuse work; the next start tries again.
			_, _ = db.ExecContext(ctx, `DELETE FROM audit WHERE at < ?`, time.Now().Add(-auditKeptFor).UnixMilli())
		}
		return db, err
	}}}
}

// record never fails the action: an error after a send would invite a second one.
func (l *ledger) record(ctx context.Context, action, chatID, outcome string) {
	err := l.db.Exec(context.WithoutCancel(ctx), `INSERT INTO audit VALUES (?, ?, ?, ?, ?)`, time.Now().UnixMilli(), l.backend, action, chatID, outcome)
	if err != nil {
		slog.Warn("could not write the audit trail", "error", err)
	}
}

// slot is a request to act within a sliding window. Zero limits are off.
type slot struct {
	kind      string
	chatID    string
	perMinute int
	chatGap   time.Duration
	// yields lets waiting single sends go first.
	yields bool
}

// take uses up a slot and returns zero, or else says how long to wait. A refusal uses up nothing.
func (l *ledger) take(ctx context.Context, s slot, now time.Time) (wait time.Duration, err error) {
	if s.perMinute == 0 && s.chatGap == 0 {
		return 0, nil
	}
	err = l.db.Transact(ctx, func(tx *sql.Tx) error {
		args := []any{
			sql.Named("backend", l.backend), sql.Named("kind", s.kind), sql.Named("chat", s.chatID), sql.Named("now", now.UnixMilli()),
			sql.Named("limit", s.perMinute), sql.Named("gap", s.chatGap.Milliseconds()),
		}
		const ours = `backend = :backend AND kind = :kind`
		var freeAt int64
		var othersWait bool
		// A slot dated in the future was taken before the clock was set back, and is ignored.
		err := tx.QueryRowContext(ctx, `SELECT max(
				ifnull((SELECT at + 60000 FROM slots WHERE `+ours+` AND :limit > 0 AND at <= :now + 60000 ORDER BY at DESC LIMIT 1 OFFSET :limit - 1), 0),
				ifnull((SELECT max(at) + :gap FROM slots WHERE `+ours+` AND :gap > 0 AND at <= :now + 60000 AND chat_id = :chat), 0)),
			EXISTS (SELECT 1 FROM waiting WHERE `+ours+` AND until BETWEEN :now AND :now + 120000)`, args...).Scan(&freeAt, &othersWait)
		if err != nil {
			return err
		}
		wait = max(0, time.Duration(freeAt-now.UnixMilli())*time.Millisecond)
		switch {
		case s.yields && (wait > 0 || othersWait):
			wait = max(wait, batchRecheck)
		case wait > 0:
			_, err = tx.ExecContext(ctx, `REPLACE INTO waiting VALUES (?, ?, ?, ?)`, l.backend, s.kind, s.chatID, freeAt+placeHeldFor.Milliseconds())
		default:
			_, err = tx.ExecContext(ctx, `
				DELETE FROM slots WHERE `+ours+` AND at < :now - max(60000, :gap);
				DELETE FROM waiting WHERE `+ours+` AND (chat_id = :chat OR until < :now);
				INSERT INTO slots VALUES (:backend, :kind, :chat, :now)`, args...)
		}
		return err
	})
	return wait, err
}
