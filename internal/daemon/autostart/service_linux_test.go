package autostart_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/daemon/autostart"
)

func TestTheUnitIsTheUsersOwnAndARefusedOneIsNotLeftBehind(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", home)
	systemctl := func(script string) {
		if err := os.WriteFile(filepath.Join(home, "systemctl"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	entry := autostart.Entry{Home: home, Program: "/my apps/chatferry", Arguments: []string{`--config=/100% "$mine"`}}
	systemctl(`[ "$2" = --user ]`)
	if err := entry.Install(); err != nil {
		t.Fatal(err)
	}
	unit, _ := os.ReadFile(entry.Where())
	if !strings.Contains(string(unit), `ExecStart="/my apps/chatferry" "--config=/100%% \"$$mine\""`) || !strings.Contains(string(unit), "default.target") {
		t.Errorf("the unit is:\n%s", unit)
	}
	if err := entry.Uninstall(); err != nil || entry.Where() != "" {
		t.Errorf("uninstalling left %q: %v", entry.Where(), err)
	}
	systemctl("exit 1")
	if err := entry.Install(); err == nil || entry.Where() != "" {
		t.Errorf("a refusal left %q: %v", entry.Where(), err)
	}
}
