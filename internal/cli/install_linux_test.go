package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnderSudoNoFileIsTakenFromItsUser(t *testing.T) {
	d := newDesk(t)
	if err := os.Chown(d.UserHome, 4242, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	t.Setenv("SUDO_UID", "4242")
	run(t, "install", "--yes", "--no-login").expect(2, "without sudo")
	d.wantUntouched(t)
	t.Setenv("SUDO_UID", "") // as when an image is built
	run(t, "install", "--yes", "--no-login").expect(0)
}

func TestALoginItemGetsTheShellsSettingsWithPathsThatWorkFromAnyFolder(t *testing.T) {
	w := worldWithoutClients(t)
	// This one keeps the unit, and then refuses it, so that no daemon is started.
	systemctl := w.Write("bin/systemctl", []byte("#!/bin/sh\n/bin/cat \"$HOME\"/.config/systemd/user/* >\"$HOME/unit\"\nexit 1\n"))
	if err := os.Chmod(systemctl, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(w.UserHome)
	t.Setenv("PATH", filepath.Dir(systemctl))
	t.Setenv("BEEPER_DOWNLOAD_DIR", "saved")
	t.Setenv("CHATFERRY_HARDWARE", "off")
	run(t, "service", "install").expect(1, "did not take the service")

	unit := clientText(t, filepath.Join(w.UserHome, "unit"))
	for _, want := range []string{"CHATFERRY_HOME=" + w.Home, "CHATFERRY_HARDWARE=off", "BEEPER_DOWNLOAD_DIR=" + filepath.Join(w.UserHome, "saved")} {
		if !strings.Contains(unit, `"--env=`+want+`"`) || strings.Contains(unit, w.Beeper.Token) {
			t.Errorf("want %s and no token in:\n%s", want, unit)
		}
	}
}
