package whatsapp_test

import (
	"cmp"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

// benchCorpus has as many messages as CHATFERRY_BENCH_MESSAGES says.
func benchCorpus() watest.Corpus {
	size, _ := strconv.Atoi(os.Getenv("CHATFERRY_BENCH_MESSAGES"))
	return watest.Corpus{Chats: 2000, Messages: cmp.Or(size, 100_000)}
}

// BenchmarkReads fills the folder that CHATFERRY_BENCH_DIR names, unless it has a message store, and leaves it there.
func BenchmarkReads(b *testing.B) {
	ctx, corpus, dir := b.Context(), benchCorpus(), cmp.Or(os.Getenv("CHATFERRY_BENCH_DIR"), b.TempDir())
	if _, err := os.Stat(mirror.Path(dir)); err != nil {
		check(b, corpus.Fill(ctx, dir))
	}
	server := watest.New(b)
	backend := server.Open(watest.Options(dir, server.Addr()))
	measure := func(name string, read func() (found int, err error)) {
		b.Run(name, func(b *testing.B) {
			var found int
			var err error
			for b.Loop() {
				found, err = read()
				check(b, err)
			}
			b.ReportMetric(float64(found), "found")
		})
	}
	list := func(name string, query chat.ListQuery) {
		measure("chats/"+name, func() (int, error) {
			page, err := backend.Chats(ctx, query)
			return len(page.Items), err
		})
	}
	search := func(name string, query chat.SearchQuery) {
		measure("search/"+name, func() (int, error) {
			page, err := backend.Search(ctx, query)
			return len(page.Items), err
		})
	}
	longest, short := []string{corpus.ChatID(0)}, []string{corpus.ChatID(1999)}
	var many []string
	for i := range 200 {
		many = append(many, corpus.ChatID(1000+i))
	}
	list("latest", chat.ListQuery{})
	list("unread", chat.ListQuery{UnreadOnly: true, Limit: 200})
	list("by_title", chat.ListQuery{Title: "chat 1999"})
	measure("history", func() (int, error) {
		page, err := backend.Messages(ctx, chat.HistoryQuery{ChatID: longest[0]})
		return len(page.Items), err
	})
	measure("status", func() (int, error) {
		status, err := backend.Status(ctx)
		return len(status.Facts), err
	})
	search("common", chat.SearchQuery{Words: watest.CommonWord})
	search("rare", chat.SearchQuery{Words: watest.RareWord})
	search("common_and_rare", chat.SearchQuery{Words: watest.CommonWord + " " + watest.RareWord})
	search("common_in_longest_chat", chat.SearchQuery{Words: watest.CommonWord, ChatIDs: longest})
	search("common_in_short_chat", chat.SearchQuery{Words: watest.CommonWord, ChatIDs: short})
	search("common_in_40_chats", chat.SearchQuery{Words: watest.CommonWord, ChatIDs: many[:40]})
	search("common_in_200_chats", chat.SearchQuery{Words: watest.CommonWord, ChatIDs: many})
	search("common_long_ago", chat.SearchQuery{Words: watest.CommonWord, Until: time.Now().AddDate(0, -11, 0)})
	search("own", chat.SearchQuery{OwnOnly: true})
	search("own_in_short_chat", chat.SearchQuery{OwnOnly: true, ChatIDs: short})
	search("own_in_200_chats", chat.SearchQuery{OwnOnly: true, ChatIDs: many})
}

// BenchmarkHistorySync measures the whole way in: download, decryption, parsing, storing and indexing.
func BenchmarkHistorySync(b *testing.B) {
	corpus := benchCorpus()
	for b.Loop() {
		b.StopTimer()
		server := watest.New(b)
		options := watest.Options(b.TempDir(), server.Addr())
		backend := server.Open(options)
		server.Link(backend)
		check(b, backend.Close())
		for chunk := range corpus.History {
			server.PostHistory(chunk)
		}
		b.StartTimer()
		backend = server.Open(options)
		for backend.HistoryPercent(b.Context()) < 100 {
			time.Sleep(20 * time.Millisecond)
		}
		check(b, backend.Close())
	}
	b.ReportMetric(float64(b.N*corpus.Messages)/b.Elapsed().Seconds(), "messages/s")
}
