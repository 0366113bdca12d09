package cli_test

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/chat/chattest"
	"github.com/chatferry/chatferry/internal/daemon/host"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/photo/phototest"
	"github.com/chatferry/chatferry/internal/sqlite"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

type sceneSize struct {
	name string
	// chats have a year of messages. The first few are listed in the config, and have a category and notes.
	chats, listed int
	// files, of 20 kB each, are in a folder and in a chat's last week.
	files int
	// oldJobs sent one file each, and the newer batches sent the folder five times over.
	oldJobs, batches int
}

var (
	smallScene = sceneSize{name: "small", chats: 20, listed: 2, files: 3, oldJobs: 1, batches: 1}
	largeScene = sceneSize{name: "large", chats: 2000, listed: 200, files: 200, oldJobs: 5000, batches: 30}
)

// scene is a user who has had chatferry for a while.
type scene struct {
	*apptest.World
	chattest.Harness
	b       *testing.B
	backend string
	// alice is a direct chat, and history the chats with a year of messages, longest first.
	alice   string
	history []string
	values  map[string]func() string
}

func newScene(b *testing.B, backend string, size sceneSize) *scene {
	b.Helper()
	s, keys := &scene{b: b, backend: backend}, apptest.NoPacing
	if backend == chat.Beeper {
		s.fillBeeper(size)
	} else {
		u := newPhoneOwner(b)
		keys = u.keys
		s.fillWhatsApp(u, size)
	}
	allowed := []string{`{"id": "*", "canDelete": true, "canLeave": true}`}
	for _, id := range s.history[:size.listed] {
		allowed = append(allowed, fmt.Sprintf(`{"id": %q}`, id))
	}
	s.Configure(fmt.Sprintf(`%s, "destructivePerMinute": 0, "maxWhatsAppJobSends": 0, "backend": %q, "allowed": [%s]`, keys, backend, strings.Join(allowed, ",")))
	server := serveEverything(b)
	for i, id := range s.history[:size.listed] {
		useTool(b, server, "set_category", fmt.Sprintf(`"chatID": %q, "category": %q`, id, []string{"family", "work"}[i%2]))
		useTool(b, server, "save_chat_notes", fmt.Sprintf(`"chatID": %q, "text": "brief"`, id))
	}
	files, message, folder := s.Group("Files"), "", ""
	for i := range size.files {
		file := &chattest.File{Name: fmt.Sprint(i, ".txt"), MIME: "text/plain", Data: bytes.Repeat([]byte(rand.Text()), 800)}
		message, folder = s.Deliver(files, chattest.Incoming{File: file}), filepath.Dir(s.Write("Documents/"+file.Name, file.Data))
	}
	job, stop := s.fillJobs(size, folder)

	photo := phototest.Tiled(b, "heic", 128, 128)
	if chosen := os.Getenv("CHATFERRY_BENCH_PHOTO"); chosen != "" {
		var err error
		photo, err = os.ReadFile(chosen)
		must(b, err)
	}
	fixed := func(value string) func() string { return func() string { return filepath.ToSlash(value) } }
	// A box that players skip makes a file new to the cache.
	unseen := func(name string, content []byte) string {
		return filepath.ToSlash(s.Write(rand.Text()+name, slices.Concat(content, phototest.Box("free", rand.Text()))))
	}
	toAlice := fmt.Sprintf(`"chatID": %q`, s.alice)
	s.values = map[string]func() string{
		"chat": fixed(s.alice), "long": fixed(s.history[0]), "group": fixed(s.history[4]),
		"files": fixed(files), "message": fixed(message), "folder": fixed(folder), "job": fixed(job),
		"newFolder": func() string { return filepath.ToSlash(filepath.Join(s.Downloads, rand.Text())) },
		"newPhoto":  func() string { return unseen(".heic", photo) },
		"newVideo":  func() string { return unseen(".mov", mediatest.Read(b, mediatest.Phone)) },
		"newGroup":  func() string { return s.Group("Old club") },
		"plan":      func() string { return useTool(b, server, "cleanup_plan", "").PlanID },
		"sent": func() string {
			return useTool(b, server, "send_message", toAlice+`, "text": "oops", "resend": true`).MessageID
		},
		"unread":     func() string { s.Deliver(s.alice, chattest.Incoming{Text: "hello"}); return s.alice },
		"watched":    func() string { useTool(b, server, "watch", toAlice); return s.alice },
		"stoppedJob": func() string { stop(); return job },
		"daemonRuns": func() string { run(b, "status").expect(0); return "" },
	}
	return s
}

// fillBeeper gives each chat ten messages: what counts there is the number of requests, since Beeper holds the rest.
func (s *scene) fillBeeper(size sceneSize) {
	s.World, s.alice = apptest.New(s.b), beepertest.WhatsAppChat
	s.Harness = s.Beeper.Harness(nil)
	for i := range size.chats {
		added := s.Beeper.AddChat(beepertest.Chat{Title: fmt.Sprint("Chat ", i), Group: i%5 == 4, Participants: []beepertest.User{beepertest.Bob}})
		s.history = append(s.history, added.ID)
	}
	for month := 10; month > 0; month-- {
		for i, id := range slices.Backward(s.history) {
			message := beepertest.Message{Text: watest.CommonWord + " news", Time: time.Now().AddDate(0, -month, 0)}
			if month%4 == 0 {
				message.Sender = beepertest.Self
			}
			s.Beeper.AddMessage(id, message)
			s.Beeper.UpdateChat(id, func(c *beepertest.Chat) { c.Unread = max(0, 1-i%20) })
		}
	}
}

func (s *scene) fillWhatsApp(u *phoneOwner, size sceneSize) {
	u.link().expect(0)
	run(s.b, "service", "stop").expect(0)
	corpus, dir := watest.Corpus{Chats: size.chats, Messages: 1000}, host.Dir(u.Home)
	if size == largeScene {
		var kept string
		corpus, kept = watest.BenchStore(s.b)
		store, err := os.ReadFile(mirror.Path(kept))
		must(s.b, err)
		must(s.b, os.WriteFile(mirror.Path(dir), store, 0o600))
	} else {
		must(s.b, corpus.Fill(s.b.Context(), dir))
	}
	for i := range corpus.Chats {
		s.history = append(s.history, corpus.ChatID(i))
	}
	u.server.Join(corpus, u.server.AddPerson("Bob", "14155550102"))
	apptest.Eventually(s.b, "the daemon is connected", func() bool { return run(s.b, "status").code == 0 })
	s.World, s.Harness = u.World, u.server.Harness(nil)
	s.alice = s.DirectChat("Alice", "+14155550101")
	s.Deliver(s.alice, chattest.Incoming{Text: "hello"})
}

// fillJobs sends a folder, and copies that job. It returns the newest copy, and a way to leave that with one file to send.
func (s *scene) fillJobs(size sceneSize, folder string) (job string, stop func()) {
	first := objects[outbox.ItemReport](run(s.b, "send", "--json", "--resend", s.alice, folder).expect(0))[0].JobID
	db, err := sql.Open("sqlite", sqlite.URI(filepath.Join(s.Home, "outbox.db"), map[string][]string{"_pragma": {"busy_timeout(30000)"}}))
	must(s.b, err)
	s.b.Cleanup(func() { _ = db.Close() })
	change := func(statements string, args ...any) {
		_, err := db.ExecContext(s.b.Context(), statements, args...)
		must(s.b, err)
	}
	copyJob := func(prefix string, copies, itemsEach int) {
		const count = `WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?3) `
		change(count+`INSERT INTO jobs SELECT ?2 || n, key, kind, state, backend, config, origin, owner, spec, 0, 0, created, updated FROM copies, jobs WHERE id = ?1;
			`+count+`INSERT INTO items SELECT NULL, ?2 || n, task, status, result, hex(randomblob(16)), updated FROM copies CROSS JOIN
			(SELECT items.* FROM json_each('[1,2,3,4,5]') CROSS JOIN items WHERE job_id = ?1 LIMIT ?4)`, first, prefix, copies, itemsEach)
	}
	copyJob("old", size.oldJobs, 1)
	copyJob("batch", size.batches, 5*size.files)
	job = fmt.Sprint("batch", size.batches)
	return job, func() {
		change(`UPDATE jobs SET state = 'interrupted', cancel_requested = 0 WHERE id = ?1;
			UPDATE items SET status = 'waiting' WHERE id = (SELECT max(id) FROM items WHERE job_id = ?1)`, job)
	}
}
