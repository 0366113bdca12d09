package beeper_test

import (
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

// BenchmarkLargestFile moves 500 MB each way, beside curl doing the same against the same server.
func BenchmarkLargestFile(b *testing.B) {
	server, client := start(b, beepertest.Quirks{})
	original, copied := filepath.Join(b.TempDir(), "original"), filepath.Join(b.TempDir(), "copy")
	must(b, os.WriteFile(original, nil, 0o600))
	must(b, os.Truncate(original, beeper.MaxUploadBytes))
	address := server.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Attachments: []beepertest.Attachment{{Path: original}}}).Attachments[0].URL
	curl := func(args ...string) error {
		return exec.CommandContext(b.Context(), "curl", append(args, "-sf", "--noproxy", "*", "-H", "Authorization: Bearer "+server.Token)...).Run()
	}
	measure := func(name string, move func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(beeper.MaxUploadBytes)
			for b.Loop() {
				must(b, move())
				b.StopTimer()
				for _, stored := range append(server.Uploads(), beepertest.Upload{Path: copied}) {
					_ = os.Remove(stored.Path)
				}
				b.StartTimer()
			}
		})
	}
	measure("upload/curl", func() error { return curl("-F", "file=@"+original, server.URL+"/v1/assets/upload") })
	measure("upload/chatferry", func() error {
		file, err := os.Open(original)
		must(b, err)
		defer file.Close()
		return second(client.Upload(b.Context(), chat.File{Name: "original", Size: beeper.MaxUploadBytes, Content: file, Progress: func(int64) {}}))
	})
	measure("download/curl", func() error { return curl("-o", copied, server.URL+"/v1/assets/serve?url="+url.QueryEscape(address)) })
	measure("download/chatferry", func() error {
		download, err := client.Download(b.Context(), chat.Source{URLs: []string{address}})
		must(b, err)
		defer download.Body.Close()
		file, err := os.Create(copied)
		must(b, err)
		defer file.Close()
		return second(io.Copy(file, download.Body))
	})
}

// BenchmarkRequests shows the cost of a call, which must not depend on how much history there is.
func BenchmarkRequests(b *testing.B) {
	for name, messages := range map[string]int{"100 messages": 100, "10000 messages": 10_000} {
		server, client := start(b, beepertest.Quirks{})
		for range messages {
			server.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Text: "<p>a <b>short</b> message</p>"})
		}
		b.Run(name+"/page", func(b *testing.B) {
			for b.Loop() {
				must(b, second(client.Messages(b.Context(), chat.HistoryQuery{ChatID: beepertest.WhatsAppChat})))
			}
		})
		b.Run(name+"/send and confirm", func(b *testing.B) {
			for b.Loop() {
				receipt, err := client.Send(b.Context(), hello)
				must(b, err)
				must(b, second(client.Confirm(b.Context(), receipt)))
			}
		})
	}
}
