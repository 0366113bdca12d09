package outbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/sqlite"
)

// Times are Unix milliseconds. A job's key names the request, and an item's key the send, by content.
var migrations = []string{`
CREATE TABLE jobs (
	id TEXT PRIMARY KEY, key TEXT NOT NULL, kind TEXT NOT NULL, state TEXT NOT NULL,
	backend TEXT NOT NULL, config TEXT NOT NULL, origin TEXT NOT NULL, owner TEXT NOT NULL, spec TEXT NOT NULL,
	cancel_requested INTEGER NOT NULL DEFAULT 0, announced INTEGER NOT NULL DEFAULT 0,
	created INTEGER NOT NULL, updated INTEGER NOT NULL);
CREATE INDEX jobs_by_state ON jobs (state, key);
CREATE INDEX jobs_by_time ON jobs (created);
CREATE TABLE items (
	id INTEGER PRIMARY KEY, job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
	task TEXT NOT NULL, status TEXT NOT NULL, result TEXT NOT NULL, key TEXT, updated INTEGER NOT NULL);
CREATE INDEX items_by_job ON items (job_id);
CREATE INDEX items_by_key ON items (key) WHERE key IS NOT NULL;
CREATE TABLE downloads (path TEXT PRIMARY KEY, identity TEXT NOT NULL, at INTEGER NOT NULL);
CREATE TABLE authored (text_hash TEXT NOT NULL, at INTEGER NOT NULL);
CREATE INDEX authored_by_text ON authored (text_hash, at)`,
}

const (
	jobsKeptFor = 30 * 24 * time.Hour
	// authoredKept is a count and not an age, since a quiet chat's latest messages can be years old.
	authoredKept = 50_000
)

type store struct {
	db   *sqlite.Lazy
	path string
}

func newStore(home string) store {
	path := filepath.Join(home, "outbox.db")
	return store{path: path, db: &sqlite.Lazy{Open: func(ctx context.Context) (*sql.DB, error) {
		db, err := sqlite.Open(ctx, path, migrations, "synchronous(NORMAL)", "secure_delete(FAST)")
		if err == nil {
			// Failing to tidy is no reason to refuse work; the next start tries again.
			_, _ = db.ExecContext(ctx, `DELETE FROM jobs WHERE created < ?1 AND updated < ?1 AND state != 'running';
				DELETE FROM downloads WHERE at < ?1;
				DELETE FROM authored WHERE rowid <= (SELECT max(rowid) FROM authored) - ?2`, time.Now().Add(-jobsKeptFor).UnixMilli(), authoredKept)
		}
		return db, err
	}}}
}

func (s store) exists() bool {
	_, err := os.Stat(s.path)
	return err == nil
}

func (s store) strings(ctx context.Context, query string, args ...any) ([]string, error) {
	return sqlite.Collect(ctx, s.db, sqlite.Column[string], query, args...)
}

func now() int64 { return time.Now().UnixMilli() }

func encode[T Spec | Task | Result](value T) string {
	data, _ := json.Marshal(value) // plain data cannot fail
	return string(data)
}

// requestKey is equal for two jobs that ask for the same thing, and takes no reading of files.
func requestKey(job *Job) string {
	spec := job.Spec
	spec.Needs, spec.Resend, spec.Batch, spec.Withheld = nil, false, false, 0
	parts := []string{string(job.Kind), job.Backend, encode(spec)}
	for _, item := range job.Items {
		parts = append(parts, encode(item.Task))
	}
	return pipeline.Key(parts)
}

// insert stores a job as running, unless the same request is unfinished; it then returns that one's ID and state.
func (s store) insert(ctx context.Context, job *Job, owner string) (earlier string, state Status, err error) {
	key := requestKey(job)
	job.ID, job.State, job.Created = strings.ToLower(rand.Text()[:10]), Running, time.Now()
	err = s.db.Transact(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `SELECT id, state FROM jobs WHERE state IN ('running', 'interrupted') AND key = ? AND NOT cancel_requested AND NOT ?
			ORDER BY created DESC`, key, job.Spec.Resend).Scan(&earlier, &state)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO jobs (id, key, kind, state, backend, config, origin, owner, spec, created, updated)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, ?10)`,
			job.ID, key, job.Kind, job.State, job.Backend, job.Config, job.Origin, owner, encode(job.Spec), job.Created.UnixMilli())
		if err != nil {
			return err
		}
		for _, item := range job.Items {
			err := tx.QueryRowContext(ctx, `INSERT INTO items (job_id, task, status, result, updated) VALUES (?, ?, ?, ?, ?) RETURNING id`,
				job.ID, encode(item.Task), item.Status, encode(item.Result), now()).Scan(&item.id)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return earlier, state, err
}

func (s store) load(ctx context.Context, id string) (*Job, error) {
	job, err := s.head(ctx, id)
	if err != nil {
		return nil, err
	}
	return job, s.fill(ctx, job)
}

// head returns a job without its items, which take far longer to read.
func (s store) head(ctx context.Context, id string) (*Job, error) {
	jobs, err := s.heads(ctx, `id = ?`, id)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 {
		return nil, chat.Errorf(chat.NotFound, "there is no job %q; jobs are kept for 30 days", id)
	}
	return jobs[0], nil
}

func (s store) heads(ctx context.Context, where string, args ...any) ([]*Job, error) {
	return sqlite.Collect(ctx, s.db, scanJob, `SELECT id, kind, state, backend, config, origin, created, spec FROM jobs WHERE `+where, args...)
}

func (s store) fill(ctx context.Context, job *Job) (err error) {
	job.Items, err = sqlite.Collect(ctx, s.db, scanItem, `SELECT id, status, task, result FROM items WHERE job_id = ? ORDER BY id`, job.ID)
	return err
}

func scanJob(rows *sql.Rows) (*Job, error) {
	var job Job
	var created int64
	var spec []byte
	if err := rows.Scan(&job.ID, &job.Kind, &job.State, &job.Backend, &job.Config, &job.Origin, &created, &spec); err != nil {
		return nil, err
	}
	job.Created = time.UnixMilli(created)
	return &job, json.Unmarshal(spec, &job.Spec)
}

func scanItem(rows *sql.Rows) (*Item, error) {
	var item Item
	var task, result []byte
	if err := rows.Scan(&item.id, &item.Status, &task, &result); err != nil {
		return nil, err
	}
	return &item, errors.Join(json.Unmarshal(task, &item.Task), json.Unmarshal(result, &item.Result))
}

const saveItem = `UPDATE items SET status = ?, result = ?, updated = ? WHERE id = ?`

// save records an item's state even if the job has just been stopped.
func (s store) save(ctx context.Context, item *Item) error {
	if item.Status == sending {
		return s.saveDurably(ctx, item)
	}
	return s.db.Exec(context.WithoutCancel(ctx), saveItem, item.Status, encode(item.Result), now(), item.id)
}

func (s store) saveDurably(ctx context.Context, item *Item) error {
	return s.db.ExecDurably(context.WithoutCancel(ctx), saveItem, item.Status, encode(item.Result), now(), item.id)
}

// finish ends a run. Whatever was being sent is now unknown, and a job with nothing left to do is done.
func (s store) finish(ctx context.Context, id string, stoppedAs Status) error {
	return s.end(ctx, `id = :which`, id, stoppedAs)
}

func (s store) end(ctx context.Context, where, which string, stoppedAs Status) error {
	return s.db.Transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			UPDATE items SET status = 'unknown', updated = :now, result = json_set(result, '$.warning', :warning)
			WHERE status = 'sending' AND job_id IN (SELECT id FROM jobs WHERE state = 'running' AND `+where+`);
			UPDATE jobs SET updated = :now, state = CASE
				WHEN NOT EXISTS (SELECT 1 FROM items WHERE job_id = jobs.id AND status = 'waiting') THEN 'done'
				WHEN cancel_requested THEN 'cancelled' ELSE :state END
			WHERE state = 'running' AND `+where,
			sql.Named("which", which), sql.Named("now", now()), sql.Named("state", stoppedAs),
			sql.Named("warning", "chatferry stopped during this send. "+unsureAdvice))
		return err
	})
}

// reap interrupts the running jobs of processes that have died.
func (s store) reap(ctx context.Context, alive func(owner string) bool) error {
	owners, err := s.strings(ctx, `SELECT DISTINCT owner FROM jobs WHERE state = 'running'`)
	for _, owner := range owners {
		if !alive(owner) {
			err = errors.Join(err, s.end(ctx, `owner = :which`, owner, Interrupted))
		}
	}
	return err
}

// takeOver makes a stopped job this process's, unless another was quicker. Its failed items get another try.
func (s store) takeOver(ctx context.Context, id, owner string) (taken bool, err error) {
	err = s.db.Transact(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `UPDATE jobs SET state = 'running', owner = ?, cancel_requested = 0, announced = 0, updated = ?
			WHERE id = ? AND state != 'running' RETURNING 1`, owner, now(), id).Scan(&taken)
		if err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE items SET status = 'waiting', key = NULL, result = json_remove(result, '$.error') WHERE job_id = ? AND status IN ('waiting', 'failed')`, id)
		}
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return taken, err
}

func (s store) requestCancel(ctx context.Context, id string) error {
	return s.db.Exec(ctx, `UPDATE jobs SET cancel_requested = 1, state = iif(state = 'interrupted', 'cancelled', state) WHERE id = ? AND state != 'done'`, id)
}

// pulse is the little that a waiter or a runner needs to know of a job.
type pulse struct {
	state           Status
	cancelRequested bool
}

func (s store) pulse(ctx context.Context, id string) (p pulse, err error) {
	db, err := s.db.Get(ctx)
	if err == nil {
		err = db.QueryRowContext(ctx, `SELECT state, cancel_requested FROM jobs WHERE id = ?`, id).Scan(&p.state, &p.cancelRequested)
	}
	return p, err
}
