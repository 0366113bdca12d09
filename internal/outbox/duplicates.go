package outbox

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/sqlite"
)

// claimAll makes a parcel of one file's waiting items, each claimed for this job or marked as a duplicate.
// Every job claims in file order and then chat order, so two jobs never wait for each other.
func (r *run) claimAll(ctx context.Context, items []*Item) *parcel {
	p := &parcel{ready: make(chan struct{})}
	for _, item := range items {
		if item.Status == Waiting {
			p.deliveries = append(p.deliveries, &delivery{Item: item})
		}
	}
	if len(p.deliveries) == 0 {
		return p
	}
	slices.SortFunc(p.deliveries, func(a, b *delivery) int { return strings.Compare(a.Task.ChatID, b.Task.ChatID) })
	content, err := r.identify(ctx, p, items[0].Task.Source)
	spec := r.job.Spec
	for _, d := range p.deliveries {
		if d.err = err; err == nil {
			d.err = r.claim(ctx, d.Item, pipeline.Key(r.job.Backend, d.Task.ChatID, content, spec.Text, spec.FileName, spec.ReplyTo, spec.Convert, spec.Quality, spec.As))
		}
	}
	return p
}

// identify names a source's content: a local file by its bytes, and an attachment by its place.
func (r *run) identify(ctx context.Context, p *parcel, source Source) (content string, err error) {
	if source.Path == "" {
		return pipeline.Key(source.ChatID, source.MessageID, source.Index), nil
	}
	if p.input, err = openLocal(r.Files, source.Path, r.heedsFileRules()); err != nil {
		return "", err
	}
	if source.Stamp != "" && source.Stamp != stampOf(source.Path) {
		return "", chat.Errorf(chat.Validation, "%s has changed since the job was asked for; ask again to send it as it is now", source.Path)
	}
	return r.Pipeline.Digest(ctx, p.input)
}

// twin is another job's item for the same send.
type twin struct {
	*Item
	jobID string
}

func (i *Item) repeat(first *Item, jobID string) {
	i.Status, i.Result = first.Status, first.Result
	i.Result.DuplicateOf = jobID
}

// claim leaves the item waiting if the send is this job's to make. Otherwise it gives the item its twin's outcome.
func (r *run) claim(ctx context.Context, item *Item, key string) error {
	for {
		first, err := r.claimOrFindTwin(ctx, item, key)
		if err != nil || first == nil {
			return err
		}
		if !first.Status.mayHaveGone() {
			return r.follow(ctx, item, first)
		}
		// It may have failed or been deleted since, and can then be repeated at once.
		before := first.Status
		if deleted := lookAgain(ctx, r.Chats, first.Item); !deleted && first.Status != Failed {
			if first.Status != before {
				r.save(ctx, first.Item)
			}
			item.repeat(first.Item, first.jobID)
			return nil
		}
		err = r.store.db.Exec(ctx, `UPDATE items SET key = NULL, status = ?, result = ? WHERE id = ?`, first.Status, encode(first.Result), first.id)
		if err != nil {
			return err
		}
	}
}

// claimOrFindTwin measures the windows from when this job was asked for, however late it gets to the item.
// A batch also leaves out what an interrupted one sent, since it may be that request again with one file more.
func (r *run) claimOrFindTwin(ctx context.Context, item *Item, key string) (first *twin, err error) {
	asked := r.job.Created
	err = r.store.db.Transact(ctx, func(tx *sql.Tx) error {
		var id int64
		var jobID string
		err := tx.QueryRowContext(ctx, `SELECT items.id, job_id FROM items JOIN jobs ON jobs.id = job_id
			WHERE items.key = ? AND job_id != ? AND NOT ? AND CASE
				WHEN status = 'sending' THEN 1
				WHEN status = 'waiting' THEN state = 'running' AND NOT cancel_requested
				WHEN status = 'sent' THEN state = 'running' OR state = 'interrupted' AND ? OR max(items.updated, jobs.updated) > ?
				WHEN status IN ('queued', 'unknown') THEN items.updated > ? END
			ORDER BY items.id DESC`, key, r.job.ID, r.job.Spec.Resend, r.job.Spec.Batch,
			asked.Add(-r.Timing.Repeat).UnixMilli(), asked.Add(-r.Timing.RepeatUnsure).UnixMilli()).Scan(&id, &jobID)
		if errors.Is(err, sql.ErrNoRows) {
			_, err = tx.ExecContext(ctx, `UPDATE items SET key = ? WHERE id = ?`, key, item.id)
			return err
		}
		if err == nil {
			first = &twin{jobID: jobID}
			first.Item, err = loadItem(ctx, tx, id)
		}
		return err
	})
	return first, err
}

func loadItem(ctx context.Context, db sqlite.Querier, id int64) (*Item, error) {
	items, err := sqlite.Collect(ctx, db, scanItem, `SELECT id, status, task, result FROM items WHERE id = ?`, id)
	if err == nil && len(items) == 0 {
		err = sql.ErrNoRows
	}
	if err != nil {
		return nil, err
	}
	return items[0], nil
}

// follow waits for a twin that is under way. If that is stopped, this one is not sent either:
// cancelling a send must not set off its repeat.
func (r *run) follow(ctx context.Context, item *Item, first *twin) error {
	item.Result.DuplicateOf = first.jobID
	r.save(ctx, item)
	for {
		if err := errors.Join(chat.Sleep(ctx, poll), r.store.reap(ctx, r.Pipeline.Work.Alive)); err != nil {
			return err
		}
		job, err := r.store.pulse(ctx, first.jobID)
		if err != nil {
			return err
		}
		latest, err := loadItem(ctx, r.store.db, first.id)
		switch {
		case err != nil:
			return err
		case latest.Status != Waiting && latest.Status != sending:
			item.repeat(latest, first.jobID)
			return nil
		case job.state != Running:
			return chat.Errorf(chat.Unavailable, "job %s was making the same send and was %s first; nothing was sent", first.jobID, job.state)
		}
	}
}
