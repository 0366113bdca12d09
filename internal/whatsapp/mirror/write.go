package mirror

import (
	"database/sql"
	"time"
)

// State is where a message stands.
type State int

// The states. Those below Sending are shown in history.
const (
	Normal  State = iota
	Waiting       // it could not be decrypted, and may come again
	Revoked       // deleted for everyone
	Sending       // ours, with no word from WhatsApp yet
	Hidden        // deleted for the user alone
)

// Message is a message to store.
type Message struct {
	// Chat and Sender are in the form that WhatsApp used.
	Chat, Sender string
	ID           string
	Own          bool
	Time         time.Time
	State        State
	Text         string
	FileName     string
	ReplyTo      string
	// Media is opaque to the mirror.
	Media []byte
	// Edited and Expires are zero when they do not apply.
	Edited, Expires time.Time
}

// A seq orders messages: the second of sending in its high bits, a place within that second in the low.
// Live messages count up from the middle of their second and history counts down from there,
// because history arrives newest first.
const (
	placeBits = 22
	places    = 1 << placeBits
	middle    = places / 2
)

func firstSeq(t time.Time) int64 { return min(max(t.Unix(), 0), 1<<40) << placeBits }
func lastSeq(t time.Time) int64  { return firstSeq(t) + places - 1 }

func timeOf(seq int64) time.Time {
	if seq < places {
		return time.Time{}
	}
	return time.Unix(seq>>placeBits, 0)
}

func (tx *Tx) seqAfter(t time.Time) int64 {
	seq := firstSeq(t) + middle
	tx.row("SELECT seq + 1 FROM messages WHERE seq BETWEEN ? AND ? ORDER BY seq DESC LIMIT 1", []any{seq, lastSeq(t)}, &seq)
	return seq
}

func (tx *Tx) seqBefore(t time.Time) int64 {
	seq := firstSeq(t) + middle - 1
	tx.row("SELECT seq - 1 FROM messages WHERE seq BETWEEN ? AND ? ORDER BY seq LIMIT 1", []any{firstSeq(t), seq}, &seq)
	return seq
}

// Add stores a live message, and reports whether it was new.
func (tx *Tx) Add(m Message) bool {
	seq := tx.seqAfter(m.Time)
	added, replaced := tx.put(m, seq), false
	if !added {
		replaced = tx.replace(m)
	}
	if added && m.State != Sending {
		tx.arrived(m.Chat, m.Own, seq)
	}
	if added || replaced {
		tx.applyEarly(m.ID)
	}
	return added || replaced
}

func (tx *Tx) arrived(jid string, own bool, seq int64) {
	tx.touch(jid, seq)
	if own {
		tx.readThrough(jid, seq)
		return
	}
	tx.set(jid, `unread = unread + 1,
		archived = iif(EXISTS (SELECT 1 FROM notes WHERE name = ?2 AND value = 'true'), 0, archived)`, unarchiveNote)
}

// AddHistory stores a message from history sync, which lists each chat newest first. It counts nothing as unread.
func (tx *Tx) AddHistory(m Message) bool {
	if firstSeq(m.Time) < tx.party(m.Chat).clearedThrough {
		return false
	}
	// Nearly always the first place is free, and trying it costs less than looking.
	likely := firstSeq(m.Time) + middle - 1
	changed := tx.put(m, likely) || tx.put(m, tx.seqBefore(m.Time)) || tx.replace(m)
	if changed {
		tx.applyEarly(m.ID)
	}
	return changed
}

// put reports false when the ID or the seq is taken, or the message has disappeared already.
func (tx *Tx) put(m Message, seq int64) bool {
	if !m.Expires.IsZero() && !m.Expires.After(tx.now) {
		return false
	}
	chat, address := tx.party(m.Chat), m.Sender
	if chat.pn.Valid || chat.lid.Valid {
		address = m.Chat
	}
	added := tx.exec("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		seq, chat.key, m.ID, tx.party(m.Sender).key, address, m.Own, int64(m.State), m.Text, m.FileName, m.ReplyTo,
		blob(m.Media), max(m.Edited.UnixMilli(), 0), sql.NullInt64{Int64: m.Expires.Unix(), Valid: !m.Expires.IsZero()})
	if added && m.State == Normal {
		tx.index(document{seq: seq, chat: chat.key, own: m.Own, hasMedia: len(m.Media) > 0, text: m.Text, fileName: m.FileName})
	}
	return added
}

func blob(data []byte) any {
	if len(data) == 0 {
		return nil
	}
	return data
}

// replace lets a message take the place of its own placeholder, or of an earlier state of itself.
// Otherwise the first message with an ID stands.
func (tx *Tx) replace(m Message) bool {
	old, ok := tx.stored(m.Chat, m.ID)
	if !ok || !tx.wrote(m.Sender, old) {
		return false
	}
	switch {
	case m.State == Revoked:
		return tx.Revise(Revision{Kind: Revoke, Chat: m.Chat, ID: m.ID, Author: m.Sender})
	case m.State == Normal && (old.state == Waiting || old.state == Sending):
		tx.remove("seq = ?", old.seq)
		return tx.put(m, old.seq)
	case m.State == Normal && !m.Edited.IsZero():
		return tx.Revise(Revision{Kind: Edit, Chat: m.Chat, ID: m.ID, Author: m.Sender, At: m.Edited, Text: m.Text})
	}
	return false
}

// Settle shows a message that was Sending, now that WhatsApp has it, and reports whether it was.
// The zero time keeps the time of the attempt.
func (tx *Tx) Settle(jid, messageID string, at time.Time) bool {
	old, ok := tx.stored(jid, messageID)
	if !ok || old.state != Sending {
		return false
	}
	seq := old.seq
	if !at.IsZero() && firstSeq(at) != firstSeq(timeOf(seq)) {
		seq = tx.seqAfter(at)
	}
	tx.exec("UPDATE messages SET state = ?, seq = ? WHERE seq = ?", Normal, seq, old.seq)
	tx.reindex(seq)
	tx.touch(jid, seq)
	return true
}

// Abandon forgets a message that was Sending and surely did not go.
func (tx *Tx) Abandon(jid, messageID string) {
	tx.remove("chat = ? AND id = ? AND state = ?", tx.party(jid).key, messageID, Sending)
}

// remove deletes messages outright. A chat never has more unread messages than it has left.
func (tx *Tx) remove(where string, args ...any) {
	gone := tx.unindex(where, args...)
	tx.erased = tx.exec("DELETE FROM messages WHERE "+where, args...) || tx.erased
	chats := map[int64]bool{}
	for _, doc := range gone {
		chats[doc.chat] = true
	}
	for chat := range chats {
		tx.exec(`UPDATE parties SET unread = (SELECT count(*) FROM (
			SELECT 1 FROM messages WHERE chat = ?1 AND NOT own LIMIT (SELECT unread FROM parties WHERE key = ?1)
		)) WHERE key = ?1 AND unread > 0`, chat)
	}
}

// row is what a change needs to know about a stored message.
type row struct {
	seq, chat, sender, edited int64
	state                     State
	hasMedia                  bool
}

func (tx *Tx) stored(jid, messageID string) (r row, ok bool) {
	chat, _ := tx.find(jid)
	ok = tx.row("SELECT seq, chat, "+senderKey+", edited, state, media NOT NULL FROM messages m WHERE chat = ? AND id = ?",
		[]any{chat.key, messageID}, &r.seq, &r.chat, &r.sender, &r.edited, &r.state, &r.hasMedia)
	return r, ok
}

const senderKey = "coalesce((SELECT key FROM merged WHERE old = m.sender), m.sender)"

func (tx *Tx) wrote(jid string, message row) bool {
	author, ok := tx.find(jid)
	return ok && author.key == message.sender
}
