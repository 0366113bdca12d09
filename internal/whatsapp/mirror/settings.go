package mirror

import (
	"math"
	"strconv"
	"time"
)

// Forever is the end of a mute that has none.
var Forever = time.Unix(math.MaxInt32<<4, 0)

const unarchiveNote = "unarchive"

// List makes a party a chat, addressed in this form and active no earlier than at.
func (tx *Tx) List(jid string, at time.Time) {
	tx.touch(jid, firstSeq(at))
}

func (tx *Tx) touch(jid string, seq int64) {
	tx.set(jid, "listed = 1, address = iif(?2 >= activity, ?3, address), activity = max(activity, ?2)", seq, jid)
}

// Snapshot is a chat's state as history sync reports it.
type Snapshot struct {
	At           time.Time
	Name         string
	Unread       int
	MarkedUnread bool
	Archived     bool
	MutedUntil   time.Time
}

// Restore fills in whatever no live change has settled, since history is older than any of those.
func (tx *Tx) Restore(jid string, was Snapshot) {
	tx.set(jid, `unread = iif(read_through < ?2, max(unread, ?3), unread),
		marked_unread = coalesce(marked_unread, nullif(?4, 0)), archived = coalesce(archived, nullif(?5, 0)),
		muted_until = coalesce(muted_until, nullif(?6, 0)),
		folded = iif(name = '' AND ?7 <> '', ?8, folded), name = iif(name = '', ?7, name)`,
		firstSeq(was.At)+1, was.Unread, was.MarkedUnread, was.Archived, max(was.MutedUntil.Unix(), 0), was.Name, fold(was.Name))
}

// SetArchived moves a chat to the archive or back.
func (tx *Tx) SetArchived(jid string, archived bool) { tx.set(jid, "archived = ?2", archived) }

// SetUnarchiveOnMessage mirrors the phone's setting that lets a new message bring a chat back.
func (tx *Tx) SetUnarchiveOnMessage(on bool) { tx.SetNote(unarchiveNote, strconv.FormatBool(on)) }

// SetMuted mutes a chat until a time. The zero time unmutes it.
func (tx *Tx) SetMuted(jid string, until time.Time) {
	tx.set(jid, "muted_until = ?2", max(until.Unix(), 0))
}

// SetMarkedUnread sets the mark that the user puts on a chat by hand.
func (tx *Tx) SetMarkedUnread(jid string, marked bool) { tx.set(jid, "marked_unread = ?2", marked) }

// SetLeft says whether the user is out of a group.
func (tx *Tx) SetLeft(jid string, left bool) { tx.set(jid, "has_left = ?2", left) }

// LeaveAllBut marks all other groups as left, before the joined ones are set.
func (tx *Tx) LeaveAllBut(jids []string) {
	tx.exec("UPDATE parties SET has_left = 1 WHERE is_group AND id NOT IN (SELECT value FROM json_each(?) WHERE value NOT NULL)", asJSON(jids))
}

// SetAdminsOnly says whether only a group's admins may write.
func (tx *Tx) SetAdminsOnly(jid string, only bool) { tx.set(jid, "admins_only = ?2", only) }

// SetTimer sets how long a chat's new messages last, unless a later setting is known.
func (tx *Tx) SetTimer(jid string, timer time.Duration, at time.Time) {
	tx.set(jid, "timer = iif(?3 >= timer_set, ?2, timer), timer_set = max(timer_set, ?3)", int64(timer.Seconds()), max(at.Unix(), 0))
}

// ReadUntil counts the messages up to and including a second as read.
func (tx *Tx) ReadUntil(jid string, at time.Time) { tx.readThrough(jid, lastSeq(at)) }

// ReadThrough counts a message, and all before it, as read.
func (tx *Tx) ReadThrough(jid, messageID string) {
	if found, ok := tx.stored(jid, messageID); ok {
		tx.readThrough(jid, found.seq)
	}
}

// readThrough leaves the count alone when seq is older than all stored messages: more may be unread than are stored.
func (tx *Tx) readThrough(jid string, seq int64) {
	tx.set(jid, `read_through = max(read_through, ?2), unread = iif(
		EXISTS (SELECT 1 FROM messages WHERE chat = ?1 AND seq <= ?2),
		min(unread, (SELECT count(*) FROM messages WHERE chat = ?1 AND seq > ?2 AND NOT own AND state < ?3)),
		unread)`, seq, Revoked)
}

// Clear removes a chat's messages up to and including a second, and keeps history from bringing them back.
// With unlist, a chat that is left empty is no longer listed.
func (tx *Tx) Clear(jid string, until time.Time, unlist bool) {
	seq := lastSeq(until)
	tx.readThrough(jid, seq)
	tx.remove("chat = ? AND seq <= ?", tx.party(jid).key, seq)
	tx.set(jid, "cleared_through = max(cleared_through, ?2), listed = listed AND (NOT ?3 OR activity > ?2)", seq, unlist)
	clear(tx.parties)
}
