//go:build linux && keyring

package secret

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

// TestARealGnomeKeyring runs itself again under dbus-run-session, with a bus and a home of its own,
// so that the keyring of whoever runs it is never touched.
func TestARealGnomeKeyring(t *testing.T) {
	if os.Getenv("CHATFERRY_TEST_OWN_BUS") == "" {
		home := t.TempDir()
		run := exec.CommandContext(t.Context(), "dbus-run-session", "--", os.Args[0], "-test.run=^"+t.Name()+"$")
		run.Env = []string{"CHATFERRY_TEST_OWN_BUS=1", "PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_RUNTIME_DIR=" + home}
		if out, err := run.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	address := os.Getenv(busVariable)
	store := New(Options{Name: "token", Home: t.TempDir()})

	t.Log("with no bus, and then with a bus but no keyring, the secret is a file")
	t.Setenv(busVariable, "")
	must(t, store.Set("s3cret"))
	wantSecret(t, store, "s3cret", store.file)
	serveAtStandardAddress(t, address)
	wantSecret(t, store, "s3cret", store.file)

	t.Log("it moves into a keyring that appears, found without the variable")
	startKeyring(t, address)
	wantSecret(t, store, "s3cret", keyringName())
	must(t, store.Delete())
	if _, err := store.ring.get(store.account()); !errors.Is(err, ErrNotFound) {
		t.Fatalf("after Delete: %v", err)
	}
	must(t, store.Set("next"))
	wantSecret(t, store, "next", keyringName())

	t.Log("a locked keyring is not an empty one")
	bus, err := dbus.SessionBus()
	must(t, err)
	must(t, bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
		Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{"/org/freedesktop/secrets/collection/login"}).Err)
	wantError(t, store, ErrUnreachable)
}

func serveAtStandardAddress(t *testing.T, address string) {
	t.Helper()
	socket, _, _ := strings.Cut(strings.TrimPrefix(address, "unix:path="), ",")
	if !exists(socket) {
		// Older buses listen on an abstract socket, which no link can point at.
		t.Setenv(busVariable, address)
		return
	}
	must(t, os.Symlink(socket, filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "bus")))
}

func startKeyring(t *testing.T, address string) {
	t.Helper()
	daemon := exec.CommandContext(t.Context(), "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	daemon.Env = append(os.Environ(), busVariable+"="+address)
	daemon.Stdin = strings.NewReader("password")
	must(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	for deadline := time.Now().Add(20 * time.Second); checkUnlocked() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the keyring did not start: %v", checkUnlocked())
		}
	}
}
