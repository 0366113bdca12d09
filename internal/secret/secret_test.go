package secret

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

type fakeKeyring struct {
	entries   map[string]string
	locked    bool
	forgetful bool // accepts a secret and does not keep it
}

var errLocked = errors.New("locked")

func (k *fakeKeyring) ready() bool { return !k.locked }

func (k *fakeKeyring) get(account string) (string, error) {
	value, ok := k.entries[account]
	switch {
	case k.locked:
		return "", errLocked
	case !ok:
		return "", ErrNotFound
	}
	return value, nil
}

func (k *fakeKeyring) set(account, value string) error {
	if !k.forgetful {
		k.entries[account] = value
	}
	return nil
}

func (k *fakeKeyring) delete(account string) error {
	_, err := k.get(account)
	if err == nil {
		delete(k.entries, account)
	}
	return err
}

func newKeyring() *fakeKeyring { return &fakeKeyring{entries: map[string]string{}} }

func storeOn(ring keyring, home string) *Store {
	store := New(Options{Name: "token", Home: home})
	store.ring = ring
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantSecret(t *testing.T, store *Store, want, where string) {
	t.Helper()
	if got, err := store.Get(); got != want || err != nil || store.Where() != where {
		t.Fatalf("got %q, %v in %q; want %q in %q", got, err, store.Where(), want, where)
	}
}

func wantError(t *testing.T, store *Store, want error) {
	t.Helper()
	_, err := store.Get()
	if !errors.Is(err, want) || errors.Is(err, ErrNotFound) && errors.Is(err, ErrUnreachable) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestWithoutAKeyringTheSecretIsAnOwnerOnlyFile(t *testing.T) {
	t.Setenv("CHATFERRY_KEYRING", "off")
	store := New(Options{Name: "token", Home: filepath.Join(t.TempDir(), "new")})
	wantError(t, store, ErrNotFound)
	must(t, store.Delete())
	must(t, store.Set("s3cret"))
	wantSecret(t, store, "s3cret", store.file)
	if info, _ := os.Stat(store.file); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode is %v", info.Mode())
	}
	must(t, store.Delete())
	wantError(t, store, ErrNotFound)
}

func TestAForcedFileIsReadAsAnEditorSavesIt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token.txt")
	must(t, os.WriteFile(file, []byte("\ufeffs3cret\r\n"), 0o600))
	store := New(Options{Name: "token", File: file})
	wantSecret(t, store, "s3cret", file)
	must(t, os.WriteFile(file, []byte("\xff\xfes\x003\x00\r\x00\n\x00"), 0o600))
	wantSecret(t, store, "s3", file)
	must(t, store.Set("next"))
	wantSecret(t, store, "next", file)
	must(t, store.Delete())
	if entries, _ := os.ReadDir(filepath.Dir(file)); len(entries) != 0 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestAFileMovesOnlyIntoAKeyringThatKeepsIt(t *testing.T) {
	ring := newKeyring()
	store := storeOn(ring, t.TempDir())
	ring.locked = true
	must(t, store.Set("s3cret"))
	wantSecret(t, store, "s3cret", store.file)
	ring.locked, ring.forgetful = false, true
	wantSecret(t, store, "s3cret", store.file)
	ring.forgetful = false
	wantSecret(t, store, "s3cret", keyringName())
}

func TestTurningTheKeyringOffDoesNotHideItsSecret(t *testing.T) {
	home := t.TempDir()
	must(t, storeOn(newKeyring(), home).Set("s3cret"))
	t.Setenv("CHATFERRY_KEYRING", "off")
	wantError(t, New(Options{Name: "token", Home: home}), ErrUnreachable)
}

func TestEachHomeHasItsOwnEntryAndKeepsItWhenMoved(t *testing.T) {
	ring, dir := newKeyring(), t.TempDir()
	must(t, storeOn(ring, filepath.Join(dir, "real")).Set("s3cret"))
	other := storeOn(ring, filepath.Join(dir, "other"))
	wantError(t, other, ErrNotFound)
	must(t, other.Set("other"))
	must(t, other.Delete())
	must(t, os.Rename(filepath.Join(dir, "real"), filepath.Join(dir, "moved")))
	wantSecret(t, storeOn(ring, filepath.Join(dir, "moved")), "s3cret", keyringName())
}

func TestASavedSecretIsNeverStaleOrReportedMissing(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		ring := newKeyring()
		store, want := storeOn(ring, t.TempDir()), ""
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"lock", "unlock", "delete", "a", "b"}), 1, 8).Draw(rt, "steps") {
			switch step {
			case "lock", "unlock":
				ring.locked = step == "lock"
			case "delete":
				if store.Delete() == nil {
					want = ""
				}
			default:
				must(t, store.Set(step))
				want = step
			}
			got, err := store.Get()
			if ring.locked && want != "" && errors.Is(err, ErrUnreachable) {
				continue
			}
			if got != want || errors.Is(err, ErrNotFound) != (want == "") {
				rt.Fatalf("after %s got %q, %v; want %q", step, got, err, want)
			}
		}
	})
}

func TestASilentKeyringIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		if _, err := within(time.Second, func() (string, error) { <-release; return "late", nil }); err == nil {
			t.Error("no error")
		}
	})
}

func BenchmarkGetFromAFile(b *testing.B) {
	b.Setenv("CHATFERRY_KEYRING", "off")
	store := New(Options{Name: "token", Home: b.TempDir()})
	if err := store.Set("s3cret"); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := store.Get(); err != nil {
			b.Fatal(err)
		}
	}
}
