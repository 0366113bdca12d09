package secret

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	gokeyring "github.com/zalando/go-keyring"
)

const (
	service = "chatferry"
	// answerTimeout bounds a question that no person takes part in.
	answerTimeout = 2 * time.Second
	// unlockTimeout leaves time to type a password, and still ends before a tool call must answer.
	unlockTimeout = 30 * time.Second
)

// A keyring's get and delete return ErrNotFound for a missing entry.
type keyring interface {
	// ready reports whether it can take a secret now, without asking anyone for a password.
	ready() bool
	get(account string) (string, error)
	set(account, value string) error
	delete(account string) error
}

type systemKeyring struct{ off bool }

func (k systemKeyring) ready() bool {
	if k.off {
		return false
	}
	_, err := within(answerTimeout, func() (string, error) { return "", checkUnlocked() })
	return err == nil
}

func (k systemKeyring) get(account string) (string, error) {
	return k.ask(func() (string, error) { return gokeyring.Get(service, account) })
}

func (k systemKeyring) set(account, value string) error {
	_, err := k.ask(func() (string, error) { return "", gokeyring.Set(service, account, value) })
	return err
}

func (k systemKeyring) delete(account string) error {
	_, err := k.ask(func() (string, error) { return "", gokeyring.Delete(service, account) })
	return err
}

func (k systemKeyring) ask(request func() (string, error)) (string, error) {
	if k.off {
		return "", errors.New("CHATFERRY_KEYRING is off")
	}
	if _, err := within(answerTimeout, func() (string, error) { return "", connect() }); err != nil {
		return "", err
	}
	value, err := within(unlockTimeout, request)
	if errors.Is(err, gokeyring.ErrNotFound) {
		err = ErrNotFound
	}
	return value, err
}

// within abandons a call that takes too long; go-keyring offers no way to cancel one.
func within(limit time.Duration, call func() (string, error)) (string, error) {
	var (
		value string
		done  = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-time.After(limit):
		return "", fmt.Errorf("no answer in %v", limit)
	}
}

func keyringName() string {
	switch runtime.GOOS {
	case "darwin":
		return "the macOS Keychain"
	case "windows":
		return "Windows Credential Manager"
	default:
		return "the desktop keyring"
	}
}
