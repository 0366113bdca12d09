package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

const to = beepertest.WhatsAppChat

func (b *bench) transfer() {
	path := filepath.Join(b.newFolder(), "large.bin")
	file := must(os.Create(path))
	must(io.CopyN(file, rand.NewChaCha8([32]byte{}), 500_000_000))
	succeed(file.Sync())
	succeed(file.Close())
	home, token := b.newHome(), "Authorization: Bearer "+b.beeper.Token
	server := b.serve(home)
	defer server.Close()

	// Each run removes what it wrote, and touches the file so that its digest is not remembered.
	uploading := func(work func()) func() time.Duration {
		return func() time.Duration {
			succeed(os.Chtimes(path, time.Now(), time.Now()))
			defer func() { succeed(os.Remove(b.beeper.Uploads()[len(b.beeper.Uploads())-1].Path)) }()
			return timed(work)
		}
	}
	compareWithCurl("send 500 MB", server,
		uploading(func() { b.other("curl", "-fsS", "-H", token, "-F", "file=@"+path, b.beeper.URL+"/v1/assets/upload") }),
		uploading(func() { b.ours(home, "chatferry", "send", "--resend", to, path) }),
		uploading(func() { server.call("send_file", arguments{ChatID: to, FilePath: path, Resend: true}) }))

	message := b.beeper.AddMessage(to, beepertest.Message{Attachments: []beepertest.Attachment{{FileName: "large.bin", Path: path}}})
	saved := filepath.Join(b.newFolder(), "saved.bin")
	downloading := func(work func()) func() time.Duration {
		return func() time.Duration {
			defer func() { succeed(os.Remove(saved)) }()
			return timed(work)
		}
	}
	compareWithCurl("download 500 MB", server,
		downloading(func() {
			b.other("curl", "-fsS", "-H", token, "-o", saved, b.beeper.URL+"/v1/assets/serve?url="+url.QueryEscape(message.Attachments[0].URL))
		}),
		downloading(func() { b.ours(home, "chatferry", "download", to, message.ID, "-o", saved) }),
		downloading(func() {
			server.call("download_attachment", arguments{ChatID: to, MessageID: message.ID, OutputPath: saved})
		}))
}

func compareWithCurl(what string, s server, curl, commandLine, mcp func() time.Duration) {
	const runs = 7
	theirs, byCommand, byMCP := median(runs, curl), median(runs, commandLine), median(runs, mcp)
	ratio := func(ours time.Duration) string {
		return fmt.Sprintf("%.2f of curl's time (%d ms)", ours.Seconds()/theirs.Seconds(), theirs.Milliseconds())
	}
	report(what+", command line", byCommand, ratio(byCommand))
	report(what+", MCP", byMCP, ratio(byMCP)+s.peakMemory())
}

// untilUpload times a send up to the moment that its upload reaches Beeper.
func (b *bench) untilUpload(send func()) time.Duration {
	before, reached := b.beeper.Requests(beepertest.RouteUpload), make(chan time.Duration, 1)
	go func() {
		reached <- timed(func() {
			for b.beeper.Requests(beepertest.RouteUpload) == before {
				time.Sleep(100 * time.Microsecond)
			}
		})
	}()
	send()
	return <-reached
}

func (b *bench) reportUntilUpload(what, home string, s server, path string) {
	report(what+", command line", median(11, func() time.Duration {
		return b.untilUpload(func() { b.ours(home, "chatferry", "send", "--resend", to, path) })
	}), "until the upload starts")
	report(what+", MCP", median(11, func() time.Duration {
		return b.untilUpload(func() { s.call("send_file", arguments{ChatID: to, FilePath: path, Resend: true}) })
	}), "until the upload starts")
}

func (b *bench) fanOut() {
	clip, home := b.phoneClip(b.newFolder(), "clip.mov", 5*time.Second), b.newHome()
	var chats []string
	for range 10 {
		chats = append(chats, b.beeper.AddChat(beepertest.Chat{Participants: []beepertest.User{beepertest.Bob}, Capabilities: beepertest.WhatsAppCapabilities()}).ID)
	}
	server := b.serve(home)
	defer server.Close()
	times := best(1, func() {
		for range chats {
			b.baseline(clip, filepath.Join(b.root, "theirs.mp4"))
		}
	}, func() { server.call("forward_attachments", arguments{ToChatIDs: chats, FilePaths: []string{clip}}) })
	report("one HEVC video to 10 chats", times[1], fmt.Sprintf("%s; uploads: %d", versus("the baseline 10 times", times[0], times[1]), len(b.beeper.Uploads())))
	b.reportUntilUpload("that video again", home, server, clip)
}

func (b *bench) many() {
	for _, count := range []int{100, 1000} {
		folder := b.newFolder()
		for i := range count {
			succeed(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".txt")), fmt.Append(nil, "file ", i), 0o600))
		}
		report(fmt.Sprint(count, " small files, command line"), best(3, func() { b.ours(b.newHome(), "chatferry", "send", to, folder) })[0], "")
		server := b.serve(b.newHome())
		took := best(3, func() {
			server.call("forward_attachments", arguments{ToChatIDs: []string{to}, FilePaths: []string{folder}, Resend: true})
		})[0]
		report(fmt.Sprint(count, " small files, MCP"), took, server.peakMemory())
		succeed(server.Close())
	}
}

func (b *bench) photo() {
	photo, home := b.generate(b.newFolder(), "photo.jpg", "-f lavfi -i testsrc2=s=4032x3024,noise=alls=14 -frames:v 1 -q:v 3"), b.newHome()
	server := b.serve(home)
	defer server.Close()
	b.reportUntilUpload(fmt.Sprintf("a clean JPEG of %.1f MB", float64(must(os.Stat(photo)).Size())/1e6), home, server, photo)
}
