package watch

import (
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/chatferry/chatferry/internal/chat"
)

// ledgerSize is how many messages are remembered at least. Twice as many are the most.
const ledgerSize = 16384

// key stands for a message. It is short because cursors carry it.
type key [6]byte

func keyOf(message chat.Message) key {
	sum := xxh3.HashString128(message.ChatID + "\x00" + message.ID).Bytes()
	return key(sum[:len(key{})])
}

// ledger knows which messages are old: all those before floor, and those in seen.
// Naming the recent ones is what lets a late message, or one with an equal timestamp, still be new.
type ledger struct {
	floor time.Time
	// seen holds each message's time in milliseconds.
	seen map[key]int64
	// stuck counts the entries beyond ledgerSize that the last tidying had to keep.
	stuck int
}

func (l *ledger) add(message chat.Message) { l.seen[keyOf(message)] = message.Time.UnixMilli() }

// has also corrects the entry's time, which a cursor does not carry and a send's confirmation can change.
func (l *ledger) has(message chat.Message) bool {
	k := keyOf(message)
	_, known := l.seen[k]
	if known {
		l.seen[k] = message.Time.UnixMilli()
	}
	return known
}

// shrink forgets all but the newest keep messages by raising the floor, though never beyond limit.
func (l *ledger) shrink(keep int, limit time.Time) {
	if len(l.seen) <= keep {
		return
	}
	times := slices.Sorted(maps.Values(l.seen))
	l.floor = later(l.floor, earlier(limit, time.UnixMilli(times[len(times)-keep])))
	floor := l.floor.UnixMilli()
	maps.DeleteFunc(l.seen, func(_ key, at int64) bool { return at < floor })
}

// tidy keeps the ledger within its size, and reports whether it had to.
func (l *ledger) tidy(limit time.Time) bool {
	if len(l.seen) < 2*ledgerSize+l.stuck {
		return false
	}
	l.shrink(ledgerSize, limit)
	l.stuck = len(l.seen) - ledgerSize
	return true
}

func earlier(a, b time.Time) time.Time {
	return slices.MinFunc([]time.Time{a, b}, time.Time.Compare)
}

func later(a, b time.Time) time.Time {
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare)
}
