package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
)

func fileWith(t *testing.T, content string) *config.File {
	t.Helper()
	file, err := config.Locate(config.Env{Home: t.TempDir()}, "")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file.Path(), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func load(t *testing.T, file *config.File) config.Config {
	t.Helper()
	loaded, err := file.Load()
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestFilesAsEditorsSaveThemReadAlike(t *testing.T) {
	clean := `{"allowed": [{"id": "14155551234@c.us", "name": "Été", "canSend": false}]}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := config.AllowList{{ID: "14155551234@c.us", Name: "Été", CanRead: true}}
	for name, content := range map[string]string{
		"clean":    clean,
		"BOM":      "\ufeff" + clean,
		"UTF-16":   utf16,
		"comments": "// mine\r\n" + strings.Replace(clean, "}]", "}, /* more later */ ]", 1) + " // end",
	} {
		if got := load(t, fileWith(t, content)); !slices.Equal(got.Allowed, want) || got.SendsPerMinute != 20 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAMistakeIsNamedAndOpensNothing(t *testing.T) {
	for content, want := range map[string]string{
		`{"allowlist": []}`:                                             `"allowlist"`,
		`{"allowed": [{"id": "a", "canSned": false}]}`:                  `"canSned"`,
		`{"allowed": [{"id": "a", "canSend": false, "canSend": true}]}`: "twice",
		`{"allowed": [{"name": "a"}]}`:                                  `no "id"`,
		`{"allowed": null}`:                                             "is null",
		`{"allowed": [{"id": "a", "canSend": null}]}`:                   "is null",
		`{"allowed": ["74"]}`:                                           `{"id": "74"}`,
		`{"allowed": [`:                                                 "line",
		`{"backend": "signal"}`:                                         "unknown backend",
		`{"sendsPerMinute": -1}`:                                        "negative",
		`null`:                                                          "one JSON object",
		``:                                                              "EOF",
	} {
		_, err := fileWith(t, content).Load()
		if err == nil || chat.CodeOf(err) != chat.Validation || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestAChosenFileMustExist(t *testing.T) {
	file, _ := config.Locate(config.Env{}, filepath.Join(t.TempDir(), "missing.json"))
	if _, err := file.Load(); err == nil {
		t.Error("a missing file gave the defaults")
	}
}

func TestAFileThatVanishesKeepsItsList(t *testing.T) {
	file := fileWith(t, `{"allowed": []}`)
	load(t, file)
	if err := os.Remove(file.Path()); err != nil {
		t.Fatal(err)
	}
	if load(t, file).Allowed == nil {
		t.Error("the list was dropped")
	}
}

func TestAFileKeepsItsListWhileAnEditorSavesItButNotIfItStaysEmpty(t *testing.T) {
	file := fileWith(t, `{"allowed": []}`)
	load(t, file)
	emptiedAt := func(when time.Time) {
		if err := errors.Join(os.Truncate(file.Path(), 0), os.Chtimes(file.Path(), when, when)); err != nil {
			t.Fatal(err)
		}
	}
	if emptiedAt(time.Now().Add(time.Second)); load(t, file).Allowed == nil { // a second ahead, for a slow machine
		t.Error("the list was dropped")
	}
	emptiedAt(time.Now().Add(-time.Minute))
	if _, err := file.Load(); err == nil {
		t.Error("an empty file passed for the earlier one")
	}
}

func TestAllowingOnWhatsAppKeepsCommentsAndLeavesBeeperOpen(t *testing.T) {
	file := fileWith(t, "{\n  // slow down\n  \"sendsPerMinute\": 5\n}")
	entry := config.Entry{ID: "1@c.us", Backend: chat.WhatsApp, CanRead: true}
	for range 2 {
		if err := file.Allow(entry, func(e config.Entry) bool { return e.ID == entry.ID }); err != nil {
			t.Fatal(err)
		}
	}
	open := config.Entry{ID: "*", Backend: chat.Beeper, CanSend: true, CanRead: true, CanDelete: true, CanLeave: true}
	if got := load(t, file); !slices.Equal(got.Allowed, config.AllowList{open, entry}) || got.SendsPerMinute != 5 {
		t.Errorf("got %+v", got)
	}
	if saved, _ := os.ReadFile(file.Path()); !strings.Contains(string(saved), "// slow down") {
		t.Errorf("the comment is gone:\n%s", saved)
	}
}

func TestRemovingASharedWildcardKeepsItForTheOtherBackend(t *testing.T) {
	file := fileWith(t, `{"allowed": [{"id": "*"}]}`)
	if err := file.Disallow(chat.Beeper, func(config.Entry) bool { return true }); err != nil {
		t.Fatal(err)
	}
	if got := load(t, file).Allowed; len(got) != 1 || got[0].Backend != chat.WhatsApp {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyTheFirstLoginSetsTheBackend(t *testing.T) {
	file, _ := config.Locate(config.Env{Home: filepath.Join(t.TempDir(), "new")}, "")
	for _, backend := range []string{chat.WhatsApp, chat.Beeper} {
		if err := file.SetBackendOnce(backend); err != nil {
			t.Fatal(err)
		}
	}
	if got := load(t, file).Backend; got != chat.WhatsApp {
		t.Errorf("got %q", got)
	}
}
