package mirror

import (
	"database/sql"
	"time"

	"github.com/chatferry/chatferry/internal/sqlite"
)

// RevisionKind is a way to change a message.
type RevisionKind int

// The kinds of revision.
const (
	Edit     RevisionKind = iota // new Text, by the author
	NewMedia                     // new Media, by the author: a better copy, or a fresh address
	Revoke                       // deleted for everyone, by the author or a group's admin
	Hide                         // deleted for the user alone
)

// Revision is a change to a message.
type Revision struct {
	Kind     RevisionKind
	Chat, ID string
	// Author is who made the change.
	Author string
	At     time.Time
	Text   string
	Media  []byte
}

// Revise applies a change if its author may make it, and reports whether it did.
// A change that arrives before its message, as happens during history sync, waits for it.
func (tx *Tx) Revise(r Revision) bool {
	old, ok := tx.stored(r.Chat, r.ID)
	if !ok || old.state == Waiting && r.Kind < Revoke {
		tx.postpone(r)
		return false
	}
	switch r.Kind {
	case Edit:
		return old.state == Normal && tx.wrote(r.Author, old) && r.At.UnixMilli() >= old.edited &&
			tx.rewrite(old.seq, "text = ?2, edited = ?3", r.Text, max(r.At.UnixMilli(), 1))
	case NewMedia:
		return old.state == Normal && old.hasMedia && tx.wrote(r.Author, old) && tx.rewrite(old.seq, "media = ?2", blob(r.Media))
	case Revoke:
		return old.state != Revoked && old.state != Hidden &&
			(tx.wrote(r.Author, old) || tx.isAdmin(r.Author, old.chat)) && tx.blank(old, Revoked)
	default:
		return old.state != Hidden && tx.blank(old, Hidden)
	}
}

// blank keeps an empty row, so that a repeat of the message does not bring it back.
func (tx *Tx) blank(message row, state State) bool {
	return tx.rewrite(message.seq, "state = ?2, text = '', file_name = '', reply_to = '', media = NULL, edited = 0", state)
}

func (tx *Tx) rewrite(seq int64, assignments string, args ...any) bool {
	tx.unindex("seq = ?", seq)
	tx.erased = true
	changed := tx.exec("UPDATE messages SET "+assignments+" WHERE seq = ?1", append([]any{seq}, args...)...)
	tx.reindex(seq)
	return changed
}

func (tx *Tx) isAdmin(jid string, group int64) (admin bool) {
	person, _ := tx.find(jid)
	tx.row("SELECT admin FROM members WHERE chat = ? AND person = ?", []any{group, person.key}, &admin)
	return admin
}

func (tx *Tx) postpone(r Revision) {
	patience := 30 * 24 * time.Hour
	if r.Kind < Revoke {
		patience = 24 * time.Hour // its content may be meant to disappear, and this is the shortest timer
	}
	tx.exec("INSERT INTO early_revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		r.Chat, r.ID, r.Author, r.Kind, r.At.UnixMilli(), r.Text, blob(r.Media), tx.now.Add(patience).Unix())
	if tx.early != nil {
		tx.early[r.ID] = true
	}
}

func (tx *Tx) applyEarly(messageID string) {
	if tx.early == nil {
		tx.early = map[string]bool{}
		for _, id := range collect(tx, sqlite.Column[string], "SELECT id FROM early_revisions") {
			tx.early[id] = true
		}
	}
	if !tx.early[messageID] {
		return
	}
	for _, r := range collect(tx, scanRevision, "DELETE FROM early_revisions WHERE id = ? RETURNING kind, chat, id, author, at, text, media", messageID) {
		tx.Revise(r)
	}
}

func scanRevision(rows *sql.Rows) (r Revision, err error) {
	var at int64
	err = rows.Scan(&r.Kind, &r.Chat, &r.ID, &r.Author, &at, &r.Text, &r.Media)
	r.At = time.UnixMilli(at)
	return r, err
}
