package watchcli_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

// CHATFERRY_WATCH_MESSAGES=10000 gives the full run, with 100 disconnects.
func TestEveryMessageComesOnceAndInOrderThroughDisconnects(t *testing.T) {
	total, err := strconv.Atoi(os.Getenv("CHATFERRY_WATCH_MESSAGES"))
	if err != nil {
		total = 600
	}
	w := apptest.New(t, beepertest.Options{Quirks: beepertest.Quirks{RepeatEvents: true}})
	chats := make([]string, 50)
	for i := range chats {
		chats[i] = w.Beeper.AddChat(beepertest.Chat{Title: fmt.Sprint("Chat ", i)}).ID
	}
	p := startLive(t, w)
	random := rand.New(rand.NewPCG(1, 2))
	waiting := map[string][]string{}
	var ids []string
	drops := 0
	// A round's drop comes at a random place, so that its messages are live, in flight or in the gap.
	for range total / 100 {
		dropAt := random.IntN(100)
		for i := range 100 {
			if i == dropAt {
				w.Beeper.DropSockets()
			}
			chatID := chats[random.IntN(len(chats))]
			ids = append(ids, w.Beeper.AddMessage(chatID, beepertest.Message{Text: "<p>See you at <b>eight</b></p>"}).ID)
			waiting[chatID] = append(waiting[chatID], ids[len(ids)-1])
			w.Beeper.UpdateMessage(ids[random.IntN(len(ids))], nil)
		}
		for left, back := 100, false; left > 0 || !back; {
			switch got := p.next(); got.Event {
			case "disconnected":
				drops++
			case "reconnected":
				back = true
			default:
				if queue := waiting[got.ChatID]; len(queue) == 0 || queue[0] != got.MessageID {
					t.Fatalf("got message %s while %s waits for %v", got.MessageID, got.Chat, queue)
				}
				waiting[got.ChatID], left = waiting[got.ChatID][1:], left-1
			}
		}
	}
	w.Beeper.AddMessage(chats[0], beepertest.Message{Text: "end"})
	if got := p.next(); got.Text != "end" || drops != total/100 {
		t.Errorf("after %d disconnects came %+v", drops, got)
	}
	peak := peakKilobytes(p)
	t.Logf("%d messages, %d disconnects, %d requests, peak resident size %d kB", len(ids), drops, w.Beeper.Requests(), peak)
	if os.Getenv("CHATFERRY_WATCH_PROGRAM") != "" && peak > 50_000 {
		t.Error("that is over 50 MB")
	}
}

// peakKilobytes is zero on systems other than Linux.
func peakKilobytes(p *process) (peak int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); match != nil {
		peak, _ = strconv.Atoi(string(match[1]))
	}
	return peak
}

// BenchmarkFrameToLine times a message from before the server builds its frame until its line is read from the process.
func BenchmarkFrameToLine(b *testing.B) {
	w := apptest.New(b)
	p := startLive(b, w)
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		w.Beeper.AddMessage(alice, beepertest.Message{Text: "<p>See you at <b>eight</b></p>"})
		p.next()
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}
