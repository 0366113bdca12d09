package mirror

import (
	"bytes"
	"database/sql"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/sqlite"
)

const pn, lid, group = "1415@s.whatsapp.net", "900@lid", "120@g.us"

var noon = time.Unix(1_800_000_000, 0)

type fataler interface{ Fatal(args ...any) }

func check(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func open(tb testing.TB) *Mirror {
	tb.Helper()
	m, err := Open(tb.Context(), tb.TempDir(), func() time.Time { return noon })
	check(tb, err)
	tb.Cleanup(func() { _ = m.Close() })
	return m
}

func say(tx *Tx, in, text string) {
	tx.Add(Message{Chat: in, Sender: in, ID: text, Text: text, Time: noon})
}

func ids(page chat.Page[Stored]) (all []string) {
	for _, message := range page.Items {
		all = append(all, message.ID)
	}
	return all
}

var searches = map[string]string{
	"CAFE":           "Café at 9",
	"9 café":         "Café at 9",
	"caf":            "",
	"don't":          "don't go",
	"会议":             "明天的会议取消",
	"议会":             "",
	"ข้าว":           "กินข้าวยัง",
	"नमस्ते":         "नमस्ते दोस्त",
	"❤":              "love❤️you",
	"you":            "love❤️you",
	`cats OR "dogs"`: `cats OR "dogs" NOT*`,
	"café OR go":     "",
	"tags:0xown":     "",
	"0xchat1":        "",
	`" ) * ^`:        "",
	"go\x00":         "don't go",
}

func withSamples(tb testing.TB) *Mirror {
	tb.Helper()
	m := open(tb)
	check(tb, m.Update(tb.Context(), func(tx *Tx) {
		for _, text := range searches {
			if text != "" {
				say(tx, pn, text)
			}
		}
	}))
	return m
}

func TestSearchTakesWordsLiterallyInAnyScript(t *testing.T) {
	m := withSamples(t)
	for words, want := range searches {
		page, err := m.Search(t.Context(), chat.SearchQuery{Words: words, ChatIDs: []string{pn}})
		if got := strings.Join(ids(page), "|"); err != nil || got != want {
			t.Errorf("%q found %q (%v), want %q", words, got, err, want)
		}
	}
}

func FuzzNoQueryIsSyntax(f *testing.F) {
	m := withSamples(f)
	for words := range searches {
		f.Add(words)
	}
	f.Fuzz(func(t *testing.T, words string) {
		_, searchErr := m.Search(t.Context(), chat.SearchQuery{Words: words, OwnOnly: true})
		_, listErr := m.Chats(t.Context(), chat.ListQuery{Title: words})
		_, cursorErr := m.Chats(t.Context(), chat.ListQuery{Cursor: words})
		for _, err := range []error{searchErr, listErr, cursorErr} {
			if err != nil && chat.CodeOf(err) != chat.Validation {
				t.Errorf("%q: %v", words, err)
			}
		}
	})
}

func TestARecycledNumberDoesNotInheritItsFormerOwnersChat(t *testing.T) {
	m := open(t)
	check(t, m.Update(t.Context(), func(tx *Tx) {
		tx.Pair(pn, lid)
		say(tx, lid, "former")
		tx.Pair(pn, "901@lid")
		say(tx, "901@lid", "present")
	}))
	for jid, want := range map[string]string{pn: "present", lid: "former"} {
		page, err := m.History(t.Context(), chat.HistoryQuery{ChatID: jid})
		if !slices.Equal(ids(page), []string{want}) {
			t.Errorf("%s has %v (%v)", jid, ids(page), err)
		}
	}
}

func TestManyChatsAreListedAndSearchedWithNoGapOrRepeat(t *testing.T) {
	m := open(t)
	var want []string
	check(t, m.Update(t.Context(), func(tx *Tx) {
		for i := range maxChatTags + 10 {
			want = append(want, strconv.Itoa(i)+"@lid")
			tx.List(want[i], noon.Add(time.Duration(i/4)*time.Second))
			say(tx, want[i], "")
		}
	}))
	slices.Reverse(want)
	var got []string
	for found, err := range chat.All(func(cursor string) (chat.Page[Chat], error) {
		return m.Chats(t.Context(), chat.ListQuery{Cursor: cursor, Limit: 37})
	}) {
		check(t, err)
		got = append(got, found.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	for _, count := range []int{maxChatTags, maxChatTags + 1} {
		page, err := m.Search(t.Context(), chat.SearchQuery{ChatIDs: want[:count], Limit: maxLimit})
		if len(page.Items) != count {
			t.Errorf("a search of %d chats found %d (%v)", count, len(page.Items), err)
		}
	}
}

func TestRemovedMessagesLeaveNoWordOnTheDiskOnceSwept(t *testing.T) {
	dir := t.TempDir()
	m, err := Open(t.Context(), dir, time.Now)
	check(t, err)
	defer m.Close()
	for _, count := range []int{2 * wipeRatio, 1} {
		jid := strconv.Itoa(count) + "@lid"
		check(t, m.Update(t.Context(), func(tx *Tx) {
			say(tx, group, "survivor")
			for i := range count {
				tx.Add(Message{Chat: jid, Sender: jid, ID: strconv.Itoa(i), Text: "quetzalcoatl", Time: noon})
			}
		}))
		check(t, m.Update(t.Context(), func(tx *Tx) { tx.Clear(jid, noon, true) }))
		check(t, m.Sweep(t.Context()))
		for _, suffix := range []string{"", "-wal"} {
			if data, err := os.ReadFile(Path(dir) + suffix); err != nil || bytes.Contains(data, []byte("zalcoatl")) {
				t.Errorf("after clearing %d, messages.db%s still holds them (%v)", count, suffix, err)
			}
		}
		if page, err := m.Search(t.Context(), chat.SearchQuery{Words: "survivor"}); len(page.Items) != 1 {
			t.Errorf("after clearing %d, another chat's message is lost (%v)", count, err)
		}
	}
}

func TestUnreadChatsAndOwnMessagesAreFoundWithoutAScan(t *testing.T) {
	m := open(t)
	unread, _ := chatFilter(chat.ListQuery{UnreadOnly: true})
	own, _, err := m.searchPlan(t.Context(), chat.SearchQuery{OwnOnly: true})
	check(t, err)
	ownInChat, _, err := m.searchPlan(t.Context(), chat.SearchQuery{OwnOnly: true, ChatIDs: []string{pn}})
	check(t, err)
	history := listing{table: byTime, where: inChat(pn)}
	for _, test := range []struct {
		query string
		args  []any
		want  string
	}{
		{chatsQuery(unread), []any{0, 1}, "INDEX unread_chats"},
		{own.query(), append(own.where.args, 1), "VIRTUAL TABLE INDEX"},
		{ownInChat.query(), append(ownInChat.where.args, 1), "INDEX own_history"},
		{history.query(), append(history.where.args, 1), "INDEX history"},
	} {
		steps, err := sqlite.Collect(t.Context(), m.db, func(rows *sql.Rows) (step string, err error) {
			err = rows.Scan(new(int), new(int), new(int), &step)
			return step, err
		}, "EXPLAIN QUERY PLAN "+test.query, test.args...)
		check(t, err)
		if plan := strings.Join(steps, "\n") + "\n"; !strings.Contains(steps[0], test.want) || strings.Contains(plan, "TEMP B-TREE") ||
			strings.Contains(plan, "SCAN m\n") || strings.Contains(plan, "SCAN parties") {
			t.Errorf("want %s first, and no sort:\n%s", test.want, plan)
		}
	}
}

func TestAStoreOfTheFirstFormatKeepsItsMessages(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	db, err := sqlite.Open(ctx, Path(dir), migrations[:1])
	check(t, err)
	old := &Mirror{db: db, now: time.Now}
	check(t, old.Update(ctx, func(tx *Tx) {
		say(tx, pn, "theirs")
		tx.Add(Message{Chat: pn, Sender: lid, ID: "mine", Text: "mine", Own: true, Time: noon})
	}))
	check(t, old.Close())

	m, err := Open(ctx, dir, time.Now)
	check(t, err)
	defer m.Close()
	if page, err := m.Search(ctx, chat.SearchQuery{OwnOnly: true, ChatIDs: []string{pn}}); err != nil || !slices.Equal(ids(page), []string{"mine"}) {
		t.Errorf("found %v, %v", ids(page), err)
	}
}

// model is the plain statement of what the mirror should hold.
type model map[string]*Message

func (held model) step(t *rapid.T, tx *Tx, serial int) {
	word := rapid.SampledFrom([]string{"red", "green", "red green"})
	in := rapid.SampledFrom([]string{pn, lid, group}).Draw(t, "chat")
	target := held[strconv.Itoa(rapid.IntRange(0, serial).Draw(t, "target"))]
	switch action := rapid.IntRange(0, 7).Draw(t, "action"); {
	case action == 0:
		tx.Pair(pn, lid)
	case action == 1 && target != nil:
		target.Text = word.Draw(t, "edit")
		tx.Revise(Revision{Kind: Edit, Chat: target.Chat, ID: target.ID, Author: target.Sender, At: noon, Text: target.Text})
	case action == 2 && target != nil:
		delete(held, target.ID)
		tx.Revise(Revision{Kind: Revoke, Chat: target.Chat, ID: target.ID, Author: target.Sender})
		tx.AddHistory(*target)
	default:
		message := Message{
			Chat: in, Sender: rapid.SampledFrom([]string{pn, lid}).Draw(t, "sender"), ID: strconv.Itoa(serial), Text: word.Draw(t, "text"),
			Own: rapid.Bool().Draw(t, "own"), Time: noon.Add(time.Duration(rapid.IntRange(0, 3).Draw(t, "second")) * time.Second),
		}
		held[message.ID] = &message
		if action%2 == 0 {
			tx.Add(message)
		}
		tx.AddHistory(message)
	}
}

func (held model) search(query chat.SearchQuery) (found []string) {
	for id, m := range held {
		if strings.Contains(m.Text, query.Words) && (m.Own || !query.OwnOnly) && !m.Time.Before(query.Since) && m.Time.Before(query.Until) &&
			(query.ChatIDs == nil || (m.Chat == group) == (query.ChatIDs[0] == group)) {
			found = append(found, id)
		}
	}
	slices.Sort(found)
	return found
}

func TestSearchAgreesWithAPlainListThroughEditsRevokesAndMerges(t *testing.T) {
	ctx, tempDir := t.Context(), t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		m, err := Open(ctx, tempDir(), func() time.Time { return noon })
		check(t, err)
		defer m.Close()
		held := model{}
		for batch := range 2 {
			check(t, m.Update(ctx, func(tx *Tx) {
				for i := range 12 {
					held.step(t, tx, batch*12+i)
				}
			}))
		}
		check(t, m.Update(ctx, func(tx *Tx) { tx.Pair(pn, lid) }))
		bound := func(name string, low, high int) time.Time {
			return noon.Add(time.Duration(rapid.IntRange(low, high).Draw(t, name)) * time.Second / 2)
		}
		query := chat.SearchQuery{
			Words: rapid.SampledFrom([]string{"", "red", "red green"}).Draw(t, "words"), OwnOnly: rapid.Bool().Draw(t, "own only"),
			ChatIDs: rapid.SampledFrom([][]string{nil, {pn}, {lid}, {group}}).Draw(t, "chats"),
			Since:   bound("since", -1, 3), Until: bound("until", 3, 8), Limit: 2,
		}
		var got []string
		newer := query.Until
		for message, err := range chat.All(func(cursor string) (chat.Page[Stored], error) {
			query.Cursor = cursor
			return m.Search(ctx, query)
		}) {
			check(t, err)
			if message.Time.After(newer) {
				t.Fatalf("%s is out of order", message.ID)
			}
			got, newer = append(got, message.ID), message.Time
		}
		slices.Sort(got)
		totals, err := m.Totals(ctx)
		if want := held.search(query); err != nil || !slices.Equal(got, want) || totals.Messages != len(held) {
			t.Fatalf("got %v of %d, want %v of %d (%v)", got, totals.Messages, want, len(held), err)
		}
	})
}
