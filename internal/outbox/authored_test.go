package outbox

import (
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

func TestOnlyTheLatestTextsAreRememberedHoweverOldTheyAre(t *testing.T) {
	ctx, home, longAgo := t.Context(), t.TempDir(), time.Now().AddDate(-5, 0, 0)
	earlier := newStore(home)
	err := earlier.db.Exec(ctx, `INSERT INTO authored VALUES (?1, ?3), (?2, ?3);
		WITH RECURSIVE later (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM later WHERE n < ?4) INSERT INTO authored SELECT n, ?3 FROM later`,
		textHash("first"), textHash("second"), longAgo.UnixMilli(), authoredKept-1)
	if _ = earlier.db.Close(); err != nil {
		t.Fatal(err)
	}
	o := New(Options{Home: home})
	defer o.Close()
	for text, want := range map[string]bool{"first": false, "second": true} {
		if got, err := o.Authored(ctx, chat.Message{Text: text, Time: longAgo}); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
