package mirror

import (
	"database/sql"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	phoneSuffix = "@s.whatsapp.net"
	lidSuffix   = "@lid"
	groupSuffix = "@g.us"
)

type party struct {
	key            int64
	pn, lid        sql.NullString
	listed         bool
	clearedThrough int64
}

func (tx *Tx) find(jid string) (party, bool) {
	p, ok := tx.parties[jid]
	if !ok {
		ok = tx.row("SELECT key, pn, lid, listed, cleared_through FROM parties WHERE id = ?1 OR pn = ?1 OR lid = ?1",
			[]any{jid}, &p.key, &p.pn, &p.lid, &p.listed, &p.clearedThrough)
	}
	if ok {
		tx.parties[jid] = p
	}
	return p, ok
}

// party finds or creates a party.
func (tx *Tx) party(jid string) party {
	p, ok := tx.find(jid)
	if !ok {
		form := func(suffix string) sql.NullString {
			return sql.NullString{String: jid, Valid: strings.HasSuffix(jid, suffix)}
		}
		tx.exec("INSERT INTO parties (id, pn, lid, is_group) VALUES (?, ?, ?, ?)",
			jid, form(phoneSuffix), form(lidSuffix), form(groupSuffix).Valid)
		p, _ = tx.find(jid)
	}
	return p
}

// set changes a party's columns. The assignments number their parameters from 2.
func (tx *Tx) set(jid, assignments string, args ...any) {
	tx.exec("UPDATE parties SET "+assignments+" WHERE key = ?1", append([]any{tx.party(jid).key}, args...)...)
}

// Pair records that a phone number and a LID are one person, and merges their chats if there are two.
// The chat that came first keeps its ID. A number that has passed to another account moves alone:
// its former owner's messages stay with that owner.
func (tx *Tx) Pair(pn, lid string) {
	if !strings.HasSuffix(pn, phoneSuffix) || !strings.HasSuffix(lid, lidSuffix) {
		return
	}
	if p, _ := tx.find(pn); p.lid.String == lid {
		return
	}
	tx.exec("UPDATE parties SET id = lid, address = lid, pn = NULL WHERE (pn = ?1 OR lid = ?2) AND pn NOT NULL AND lid NOT NULL", pn, lid)
	clear(tx.parties)
	defer clear(tx.parties)
	byPN, hasPN := tx.find(pn)
	byLID, hasLID := tx.find(lid)
	kept := byLID
	switch {
	case hasPN && hasLID && byLID.listed && (!byPN.listed || byLID.key < byPN.key):
		tx.merge(byLID.key, byPN.key)
	case hasPN && hasLID:
		kept = byPN
		tx.merge(byPN.key, byLID.key)
	case !hasLID:
		kept = tx.party(pn)
	}
	tx.exec("UPDATE parties SET pn = ?2, lid = ?3, id = iif(listed, id, ?2) WHERE key = ?1", kept.key, pn, lid)
}

func (tx *Tx) merge(kept, gone int64) {
	tx.remove("chat = ?2 AND id IN (SELECT id FROM messages WHERE chat = ?1)", kept, gone)
	moved := tx.unindex("chat = ?", gone)
	tx.exec("UPDATE messages SET chat = ?1 WHERE chat = ?2", kept, gone)
	for _, doc := range moved {
		doc.chat = kept
		tx.index(doc)
	}
	tx.exec(`UPDATE parties AS k SET
		address = iif(g.activity > k.activity OR k.address = '', g.address, k.address),
		is_self = k.is_self OR g.is_self,
		folded = iif(k.name = '' AND (g.name <> '' OR k.push_name = ''), g.folded, k.folded),
		name = iif(k.name = '', g.name, k.name),
		push_name = iif(k.push_name = '', g.push_name, k.push_name),
		listed = k.listed OR g.listed,
		activity = max(k.activity, g.activity),
		unread = k.unread + g.unread,
		read_through = max(k.read_through, g.read_through),
		cleared_through = max(k.cleared_through, g.cleared_through),
		marked_unread = coalesce(k.marked_unread OR g.marked_unread, k.marked_unread, g.marked_unread),
		archived = coalesce(k.archived, g.archived),
		muted_until = coalesce(k.muted_until, g.muted_until),
		timer = iif(g.timer_set > k.timer_set OR k.timer_set + k.timer = 0, g.timer, k.timer),
		timer_set = max(k.timer_set, g.timer_set)
		FROM parties AS g WHERE k.key = ?1 AND g.key = ?2`, kept, gone)
	tx.exec("UPDATE OR REPLACE members SET person = ?1 WHERE person = ?2", kept, gone)
	tx.exec("UPDATE merged SET key = ?1 WHERE key = ?2", kept, gone)
	tx.exec("INSERT INTO merged VALUES (?2, ?1)", kept, gone)
	tx.exec("DELETE FROM parties WHERE key = ?", gone)
}

// SetSelf says who the user is.
func (tx *Tx) SetSelf(pn, lid string) {
	tx.Pair(pn, lid)
	tx.exec("UPDATE parties SET is_self = (key = ?1) WHERE is_self OR key = ?1", tx.party(pn).key)
}

// SetName records a name from the user's address book, or a group's subject.
func (tx *Tx) SetName(jid, name string) {
	if name != "" {
		tx.set(jid, "name = ?2, folded = ?3", name, fold(name))
	}
}

// HasName reports whether [Tx.SetName] has named a party.
func (tx *Tx) HasName(jid string) (named bool) {
	tx.row("SELECT name <> '' FROM parties WHERE key = ?", []any{tx.party(jid).key}, &named)
	return named
}

// SetPushName records the name that a person chose for themselves.
func (tx *Tx) SetPushName(jid, name string) {
	if name != "" && name != "-" {
		tx.set(jid, "push_name = ?2, folded = iif(name = '', ?3, folded)", name, fold(name))
	}
}

// fold drops case and accents, so that "zoe" finds "Zoë".
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(cases.Fold().String(s)))
}

// SetMember adds a person to a group, or changes their rank.
func (tx *Tx) SetMember(group, person string, admin bool) {
	tx.exec("INSERT OR REPLACE INTO members VALUES (?, ?, ?)", tx.party(group).key, tx.party(person).key, admin)
}

// RemoveMember takes a person out of a group. When that is the user, the group becomes read-only.
func (tx *Tx) RemoveMember(group, person string) {
	key := tx.party(person).key
	tx.exec("DELETE FROM members WHERE chat = ? AND person = ?", tx.party(group).key, key)
	tx.set(group, "has_left = has_left OR (SELECT is_self FROM parties WHERE key = ?2)", key)
}

// ClearMembers empties a group before its full list is set.
func (tx *Tx) ClearMembers(group string) {
	tx.exec("DELETE FROM members WHERE chat = ?", tx.party(group).key)
}

// Know makes a party known, without listing it as a chat.
func (tx *Tx) Know(jid string) { tx.party(jid) }
