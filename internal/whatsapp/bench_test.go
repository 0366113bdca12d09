package whatsapp_test

import (
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

func BenchmarkReads(b *testing.B) {
	ctx := b.Context()
	corpus, dir := watest.BenchStore(b)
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
	corpus := watest.BenchCorpus()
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
