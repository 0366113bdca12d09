package whatsapp_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime/metrics"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.mau.fi/whatsmeow"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waWeb"
	"go.uber.org/goleak"

	"github.com/chatferry/chatferry/internal/whatsapp"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

const childDir, childServer, childPings = "WHATSAPP_TEST_DIR", "WHATSAPP_TEST_SERVER", "WHATSAPP_TEST_PINGS"

// TestMain lets the test program be a second process, which runs a backend until its input ends.
func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		if every, err := time.ParseDuration(os.Getenv(childPings)); err == nil {
			// The library has only these, so they are set in a process of their own.
			whatsmeow.KeepAliveIntervalMin, whatsmeow.KeepAliveIntervalMax, whatsmeow.KeepAliveResponseDeadline = every, 2*every, 4*every
		}
		if _, err := whatsapp.Open(context.Background(), watest.Options(dir, os.Getenv(childServer))); err != nil {
			panic(err)
		}
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	// whatsmeow strands its reader when a frame arrives while it disconnects.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("go.mau.fi/whatsmeow/socket.(*FrameSocket).frameComplete"))
}

// spawn runs a backend in another process, and returns the way to kill it.
func spawn(t *testing.T, dir, server string, env ...string) (kill func()) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = slices.Concat(os.Environ(), env, []string{childDir + "=" + dir, childServer + "=" + server}), os.Stderr
	_, err := child.StdinPipe()
	check(t, err)
	check(t, child.Start())
	return func() {
		check(t, child.Process.Kill())
		_ = child.Wait() // reports the kill
	}
}

func TestHistoryBringsStateAndKeepsItsOrderAcrossChunks(t *testing.T) {
	r := linked(t)
	second := time.Now().Add(-time.Hour)
	say := func(text string) watest.Incoming {
		return watest.Incoming{From: r.alice, Text: text, ID: text, Time: second}
	}
	newer := r.server.Conversation(r.alice.LID.String(), say("c"), say("d"))
	newer.UnreadCount, newer.Archived, newer.MuteEndTime = new(uint32(2)), new(true), new(uint64(time.Now().Add(time.Hour).Unix()))
	r.server.SyncHistory(watest.Chunk(40, newer))
	same(t, "progress", r.fact("History"), "40% received")
	r.server.SyncHistory(watest.Chunk(100, r.server.Conversation(r.alice.ID(), say("a"), say("b"), say("c"))))
	same(t, "history", r.history(r.alice.ID()), []string{"a", "b", "c", "d"})
	found := r.chat(r.alice.ID())
	same(t, "state", []any{found.Unread, found.Archived, found.Muted, found.LastActivity.Unix()}, []any{2, true, true, second.Unix()})
	same(t, "percent", r.HistoryPercent(r.ctx), 100)
}

func TestHistoryNeverUndoesWhatHappenedSince(t *testing.T) {
	r := linked(t)
	r.server.Deliver(watest.Incoming{From: r.alice, Message: revoke("regretted")})
	r.server.Deliver(watest.Incoming{From: r.alice, Message: edit("typo", "right")})
	r.server.Deliver(watest.Incoming{From: r.server.Self, To: r.alice, Text: "answered"})
	check(t, r.SetArchived(r.ctx, r.alice.ID(), false))
	before := time.Now().Add(-time.Minute)
	old := r.server.Conversation(r.alice.ID(),
		watest.Incoming{From: r.alice, ID: "regretted", Text: "secret", Time: before},
		watest.Incoming{From: r.alice, ID: "typo", Text: "rihgt", Time: before})
	old.UnreadCount, old.Archived = new(uint32(2)), new(true)
	r.server.SyncHistory(watest.Chunk(100, old))
	same(t, "history", r.history(r.alice.ID()), []string{"", "right", "answered"})
	found := r.chat(r.alice.ID())
	same(t, "unread and archived", []any{found.Unread, found.Archived}, []any{0, false})
}

func TestHistoryCarriesEditsAndDeletionsAndSkipsStories(t *testing.T) {
	r := linked(t)
	conversation := r.server.Conversation(r.alice.ID(),
		watest.Incoming{From: r.alice, ID: "typo", Text: "rihgt"},
		watest.Incoming{From: r.alice, Message: edit("typo", "right")},
		watest.Incoming{From: r.alice})
	conversation.Messages[0].Message.MessageStubType = waWeb.WebMessageInfo_REVOKE.Enum()
	r.server.SyncHistory(watest.Chunk(100, conversation, r.server.Conversation("status@broadcast", watest.Incoming{From: r.alice, Text: "story"})))
	same(t, "history", r.history(r.alice.ID()), []string{"right", ""})
	same(t, "edited", r.message(r.alice.ID(), "typo").Edited, true)
	same(t, "stories", r.find("story"), nil)
}

func TestAnExpiredChunkIsAskedForAgainAndHoldsUpNoOther(t *testing.T) {
	r := linked(t)
	check(t, r.Close())
	expired := r.server.PostHistory(watest.Chunk(50))
	r.server.ExpireAll()
	r.Backend = r.server.Open(r.options)
	r.server.SyncHistory(watest.Chunk(100))
	same(t, "asked for again", slices.ContainsFunc(r.server.Stanzas("receipt"), func(receipt waBinary.Node) bool {
		return receipt.Attrs["id"] == expired && receipt.Attrs["type"] == "server-error"
	}), true)
}

func TestAKillDuringHistorySyncLosesNothingAcknowledged(t *testing.T) {
	r := linked(t)
	check(t, r.Close())
	corpus := watest.Corpus{Chats: 30, Messages: 15_000}
	var chunks, live []string
	interrupted := 0
	for chunk := range corpus.History {
		chunks = append(chunks, r.server.PostHistory(chunk))
		live = append(live, r.server.Post(watest.Incoming{From: r.alice, Text: "live"}))
		kill := spawn(t, r.options.Dir, r.server.Addr())
		watest.Until(t, "the chunk is acknowledged", func() bool { return r.server.Acknowledged(chunks[len(chunks)-1]) })
		kill()
		if !r.server.Imported(chunks[len(chunks)-1]) {
			interrupted++
		}
	}
	same(t, "some kill came in the middle of the sync", interrupted > 0, true)
	r.Backend = r.server.Open(r.options)
	watest.Until(t, "the rest is acknowledged", func() bool {
		return !slices.ContainsFunc(live, func(id string) bool { return !r.server.Acknowledged(id) })
	})
	watest.Until(t, "everything is there", func() bool { return r.fact("Messages") == strconv.Itoa(corpus.Messages+len(live)) })
	same(t, "unread, each counted once", r.chat(r.alice.ID()).Unread, len(live))
}

// whatsmeow acknowledges the phone's own messages without waiting for them to be stored.
func TestAHistoryNoticeAcknowledgedButNotStoredIsRescued(t *testing.T) {
	r := linked(t)
	repair := r.breakTable("history_queue")
	id := r.server.PostHistory(watest.Chunk(100, r.server.Conversation(r.alice.ID(), watest.Incoming{From: r.alice, Text: "rescued"})))
	watest.Until(t, "it is acknowledged, and the failure noticed", func() bool { return r.server.Acknowledged(id) && len(r.server.Logins()) > 1 })
	repair()
	r.restart()
	watest.Until(t, "it is imported", func() bool { return len(r.find("rescued")) == 1 })
}

func TestMemoryGoesBackOnceHistoryEnds(t *testing.T) {
	read := func(name string) uint64 {
		sample := []metrics.Sample{{Name: name}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	r := linked(t)
	check(t, r.Close())
	r.server.PostHistory(watest.Chunk(50))
	r.server.PostHistory(watest.Chunk(100))
	before := read("/gc/cycles/forced:gc-cycles")
	r.Backend = r.server.Open(r.options)
	watest.Until(t, "memory is collected and handed to the system", func() bool {
		return read("/gc/cycles/forced:gc-cycles") >= before+2 && read("/memory/classes/heap/free:bytes") < 2<<20
	})
}
