// Package triage is the local view of an inbox: what needs an answer, how the user writes, and which groups to leave.
//
// What it stores never reaches a network. It is kept apart for each backend, shared between processes,
// and shown only for chats that may be read.
package triage

import (
	"context"
	"database/sql"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/sqlite"
)

// Options configures a Service.
type Options struct {
	Home      string
	StyleFile string
	Chats     *policy.Guard
	// Authored reports whether a message was sent through chatferry.
	Authored func(context.Context, chat.Message) (bool, error)
	// Now defaults to time.Now.
	Now func() time.Time
}

// Service is the local view of an inbox.
type Service struct {
	options Options
	chats   *policy.Guard
	backend string
	db      sqlite.Lazy
}

// Times are in milliseconds. An empty or zero value in chats was never set.
var migrations = []string{`
CREATE TABLE chats (
	age         INTEGER PRIMARY KEY AUTOINCREMENT,
	backend     TEXT NOT NULL,
	id          TEXT NOT NULL,
	watch       TEXT NOT NULL,
	category    TEXT NOT NULL,
	snoozed     INTEGER NOT NULL,
	notes       TEXT NOT NULL,
	notes_saved INTEGER NOT NULL,
	UNIQUE (backend, id)
) STRICT;
CREATE TABLE profiles (backend TEXT, category TEXT, text TEXT NOT NULL, saved INTEGER NOT NULL, PRIMARY KEY (backend, category)) STRICT;
CREATE TABLE plans (id TEXT PRIMARY KEY, backend TEXT NOT NULL, plan BLOB NOT NULL, expires INTEGER NOT NULL, used INTEGER NOT NULL) STRICT;
CREATE TABLE leaving (backend TEXT, id TEXT, silent_since INTEGER NOT NULL, PRIMARY KEY (backend, id)) STRICT`,
}

// New returns a Service, whose database is opened on first use.
func New(options Options) *Service {
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Service{options: options, chats: options.Chats, backend: options.Chats.Traits().Name}
	s.db.Open = func(ctx context.Context) (*sql.DB, error) {
		return sqlite.Open(ctx, filepath.Join(options.Home, "triage.db"), migrations)
	}
	return s
}

// Close closes the database.
func (s *Service) Close() error { return s.db.Close() }

// each works on two items at a time. More would make the message store open connections that it does not keep.
func each[T any](ctx context.Context, items []T, work func(context.Context, *T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for i := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, &items[i])
		})
	}
	return group.Wait()
}

func isCode(err error, code chat.Code) bool { return err != nil && chat.CodeOf(err) == code }
