package sqlite_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/sqlite"
)

var history = []string{
	`CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')`,
	`ALTER TABLE notes ADD COLUMN stars INTEGER NOT NULL DEFAULT 5`,
}

func upgrade(t *testing.T, path string, migrations []string) error {
	t.Helper()
	db, err := sqlite.Open(t.Context(), path, migrations)
	if err != nil {
		return err
	}
	return db.Close()
}

func TestAFailedMigrationLosesNothingAndALaterOneApplies(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd #% name.db")
	if err := upgrade(t, path, history[:1]); err != nil {
		t.Fatal(err)
	}
	if err := upgrade(t, path, []string{history[0], "DELETE FROM notes; nonsense"}); err == nil {
		t.Fatal("a broken migration was accepted")
	}
	db, err := sqlite.Open(t.Context(), path, history)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	got, err := sqlite.Collect(t.Context(), db, sqlite.Column[string], "SELECT text || stars FROM notes")
	if err != nil || !slices.Equal(got, []string{"kept5"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("not owner-only: %v, %v", info, err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.db")
	if err := upgrade(t, path, history); err != nil {
		t.Fatal(err)
	}
	if err := upgrade(t, path, history[:1]); err == nil || !strings.Contains(err.Error(), "newer chatferry") {
		t.Errorf("got %v", err)
	}
}
