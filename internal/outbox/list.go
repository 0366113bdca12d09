package outbox

import (
	"context"
	"database/sql"
	"errors"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/sqlite"
)

// Recent sums up the latest jobs that the caller may see, and says how many others it withheld.
func (o *Outbox) Recent(ctx context.Context, limit int) (jobs []Summary, withheld int, err error) {
	return o.list(ctx, "TRUE", limit)
}

// Unannounced sums up the interrupted jobs that no server has mentioned yet, once.
func (o *Outbox) Unannounced(ctx context.Context) ([]Summary, error) {
	if !o.store.exists() {
		return nil, nil
	}
	jobs, _, err := o.list(ctx, "state = 'interrupted' AND NOT announced", 10)
	for _, job := range jobs {
		err = errors.Join(err, o.store.db.Exec(ctx, `UPDATE jobs SET announced = 1 WHERE id = ?`, job.JobID))
	}
	return jobs, err
}

func (o *Outbox) list(ctx context.Context, where string, limit int) (shown []Summary, withheld int, err error) {
	v, err := o.newViewer(ctx)
	if err != nil {
		return nil, 0, err
	}
	jobs, err := o.store.heads(ctx, `backend = ? AND `+where+` ORDER BY created DESC, rowid DESC LIMIT ?`, o.options.Chats.Traits().Name, limit)
	if err != nil {
		return nil, 0, err
	}
	shown = []Summary{}
	for _, job := range jobs {
		switch visible, err := v.sees(ctx, job); {
		case err != nil:
			return nil, 0, err
		case !visible:
			continue
		}
		summary, err := o.store.sumUp(ctx, job)
		if err != nil {
			return nil, 0, err
		}
		shown = append(shown, summary)
	}
	return shown, len(jobs) - len(shown), nil
}

// sumUp is Job.Summary for a job whose items have not been read.
func (s store) sumUp(ctx context.Context, job *Job) (Summary, error) {
	stored := map[Status]int{}
	_, err := sqlite.Collect(ctx, s.db, func(rows *sql.Rows) (status Status, err error) {
		var count int
		err = rows.Scan(&status, &count)
		stored[status] = count
		return status, err
	}, `SELECT status, count(*) FROM items WHERE job_id = ? GROUP BY status`, job.ID)
	if err != nil {
		return Summary{}, err
	}
	repeated, err := s.strings(ctx, `SELECT twin FROM (SELECT result ->> 'duplicateOf' AS twin FROM items WHERE job_id = ?1 LIMIT 1)
		WHERE twin NOT NULL AND NOT EXISTS (SELECT 1 FROM items WHERE job_id = ?1 AND result ->> 'duplicateOf' IS NOT twin)`, job.ID)
	return job.sumUp(stored, len(repeated) > 0), err
}

// load returns a job that the caller's rights allow.
func (o *Outbox) load(ctx context.Context, id string) (*Job, error) {
	job, err := o.head(ctx, id)
	if err != nil {
		return nil, err
	}
	return job, o.store.fill(ctx, job)
}

// head is load without the job's items.
func (o *Outbox) head(ctx context.Context, id string) (*Job, error) {
	v, err := o.newViewer(ctx)
	if err != nil {
		return nil, err
	}
	job, err := o.store.head(ctx, id)
	if err != nil {
		return nil, err
	}
	visible, err := v.sees(ctx, job)
	if err == nil && !visible {
		err = chat.Errorf(chat.Forbidden, "job %s belongs to another backend, or involves a chat or a file that is not allowed here", job.ID)
	}
	return job, err
}

// viewer decides, for one call, which jobs the caller may see.
type viewer struct {
	*Outbox
	rules policy.Rules
	// open holds the paths that have passed the file rules.
	open map[string]bool
}

// newViewer first marks the jobs of dead processes as interrupted.
func (o *Outbox) newViewer(ctx context.Context) (viewer, error) {
	if err := o.store.reap(ctx, o.options.Pipeline.Work.Alive); err != nil {
		return viewer{}, err
	}
	rules, err := o.options.Chats.Rules()
	return viewer{o, rules, map[string]bool{}}, err
}

func (v viewer) sees(ctx context.Context, job *Job) (bool, error) {
	if job.Backend != v.options.Chats.Traits().Name {
		return false, nil
	}
	for _, need := range job.Spec.Needs {
		if !need.metBy(v.rules) {
			return false, nil
		}
	}
	if v.options.Origin == FromCLI || job.Origin == FromMCP {
		return true, nil
	}
	// A person may have typed a path that an assistant must not learn of.
	closed := func(_ string, err error) bool { return chat.CodeOf(err) == chat.Forbidden }
	if job.Spec.Folder != "" {
		return !closed(v.options.Files.ForWriting(job.Spec.Folder)), nil
	}
	paths, err := v.store.strings(ctx, `SELECT ifnull(task ->> '$.source.path', '') FROM items WHERE job_id = ?`, job.ID)
	for _, path := range paths {
		if path != "" && !v.open[path] && closed(v.options.Files.ForReading(path)) {
			return false, nil
		}
		v.open[path] = true
	}
	return err == nil, err
}
