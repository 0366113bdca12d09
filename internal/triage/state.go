package triage

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/sqlite"
)

// Level is how closely a chat is watched. It has nothing to do with a network's own mute.
type Level string

// The watch levels.
const (
	Full   Level = "full"
	Normal Level = "normal"
	Muted  Level = "muted"
)

// General is the category of a chat that was given none.
const General = "general"

// State is what is kept about a chat.
type State struct {
	Watch    Level
	Category string
	// SnoozedUntil is zero unless it lies ahead.
	SnoozedUntil time.Time
	Notes        Note
}

// SetWatchLevel sets how closely a chat is watched.
func (s *Service) SetWatchLevel(ctx context.Context, chatID string, level Level) (Entry, error) {
	return s.change(ctx, chatID, func(r *row) { r.watch = level })
}

// SetCategory puts a chat in a category.
func (s *Service) SetCategory(ctx context.Context, chatID, typed string) (Entry, error) {
	category, err := parseCategory(typed)
	if err != nil {
		return Entry{}, err
	}
	return s.change(ctx, chatID, func(r *row) { r.category = category })
}

// Snooze keeps a chat from being pending until a time that Future can read.
func (s *Service) Snooze(ctx context.Context, chatID, typed string) (Entry, error) {
	until, err := Future(typed, s.options.Now())
	if err != nil {
		return Entry{}, err
	}
	return s.change(ctx, chatID, func(r *row) { r.snoozed = until.UnixMilli() })
}

// Unsnooze ends a snooze.
func (s *Service) Unsnooze(ctx context.Context, chatID string) (Entry, error) {
	return s.change(ctx, chatID, func(r *row) { r.snoozed = 0 })
}

var categoryName = regexp.MustCompile(`^[a-z0-9_-]{1,32}$`)

func parseCategory(typed string) (string, error) {
	category := strings.ToLower(strings.TrimSpace(typed))
	if !categoryName.MatchString(category) {
		return "", chat.Errorf(chat.Validation, "a category is 1 to 32 of a-z, 0-9, _ and -, such as close-friends")
	}
	return category, nil
}

// row is a chat's state as stored, under the full ID that the chat had then.
type row struct {
	age                 int64
	id                  string
	watch               Level
	category, notes     string
	snoozed, notesSaved int64
}

func (r row) state(now time.Time) State {
	state := State{Watch: cmp.Or(r.watch, Normal), Category: cmp.Or(r.category, General), Notes: noteOf(r.notes, r.notesSaved)}
	if r.snoozed > now.UnixMilli() {
		state.SnoozedUntil = time.UnixMilli(r.snoozed)
	}
	return state
}

// keysOf lists the IDs that a chat's state may be stored under.
func keysOf(c chat.Chat) []string { return append(c.IDs(), c.Members...) }

// rowsByID holds stored rows.
type rowsByID map[string]row

// of joins the rows of what has turned out to be one chat. The older row's settings win, and the newer notes.
func (all rowsByID) of(c chat.Chat) (joined row) {
	var rows []row
	for _, id := range keysOf(c) {
		if r, ok := all[id]; ok {
			rows = append(rows, r)
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.age, b.age) })
	for _, r := range rows {
		joined.age, joined.watch = cmp.Or(joined.age, r.age), cmp.Or(joined.watch, r.watch)
		joined.category, joined.snoozed = cmp.Or(joined.category, r.category), cmp.Or(joined.snoozed, r.snoozed)
		if r.notesSaved > joined.notesSaved {
			joined.notes, joined.notesSaved = r.notes, r.notesSaved
		}
	}
	return joined
}

func (s *Service) rowsWhere(ctx context.Context, db sqlite.Querier, where string, args ...any) (rowsByID, error) {
	rows, err := sqlite.Collect(ctx, db, func(rows *sql.Rows) (r row, err error) {
		err = rows.Scan(&r.age, &r.id, &r.watch, &r.category, &r.snoozed, &r.notes, &r.notesSaved)
		return r, err
	}, `SELECT age, id, watch, category, snoozed, notes, notes_saved FROM chats WHERE backend = ? AND `+where, append([]any{s.backend}, args...)...)
	all := make(rowsByID, len(rows))
	for _, r := range rows {
		all[r.id] = r
	}
	return all, err
}

func (s *Service) rowsOf(ctx context.Context, db sqlite.Querier, chats ...chat.Chat) (rowsByID, error) {
	ids := []string{}
	for _, c := range chats {
		ids = append(ids, keysOf(c)...)
	}
	list, _ := json.Marshal(ids) // strings always encode
	return s.rowsWhere(ctx, db, `id IN (SELECT value FROM json_each(?))`, string(list))
}

// change edits the state of a chat that may be read.
func (s *Service) change(ctx context.Context, chatID string, edit func(*row)) (Entry, error) {
	entry, err := s.readable(ctx, chatID)
	if err == nil {
		entry.State, err = s.store(ctx, entry.Chat, edit)
	}
	return entry, err
}

// store leaves the chat with one row, under its present ID.
func (s *Service) store(ctx context.Context, c chat.Chat, edit func(*row)) (state State, err error) {
	err = s.db.Transact(ctx, func(tx *sql.Tx) error {
		rows, err := s.rowsOf(ctx, tx, c)
		if err != nil {
			return err
		}
		for _, old := range rows {
			if _, err := tx.ExecContext(ctx, `DELETE FROM chats WHERE age = ?`, old.age); err != nil {
				return err
			}
		}
		r := rows.of(c)
		edit(&r)
		state = r.state(s.options.Now())
		_, err = tx.ExecContext(ctx, `INSERT INTO chats VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)`,
			r.age, s.backend, c.ID, r.watch, r.category, r.snoozed, r.notes, r.notesSaved)
		return err
	})
	return state, err
}
