package mirror

import (
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/sqlite"
)

const (
	defaultLimit = 50
	maxLimit     = 1000
	maxWords     = 64
	// maxChatTags is where looking each chat up in the index starts to cost more than filtering matches.
	maxChatTags = 400
)

// Stored is a message read back. Its Attachments are left for the caller to make from Media.
type Stored struct {
	chat.Message
	State State
	// Address is the form in which WhatsApp named the direct chat, or in a group the sender.
	Address string
	Media   []byte
	seq     int64
}

// filter builds a WHERE clause.
type filter struct {
	terms []string
	args  []any
}

func (f *filter) add(term string, args ...any) {
	f.terms = append(f.terms, term)
	f.args = append(f.args, args...)
}

func (f *filter) String() string { return strings.Join(f.terms, " AND ") }

// table is a way to walk the messages, and its column that holds their seq.
type table struct{ from, seq string }

var (
	byTime  = table{"messages m", "m.seq"}
	byID    = table{"messages m", "+m.seq"} // the plus keeps the planner from preferring an index in time order
	byIndex = table{"search CROSS JOIN messages m ON m.seq = search.rowid", "search.rowid"}
)

// listing selects messages, newest first.
type listing struct {
	table
	where filter
}

func (l listing) query() string {
	return `SELECT m.seq, m.id, c.id, m.address, m.own, m.state, m.text, m.reply_to, m.media, m.edited > 0, ` + personColumns + `
		FROM ` + l.from + ` CROSS JOIN parties c ON c.key = m.chat CROSS JOIN parties p ON p.key = ` + senderKey + `
		WHERE ` + l.where.String() + ` ORDER BY ` + l.seq + ` DESC LIMIT +?`
}

func (m *Mirror) read(ctx context.Context, l listing, limit int) ([]Stored, error) {
	l.where.add("(m.expires IS NULL OR m.expires > ?)", m.now().Unix())
	return fetch(ctx, m, scanMessage, l.query(), append(l.where.args, limit)...)
}

func scanMessage(rows *sql.Rows) (s Stored, err error) {
	var sender personRow
	var own bool
	err = rows.Scan(append([]any{&s.seq, &s.ID, &s.ChatID, &s.Address, &own, &s.State, &s.Text, &s.ReplyTo, &s.Media, &s.Edited},
		sender.columns()...)...)
	s.Time, s.Sender, s.Deleted = timeOf(s.seq), sender.person(), s.State == Revoked || s.State == Hidden
	s.Sender.IsSelf, s.Provisional = own, s.State == Waiting
	return s, err
}

func inChat(jid string) (where filter) {
	where.add("m.chat = (SELECT key FROM parties WHERE id = ? OR pn = ? OR lid = ?)", jid, jid, jid)
	return where
}

// Message returns a message in any state.
func (m *Mirror) Message(ctx context.Context, jid, messageID string) (Stored, error) {
	where := inChat(jid)
	where.add("m.id = ?", messageID)
	found, err := m.read(ctx, listing{byID, where}, 1)
	if err != nil {
		return Stored{}, err
	}
	if len(found) == 0 {
		return Stored{}, ErrNoMessage
	}
	return found[0], nil
}

// ErrNoMessage means that the mirror does not hold a message.
var ErrNoMessage = chat.Errorf(chat.NotFound, "no such message in this chat; take its ID from the chat's history")

// Incoming returns the newest messages that others wrote in a chat.
func (m *Mirror) Incoming(ctx context.Context, jid string, count int) ([]Stored, error) {
	where := inChat(jid)
	where.add("NOT m.own")
	return m.read(ctx, listing{byTime, where}, min(count, maxLimit))
}

// History pages backwards through a chat.
func (m *Mirror) History(ctx context.Context, query chat.HistoryQuery) (chat.Page[Stored], error) {
	where := inChat(query.ChatID)
	where.add("m.state < ?", Sending)
	return m.page(ctx, listing{byTime, where}, span{cursor: query.Cursor, limit: query.Limit})
}

// Search finds whole words, whatever their case and accents.
func (m *Mirror) Search(ctx context.Context, query chat.SearchQuery) (chat.Page[Stored], error) {
	plan, possible, err := m.searchPlan(ctx, query)
	if !possible {
		return chat.Page[Stored]{}, err
	}
	return m.page(ctx, plan, span{query.Since, query.Until, query.Cursor, query.Limit})
}

// searchPlan makes the filters part of the full-text match, so that the index skips what they exclude.
func (m *Mirror) searchPlan(ctx context.Context, query chat.SearchQuery) (plan listing, possible bool, err error) {
	var match []string
	switch words := strings.Fields(query.Words); {
	case len(words) > maxWords:
		return plan, false, errTooManyWords
	case len(words) > 0:
		match = append(match, "body:("+phrases(words)+")")
	case query.OwnOnly && !query.WithAttachments && len(query.ChatIDs) == 1:
		// Triage asks this of chat after chat, so it has an index of its own.
		plan = listing{byTime, inChat(query.ChatIDs[0])}
		plan.where.add("m.own AND m.state = ?", Normal)
		return plan, true, nil
	}
	if query.OwnOnly {
		match = append(match, "tags:"+ownTag)
	}
	if query.WithAttachments {
		match = append(match, "tags:"+mediaTag)
	}
	if len(query.ChatIDs) > 0 {
		keys, err := fetch(ctx, m, sqlite.Column[int64],
			"SELECT p.key FROM json_each(?) j CROSS JOIN parties p ON p.id = j.value OR p.pn = j.value OR p.lid = j.value", asJSON(query.ChatIDs))
		switch {
		case len(keys) == 0:
			return plan, false, err
		case len(keys) > maxChatTags:
			plan.where.add("+m.chat IN (SELECT value FROM json_each(?))", asJSON(keys))
		default:
			match = append(match, anyChat(keys))
		}
	}
	if plan.table = byTime; len(match) > 0 {
		plan.table = byIndex
		plan.where.add("search MATCH ?", strings.Join(match, " AND "))
	}
	plan.where.add("m.state = ?", Normal)
	return plan, true, nil
}

func anyChat(keys []int64) string {
	tags := make([]string, len(keys))
	for i, key := range keys {
		tags[i] = chatTag(key)
	}
	return "tags:(" + strings.Join(tags, " OR ") + ")"
}

func asJSON[T string | int64](values []T) string {
	encoded, _ := json.Marshal(values) // strings and numbers always encode
	return string(encoded)
}

// span is one page of a period.
type span struct {
	since, until time.Time
	cursor       string
	limit        int
}

var (
	errBadCursor    = chat.Errorf(chat.Validation, "this cursor is not from an earlier page; leave it out to start again")
	errTooManyWords = chat.Errorf(chat.Validation, "search for at most %d words at a time", maxWords)
)

func (m *Mirror) page(ctx context.Context, l listing, s span) (chat.Page[Stored], error) {
	// Times are whole seconds, so a bound within a second counts from the next.
	ceiling := func(t time.Time) int64 { return firstSeq(t.Add(time.Second - 1)) }
	end := int64(math.MaxInt64)
	if !s.until.IsZero() {
		end = ceiling(s.until)
	}
	if s.cursor != "" {
		before, err := strconv.ParseInt(s.cursor, 10, 64)
		if err != nil {
			return chat.Page[Stored]{}, errBadCursor
		}
		end = min(end, before)
	}
	l.where.add(l.seq+" >= ? AND "+l.seq+" < ?", ceiling(s.since), end)
	limit := pageSize(s.limit)
	found, err := m.read(ctx, l, limit+1)
	return cut(found, limit, func(last Stored) string { return strconv.FormatInt(last.seq, 10) }), err
}

func pageSize(wish int) int {
	if wish <= 0 {
		return defaultLimit
	}
	return min(wish, maxLimit)
}

// cut makes a page from up to limit+1 items.
func cut[T any](items []T, limit int, cursor func(last T) string) chat.Page[T] {
	if len(items) <= limit {
		return chat.Page[T]{Items: items}
	}
	return chat.Page[T]{Items: items[:limit], Next: cursor(items[limit-1])}
}
