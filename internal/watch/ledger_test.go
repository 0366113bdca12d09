package watch

import (
	"strconv"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

func TestMemoryIsBoundedAndWhatIsForgottenStaysOld(t *testing.T) {
	w, start := newWatcher(nil, Options{}), time.Now().Truncate(time.Millisecond)
	nth := func(i int) chat.Message {
		return chat.Message{ID: strconv.Itoa(i), ChatID: strconv.Itoa(i / 2), Time: start.Add(time.Duration(i/3) * time.Millisecond)}
	}
	const count = 6 * ledgerSize
	for i := range count {
		message := nth(i)
		if !w.isNew(message) {
			t.Fatalf("message %d is not new", i)
		}
		w.ledger.add(message)
		w.state(message.ChatID).newest = message.Time
		if w.tidy(message.Time); len(w.ledger.seen) > 2*ledgerSize+3 || len(w.chats) > ledgerSize+3 {
			t.Fatalf("%d messages and %d chats are remembered", len(w.ledger.seen), len(w.chats))
		}
	}
	for i := range count {
		if w.isNew(nth(i)) {
			t.Fatalf("message %d is new again", i)
		}
	}
}
