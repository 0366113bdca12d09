// Package apptest sets the scene for tests of the whole program: a temporary home and a stand-in Beeper.
package apptest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/outbox"
)

// NoPacing is the config keys that let a test send as fast as it can.
const NoPacing = `"sendsPerMinute": 0, "perChatSendGapMs": 0`

// World is one user's computer. It sets the environment, so its tests do not run in parallel.
type World struct {
	Beeper *beepertest.Server
	// UserHome holds Home, the state folder, and Downloads.
	UserHome, Home, Downloads string

	tb testing.TB
}

// New returns a world with a working token, every chat allowed and pacing off.
func New(tb testing.TB, options ...beepertest.Options) *World {
	tb.Helper()
	userHome, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	w := &World{
		tb: tb, Beeper: beepertest.New(tb, options...),
		UserHome: userHome, Home: filepath.Join(userHome, ".chatferry"), Downloads: filepath.Join(userHome, "Downloads"),
	}
	for name, value := range map[string]string{
		"HOME": userHome, "USERPROFILE": userHome, "XDG_CONFIG_HOME": "", "CHATFERRY_HOME": w.Home, "CHATFERRY_KEYRING": "off",
		"BEEPER_URL": w.Beeper.URL, "BEEPER_ACCESS_TOKEN": w.Beeper.Token, "BEEPER_TOKEN_FILE": "", "BEEPER_DOWNLOAD_DIR": w.Downloads,
	} {
		tb.Setenv(name, value)
	}
	w.Configure(NoPacing)
	return w
}

// Configure replaces config.json with an object that holds these keys.
func (w *World) Configure(keys string) {
	w.tb.Helper()
	w.Write(".chatferry/config.json", []byte("{"+keys+"}"))
}

// Write puts a file at a slash-separated path under the user's home, and returns its full path.
func (w *World) Write(name string, content []byte) string {
	w.tb.Helper()
	path := filepath.Join(w.UserHome, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		w.tb.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		w.tb.Fatal(err)
	}
	return path
}

// Open opens an App, as one more process would, and closes it when the test ends. Its pauses are short.
func (w *World) Open(options app.Options) *app.App {
	w.tb.Helper()
	settings, err := app.Load("", "")
	if err != nil {
		w.tb.Fatal(err)
	}
	if options.Use != nil {
		settings.Backend = options.Use.Traits().Name
	}
	if options.Timing == nil {
		options.Timing = QuickTiming()
	}
	a, err := app.Open(settings, options)
	if err != nil {
		w.tb.Fatal(err)
	}
	w.tb.Cleanup(func() { _ = a.Close() })
	return a
}

// QuickTiming keeps the windows for duplicates, and shortens every wait.
func QuickTiming() *outbox.Timing {
	timing := outbox.DefaultTiming()
	timing.Retries, timing.Confirm, timing.LeaveGap = []time.Duration{time.Millisecond, time.Millisecond}, 300*time.Millisecond, time.Millisecond
	return timing
}

// Eventually waits until a condition holds. Its deadline only ends a test that would otherwise hang.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
