package cli_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/outbox"
)

// CHATFERRY_TEST_KILLS=200 makes this the long run.
func TestAKilledJobNeverLosesOrRepeatsASend(t *testing.T) {
	wanted, err := strconv.Atoi(cmp.Or(os.Getenv("CHATFERRY_TEST_KILLS"), "12"))
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(30, 200))
	kills := 0
	for kills < wanted && !t.Failed() {
		t.Run("job", func(t *testing.T) { kills += killThroughAJob(t, random) })
	}
	t.Logf("%d kills", kills)
}

func killThroughAJob(t *testing.T, random *rand.Rand) (kills int) {
	t.Helper()
	const files, to = 30, beepertest.WhatsAppChat
	w := apptest.New(t)
	for i := range files {
		w.Write(fmt.Sprintf("batch/%02d.txt", i), fmt.Append(nil, "file ", i))
	}
	w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteSend, Every: 7, AfterEffect: true, Status: http.StatusInternalServerError})
	w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteSend, Every: 11, AfterEffect: true, Cut: true})

	command := []string{"send", to, "~/batch"}
	var job outbox.Summary
	for ; job.JobID == "" || job.Status == outbox.Interrupted; kills++ {
		if !runUntilKilled(t, w, random, command) {
			kills--
		}
		if jobs := objects[outbox.Summary](run(t, "jobs", "--json").expect(0)); len(jobs) > 0 {
			// Both ways of going on are used: by its ID, and by asking for the same again.
			job = jobs[0]
			command = [][]string{{"jobs", "resume", job.JobID}, {"send", to, "~/batch"}}[random.IntN(2)]
		}
	}

	var arrived []string
	for _, message := range w.Beeper.Received(to) {
		arrived = append(arrived, message.FileName)
	}
	if !slices.IsSorted(arrived) || len(slices.Compact(slices.Clone(arrived))) != len(arrived) {
		t.Errorf("repeated or out of order: %q", arrived)
	}
	items := objects[outbox.ItemReport](run(t, "jobs", "show", job.JobID, "--json").expect(0))
	for _, item := range items {
		delivered := slices.Contains(arrived, filepath.Base(item.Source))
		if item.Status != outbox.Unknown && delivered != (item.Status == outbox.Sent || item.Status == outbox.Queued) || !delivered && item.Status != outbox.Unknown && item.Status != outbox.Failed {
			t.Errorf("%s is reported %s; delivered: %v", item.Source, item.Status, delivered)
		}
	}
	if left, _ := os.ReadDir(filepath.Join(w.Home, "work")); len(items) != files || len(left) > 0 {
		t.Errorf("%d files reported, and %v left unswept", len(items), left)
	}
	return kills
}

// runUntilKilled kills chatferry a random moment after a random number of its requests, unless it ends first.
func runUntilKilled(t *testing.T, w *apptest.World, random *rand.Rand, args []string) (killed bool) {
	t.Helper()
	fatal, delay := w.Beeper.Requests()+1+random.IntN(25), time.Duration(random.IntN(2000))*time.Microsecond
	program := process(t, args...)
	if err := program.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = program.Wait()
		close(ended)
	}()
	for w.Beeper.Requests() < fatal {
		select {
		case <-ended:
			return false
		case <-time.After(100 * time.Microsecond):
		}
	}
	time.Sleep(delay)
	killed = program.Process.Kill() == nil
	<-ended
	return killed
}
