package mirror

import (
	"cmp"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// document is a message as the search index sees it. The index holds every Normal message.
type document struct {
	seq, chat      int64
	own, hasMedia  bool
	text, fileName string
}

// Tags are unlike words, which would share their entries in the index.
const (
	ownTag   = "0xown"
	mediaTag = "0xmedia"
)

func chatTag(key int64) string { return "0xchat" + strconv.FormatInt(key, 10) }

// values must give the same result for ever: the index finds what to delete by being told it again.
func (d document) values() []any {
	body, tags := d.text, chatTag(d.chat)
	if d.fileName != "" {
		body += " " + d.fileName
	}
	if d.own {
		tags += " " + ownTag
	}
	if d.hasMedia {
		tags += " " + mediaTag
	}
	return []any{d.seq, separate(body), tags}
}

func (tx *Tx) index(doc document) {
	tx.unindexed = append(tx.unindexed, doc)
	tx.added++
}

// flushIndex writes in rising order, because FTS5 starts a new segment each time a rowid falls.
func (tx *Tx) flushIndex() {
	slices.SortFunc(tx.unindexed, func(a, b document) int { return cmp.Compare(a.seq, b.seq) })
	for _, doc := range tx.unindexed {
		tx.exec("INSERT INTO search (rowid, body, tags) VALUES (?, ?, ?)", doc.values()...)
	}
	tx.unindexed = nil
}

func (tx *Tx) documents(where string, args ...any) []document {
	return collect(tx, func(rows *sql.Rows) (d document, err error) {
		err = rows.Scan(&d.seq, &d.chat, &d.own, &d.hasMedia, &d.text, &d.fileName)
		return d, err
	}, "SELECT seq, chat, own, media NOT NULL, text, file_name FROM messages WHERE state = 0 AND "+where+" ORDER BY +seq", args...)
}

func (tx *Tx) reindex(seq int64) {
	for _, doc := range tx.documents("seq = ?", seq) {
		tx.index(doc)
	}
}

// wipeRatio is how many messages the index can rewrite in the time it takes to wipe one in place.
const wipeRatio = 200

// unindex leaves no word of the messages in the index, by whichever of those two ways is quicker.
func (tx *Tx) unindex(where string, args ...any) []document {
	docs := tx.documents(where, args...)
	if len(docs) == 0 {
		return nil
	}
	tx.flushIndex()
	var total int
	if len(docs) > wipeRatio && tx.row("SELECT messages FROM totals", nil, &total) && len(docs)*wipeRatio > total {
		tx.exec("INSERT INTO search (search, rank) VALUES ('secure-delete', 0)")
		defer tx.exec("INSERT INTO search (search, rank) VALUES ('secure-delete', 1)")
		defer tx.exec("INSERT INTO search (search) VALUES ('optimize')")
	}
	for _, doc := range docs {
		tx.exec("INSERT INTO search (search, rowid, body, tags) VALUES ('delete', ?, ?, ?)", doc.values()...)
	}
	tx.added -= len(docs)
	return docs
}

// loners are indexed one character at a time: symbols, emoji, and scripts written without spaces.
// The ranges are fixed here so that a new Unicode version cannot change what was indexed.
var loners = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x00a9, Hi: 0x00ae, Stride: 5}, // © and ®
		{Lo: 0x00b0, Hi: 0x00b0, Stride: 1}, // °
		{Lo: 0x0e00, Hi: 0x109f, Stride: 1}, // Thai to Burmese
		{Lo: 0x1780, Hi: 0x17ff, Stride: 1}, // Khmer
		{Lo: 0x20d0, Hi: 0x2bff, Stride: 1}, // symbols
		{Lo: 0x2e80, Hi: 0xd7af, Stride: 1}, // Chinese, Japanese, Korean
		{Lo: 0xf900, Hi: 0xfaff, Stride: 1},
	},
	R32: []unicode.Range32{{Lo: 0x1f000, Hi: 0x3ffff, Stride: 1}},
}

func separate(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == 0 || r > unicode.MaxASCII }) {
		return text
	}
	var spaced strings.Builder
	for _, r := range text {
		switch {
		case r == 0, r == '\ufe0f', r == unicode.ReplacementChar: // U+FE0F only picks an emoji's style
			spaced.WriteByte(' ')
		case unicode.Is(loners, r):
			spaced.WriteString(" " + string(r) + " ")
		default:
			spaced.WriteRune(r)
		}
	}
	return spaced.String()
}

// phrases quotes each word, so that nothing a user types is FTS5 syntax.
func phrases(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + strings.ReplaceAll(separate(word), `"`, `""`) + `"`
	}
	return strings.Join(quoted, " ")
}
