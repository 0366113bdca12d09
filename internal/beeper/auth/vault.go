package auth

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/atomicfile"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/secret"
)

// credential is a token and what is known about it. One that the user pasted has only Token.
type credential struct {
	Token   string    `json:"access_token"`
	Issuer  string    `json:"issuer"`
	Scope   string    `json:"scope"`
	Expires time.Time `json:"expires,omitzero"`
	// AskedReadOnly keeps a renewal narrow even if the approval granted more than was asked.
	AskedReadOnly bool `json:"asked_read_only,omitempty"`
}

func (c credential) belongsTo(base string) bool { return c.Issuer == "" || c.Issuer == base }
func (c credential) readOnly() bool             { return c.AskedReadOnly || c.Scope != "" && !canWrite(c.Scope) }

func canWrite(scope string) bool { return slices.Contains(strings.Fields(scope), "write") }

// pasted takes a token as people copy it: perhaps in quotes, or with the word that precedes it in a header.
func pasted(text, place string) (credential, error) {
	token := strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), `"'`), "Bearer ")
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return credential{}, chat.Errorf(chat.AuthRequired, "%s does not hold a token; copy it again, or run `chatferry login`", place)
	}
	return credential{Token: token}, nil
}

// parseCredential never quotes text in an error.
func parseCredential(text, place string) (credential, error) {
	if !strings.HasPrefix(text, "{") {
		return pasted(text, place)
	}
	var saved credential
	if json.Unmarshal([]byte(text), &saved) != nil {
		saved = credential{}
	}
	checked, err := pasted(saved.Token, place)
	saved.Token = checked.Token
	return saved, err
}

// vault keeps the credential. A keyring is too slow to ask before every request, so each change
// also rewrites a small stamp file, which tells other processes that their copy is stale.
type vault struct {
	store *secret.Store
	home  string
	// inFile is true for a file that the user chose, and may edit without a stamp.
	inFile bool

	mu    sync.Mutex
	last  credential
	stamp string
	fresh bool
}

func newVault(home, file string) *vault {
	return &vault{store: secret.New(secret.Options{Name: "beeper-token", Home: home, File: file}), home: home, inFile: file != ""}
}

// path names one of the files by which processes agree on the sign-in. None holds a secret.
func (v *vault) path(extension string) string { return filepath.Join(v.home, "beeper-login"+extension) }

func (v *vault) read(extension string) string {
	content, _ := os.ReadFile(v.path(extension)) // a missing file is an empty one
	return string(content)
}

func (v *vault) write(extension, content string) error {
	if err := os.MkdirAll(v.home, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(v.path(extension), []byte(content), 0o600)
}

func (v *vault) load() (credential, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	stamp := v.read(".stamp")
	if v.fresh && stamp == v.stamp && !v.inFile {
		return v.last, nil
	}
	v.fresh, v.last.Expires = false, time.Time{}
	text, err := v.store.Get()
	if err != nil {
		return credential{}, err
	}
	loaded, err := parseCredential(text, v.store.Where())
	if err != nil {
		return credential{}, err
	}
	v.last, v.stamp, v.fresh = loaded, stamp, true
	return loaded, nil
}

// lastLoaded keeps its scope after a logout, so that a running server never asks for more than it had.
func (v *vault) lastLoaded() credential {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.last
}

func (v *vault) save(c credential) error {
	encoded, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return errors.Join(v.store.Set(string(encoded)), v.write(".stamp", rand.Text()))
}

func (v *vault) delete() error { return errors.Join(v.store.Delete(), v.write(".stamp", rand.Text())) }
