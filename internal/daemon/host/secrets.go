package host

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/secret"
	"github.com/chatferry/chatferry/internal/whatsapp"
)

// secretBytes is the size of the session key and of the token. Both are kept as hexadecimal text.
const secretBytes = 32

func keyStore(home string) *secret.Store {
	return secret.New(secret.Options{Name: "whatsapp-session-key", Home: home})
}

// sessionKey makes a new key only where that cannot lock a session away. The caller holds the daemon's lock.
func sessionKey(home string) ([]byte, error) {
	key, err := load(keyStore(home))
	if errors.Is(err, secret.ErrNotFound) && !whatsapp.HasSession(Dir(home)) {
		return mint(keyStore(home))
	}
	return key, err
}

// Token returns the bearer token of MCP over HTTP. It makes one if there is none, or if asked to renew it.
func Token(home string, renew bool) (string, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(home, "token.lock")) // two first users must not make a token each
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	store := secret.New(secret.Options{Name: "http-token", Home: home})
	token, err := load(store)
	if renew || errors.Is(err, secret.ErrNotFound) {
		token, err = mint(store)
	}
	return hex.EncodeToString(token), err
}

// load takes a damaged secret for a missing one.
func load(store *secret.Store) ([]byte, error) {
	text, err := store.Get()
	if errors.Is(err, secret.ErrUnreachable) {
		return nil, chat.Errorf(chat.AuthRequired, "%w", err)
	}
	if err != nil {
		return nil, err
	}
	value, err := hex.DecodeString(text)
	if err != nil || len(value) != secretBytes {
		return nil, secret.ErrNotFound
	}
	return value, nil
}

func mint(store *secret.Store) ([]byte, error) {
	value := make([]byte, secretBytes)
	_, _ = rand.Read(value) // never fails
	if err := store.Set(hex.EncodeToString(value)); err != nil {
		return nil, err
	}
	return value, nil
}
