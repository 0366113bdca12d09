package watch

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// A cursor is a small ledger: a checksum, the floor, the span up to the newest message, and the keys.
// It names at least the newest cursorFewest messages, and up to cursorMost of those within grace.
// It names more only when it must, as when many share one timestamp.
const (
	cursorPrefix = "w1."
	cursorFewest = 8
	cursorMost   = 32
	checksumSize = 4
)

// IsCursor tells a cursor, even a damaged one, from a date.
func IsCursor(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), cursorPrefix) }

// Cursor returns the position just after the last message handed over, for Resume in any process.
func (w *Watcher) Cursor() string {
	l := ledger{floor: w.ledger.floor, seen: maps.Clone(w.ledger.seen)}
	l.shrink(cursorMost, w.settled)
	l.shrink(cursorFewest, w.settled.Add(-grace))
	floor := l.floor.UnixMilli()
	newest := slices.Max(append(slices.Collect(maps.Values(l.seen)), floor))
	body := binary.AppendVarint(binary.AppendVarint(nil, floor), newest-floor)
	for _, k := range slices.SortedFunc(maps.Keys(l.seen), func(a, b key) int { return bytes.Compare(a[:], b[:]) }) {
		body = append(body, k[:]...)
	}
	return cursorPrefix + base64.RawURLEncoding.EncodeToString(append(w.checksum(body), body...))
}

// checksum covers the chats too: in others, the same position would pass old messages off as new.
func (w *Watcher) checksum(body []byte) []byte {
	scope := []byte(w.guard.Traits().Name)
	for _, chosen := range w.chosen {
		scope = append(append(scope, 0), chosen.ID...)
	}
	return binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(append(scope, body...)))
}

var errBadCursor = chat.Errorf(chat.Validation,
	"that cursor is damaged or belongs to another chat; copy it exactly and give the same chatID as before, or give a time in its place")

// Resume starts from a Cursor of a watcher on the same chats.
func (w *Watcher) Resume(cursor string) error {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(cursor), cursorPrefix))
	if err != nil || len(data) < checksumSize || !bytes.Equal(data[:checksumSize], w.checksum(data[checksumSize:])) {
		return errBadCursor
	}
	body := bytes.NewBuffer(data[checksumSize:])
	floor, floorErr := binary.ReadVarint(body)
	span, spanErr := binary.ReadVarint(body)
	if floorErr != nil || spanErr != nil || body.Len()%len(key{}) != 0 {
		return errBadCursor
	}
	w.StartAt(time.UnixMilli(floor))
	for k := range slices.Chunk(body.Bytes(), len(key{})) {
		w.ledger.seen[key(k)] = floor + span
	}
	return nil
}
