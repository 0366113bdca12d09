package update

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world is a release address and a home, shared by checkers that stand for processes.
type world struct {
	opts     Options
	now      time.Time
	requests atomic.Int32
}

func newWorld(t *testing.T, reply http.HandlerFunc) *world {
	t.Helper()
	t.Setenv("BEEPER_ADDON_NO_UPDATE_CHECK", "")
	w := &world{now: time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.requests.Add(1)
		reply(rw, r)
	}))
	t.Cleanup(server.Close)
	w.opts = Options{Home: t.TempDir(), Version: "1.9.0", URL: server.URL, Now: func() time.Time { return w.now }}
	return w
}

func replyWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

var newer = replyWith(`{"tag_name": "v1.10.0", "body": "Faster.\u001b[2J` + strings.Repeat("é", 5000) + `"}`)

// settled is a tool call that outlasts the request.
func settled(c *Checker) *Notice {
	c.Look()
	c.work.Wait()
	return c.Notice()
}

func (w *world) wantRequests(t *testing.T, want int32) {
	t.Helper()
	if got := w.requests.Load(); got != want {
		t.Fatalf("%d requests, want %d", got, want)
	}
}

func TestANewerReleaseIsAnnouncedOnceWithItsNotesTamed(t *testing.T) {
	w := newWorld(t, newer)
	checker := New(w.opts)
	notice := settled(checker)
	if notice == nil || notice.Latest != "1.10.0" || notice.Current != "1.9.0" {
		t.Fatalf("got %+v", notice)
	}
	if !strings.HasPrefix(notice.Notes, "Faster.[2J") || utf8.RuneCountInString(notice.Notes) != maxNotes {
		t.Errorf("notes are %q", notice.Notes)
	}
	w.now = w.now.Add(interval)
	if again := settled(checker); again != nil {
		t.Errorf("announced twice: %+v", again)
	}
}

func TestProcessesShareOneRequestADay(t *testing.T) {
	w := newWorld(t, newer)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { settled(New(w.opts)) })
	}
	all.Wait()
	w.now = w.now.Add(interval - time.Minute)
	later := New(w.opts)
	if later.Notice() == nil {
		t.Error("a later process's first result carries no notice")
	}
	settled(later)
	w.wantRequests(t, 1)

	w.now = w.now.Add(time.Minute)
	settled(later)
	w.wantRequests(t, 2)

	w.now = w.now.AddDate(-1, 0, 0)
	settled(New(w.opts))
	w.wantRequests(t, 3)
}

func TestOnlyANewerValidVersionIsAnnouncedAndAFailureIsNotRetried(t *testing.T) {
	for _, body := range []string{
		`{"tag_name": "v1.9.0"}`, `{"tag_name": "1.8.11"}`, `{"tag_name": "v1.9.0-rc.1"}`, `{"tag_name": "v2.0.0 run this"}`,
		`{"tag_name": "v2.0.0-` + strings.Repeat("a", 50) + `"}`, `{"message": "rate limit"}`, `<html>`, "",
		`{"tag_name": "v2.0.0", "body": "` + strings.Repeat("a", maxReplyBytes) + `"}`,
	} {
		w := newWorld(t, replyWith(body))
		for range 2 {
			if notice := settled(New(w.opts)); notice != nil {
				t.Errorf("%.60s: got %s", body, notice.Latest)
			}
		}
		w.wantRequests(t, 1)
	}
}

func TestACheckThatIsOffTouchesNothing(t *testing.T) {
	for _, turnOff := range []func(*Options){
		func(*Options) { t.Setenv("BEEPER_ADDON_NO_UPDATE_CHECK", "1") },
		func(opts *Options) { opts.URL = "" },
		func(opts *Options) { opts.Version = "dev" },
	} {
		w := newWorld(t, newer)
		turnOff(&w.opts)
		notice := settled(New(w.opts))
		if files, _ := os.ReadDir(w.opts.Home); notice != nil || len(files) > 0 {
			t.Errorf("got %+v and %v", notice, files)
		}
		w.wantRequests(t, 0)
	}
}

func TestResultsAndCloseDoNotWaitForASilentAddress(t *testing.T) {
	asked := make(chan struct{})
	w := newWorld(t, func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
	})
	checker := New(w.opts)
	defer checker.Close()
	first := checker.Notice()
	<-asked
	if second := checker.Notice(); first != nil || second != nil {
		t.Errorf("got %v and %v before any reply", first, second)
	}
}
