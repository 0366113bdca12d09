package watchcli_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/watch"
	"github.com/chatferry/chatferry/internal/watchcli"
)

const (
	// asProgram makes the test binary act as beeper-watch.
	asProgram = "CHATFERRY_TEST_AS_PROGRAM"
	alice     = beepertest.WhatsAppChat
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(console.Main(watchcli.Command))
	}
	m.Run()
}

// process is a running beeper-watch. CHATFERRY_WATCH_PROGRAM names a built one, in place of the test binary.
type process struct {
	*exec.Cmd
	tb     testing.TB
	stdout io.Closer
	lines  *bufio.Scanner
	stderr bytes.Buffer
}

type line struct {
	Event, Reason string
	watch.Message
}

func start(tb testing.TB, args ...string) *process {
	tb.Helper()
	program, err := os.Executable()
	if built := os.Getenv("CHATFERRY_WATCH_PROGRAM"); built != "" || err != nil {
		program = built
	}
	ctx, cancel := context.WithTimeout(tb.Context(), 5*time.Minute) // only ends a test that would hang
	p := &process{Cmd: exec.CommandContext(ctx, program, args...), tb: tb}
	p.Env, p.Stderr = append(os.Environ(), asProgram+"=1"), &p.stderr
	stdout, err := p.StdoutPipe()
	if err == nil {
		err = p.Start()
	}
	tb.Cleanup(func() { cancel(); _ = p.Wait() })
	if err != nil {
		tb.Fatal(err)
	}
	p.stdout, p.lines = stdout, bufio.NewScanner(stdout)
	return p
}

func startLive(tb testing.TB, w *apptest.World, args ...string) *process {
	tb.Helper()
	p := start(tb, args...)
	untilSubscribed(tb, w)
	return p
}

func untilSubscribed(tb testing.TB, w *apptest.World) {
	tb.Helper()
	apptest.Eventually(tb, "it subscribes", func() bool { return w.Beeper.Subscribers() == 1 })
}

func (p *process) next() (l line) {
	p.tb.Helper()
	if !p.lines.Scan() {
		p.tb.Fatalf("the output ended: %v\n%s", p.Wait(), &p.stderr)
	}
	if err := json.Unmarshal(p.lines.Bytes(), &l); err != nil {
		p.tb.Fatal(err)
	}
	return l
}

// exits checks that nothing more is printed, and that standard error holds the phrase, or else nothing.
func (p *process) exits(code int, phrase string) {
	p.tb.Helper()
	if p.lines.Scan() {
		p.tb.Fatalf("it went on with %s", p.lines.Text())
	}
	_ = p.Wait()
	if said := p.stderr.String(); p.ProcessState.ExitCode() != code || !strings.Contains(said, phrase) || phrase == "" && said != "" {
		p.tb.Errorf("%s, saying %q; want %d and %q", p.ProcessState, said, code, phrase)
	}
}

func TestOncePrintsOneSafeLineWithAReadToken(t *testing.T) {
	w := apptest.New(t)
	t.Setenv("BEEPER_ACCESS_TOKEN", "overridden")
	p := startLive(t, w, "--token-file", w.Write("token.txt", []byte(w.Beeper.ReadToken+"\r\n")), "--once", "--chat", "alice", "--chat", w.Beeper.Chat(beepertest.FamilyGroup).LocalID, "--from", "ALI")
	w.Beeper.AddMessage(beepertest.FamilyGroup, beepertest.Message{Text: "another sender", Sender: beepertest.Bob})
	sent := w.Beeper.AddMessage(alice, beepertest.Message{
		Text:        "<p>a &lt; b<br>\u009b31m\x1b</p>",
		Attachments: []beepertest.Attachment{{FileName: "cat\n.jpg", MIME: "image/jpeg", Data: []byte("123")}},
	})
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "second"})

	p.next()
	when, _ := sent.Time.MarshalJSON()
	want := `{"event":"message","chat":"Alice","sender":"Alice","text":"a < b\n31m","chatID":"` + alice + `","messageID":"` + sent.ID +
		`","senderID":"@alice:beeper.local","time":` + string(when) +
		`,"attachments":[{"index":0,"type":"image","fileName":"cat .jpg","mimeType":"image/jpeg","sizeBytes":3}]}`
	if p.lines.Text() != want {
		t.Errorf("got  %s\nwant %s", p.lines.Text(), want)
	}
	p.exits(0, "")
}

func TestSinceStartsInThePast(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "too old", Time: time.Now().Add(-3 * time.Hour)})
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "mine", Time: time.Now().Add(-time.Hour), Sender: beepertest.Self})
	if got := start(t, "--since", "2 hours ago", "--include-own").next(); got.Text != "mine" || !got.Own {
		t.Errorf("got %+v", got)
	}
}

func TestAClosedPipeIsACleanEnd(t *testing.T) {
	for _, busy := range []bool{true, false} {
		w := apptest.New(t)
		p := startLive(t, w)
		_ = p.stdout.Close()
		if busy || runtime.GOOS == "windows" {
			w.Beeper.AddMessage(alice, beepertest.Message{Text: "unread"})
		}
		p.exits(0, "")
	}
}

func TestADropIsReportedAndADeadTokenIsFatal(t *testing.T) {
	w := apptest.New(t)
	p := startLive(t, w)
	w.Beeper.DropSockets()
	if lost, back := p.next(), p.next(); lost.Event != "disconnected" || lost.Reason == "" || back.Event != "reconnected" {
		t.Errorf("got %+v, then %+v", lost, back)
	}
	w.Beeper.Revoke(w.Beeper.Token)
	p.next()
	p.exits(1, "AUTH_REQUIRED")
}

func TestMistakesAreNamedAtOnce(t *testing.T) {
	w := apptest.New(t)
	start(t, "--since", "3/4/2026").exits(2, "ambiguous")
	start(t, "--token-file", "~/missing").exits(2, "missing")
	start(t, "--chat", "Nobody").exits(1, "NOT_FOUND")
	_ = w.Beeper.Close()
	start(t).exits(1, "not running")
}
