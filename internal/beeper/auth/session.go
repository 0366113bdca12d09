// Package auth signs in to Beeper with OAuth, keeps the token, and hands it to the client.
package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/secret"
)

// warnAhead is how long before its expiry a token is worth a warning.
const warnAhead = 5 * 24 * time.Hour

// Options configure a Session. Only Home is required.
type Options struct {
	// URL is Beeper's address, Token the value of BEEPER_ACCESS_TOKEN, and TokenFile that of BEEPER_TOKEN_FILE.
	URL, Token, TokenFile string
	// Home is the state folder.
	Home string
	// Ask, when set, lets a missing or dead token start an approval, as a server needs.
	// It shows the user the approval's URL, and should not wait for their answer.
	Ask func(approvalURL string)
	// ReadOnly makes the first such approval ask to read only. Later ones keep the saved token's scope.
	ReadOnly bool
	// Wait is how long a call waits for an approval. The default is 30 seconds.
	Wait time.Duration
	// Now is the clock. The default is time.Now.
	Now func() time.Time
}

// Session is one process's view of the sign-in. It is safe for concurrent use.
type Session struct {
	options Options
	base    string
	http    *http.Client
	vault   *vault

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	pending *approval
}

// New returns a session without touching the network, the disk or the keyring.
func New(options Options) (*Session, error) {
	base, err := beeper.ParseURL(options.URL)
	if err != nil {
		return nil, err
	}
	options.Wait = cmp.Or(options.Wait, 30*time.Second)
	if options.Now == nil {
		options.Now = time.Now
	}
	life, end := context.WithCancel(context.Background())
	return &Session{
		options: options, base: base, http: beeper.AnonymousClient(base),
		vault: newVault(options.Home, options.TokenFile), life: life, end: end,
	}, nil
}

// Close gives up an approval that is still pending.
func (s *Session) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

// ClientOptions returns the options of a client that signs in through this session.
func (s *Session) ClientOptions() beeper.Options {
	return beeper.Options{URL: s.base, Token: s.Token, OnUnauthorized: s.OnUnauthorized}
}

// Token returns the token for the next request.
func (s *Session) Token(ctx context.Context) (string, error) { return s.obtain(ctx, "") }

// OnUnauthorized succeeds once Token has another token than the rejected one.
func (s *Session) OnUnauthorized(ctx context.Context, rejected string) error {
	// Some versions answer 401 for a missing scope, and signing in again would change nothing.
	if facts, err := s.introspect(ctx, rejected); err == nil && facts.Active {
		if !canWrite(facts.Scope) {
			return beeper.ErrReadOnlyToken
		}
		return chat.Errorf(chat.Unavailable, "Beeper refused a token that it calls valid; it may still be starting")
	}
	_, err := s.obtain(ctx, rejected)
	return err
}

func (s *Session) obtain(ctx context.Context, rejected string) (string, error) {
	current, err := s.usable(rejected)
	if _, curable := errors.AsType[needsApproval](err); curable && s.options.Ask != nil {
		return s.awaitApproval(ctx, rejected)
	}
	return current.Token, err
}

// needsApproval marks the problems that a server may solve by asking the user.
type needsApproval struct{ error }

func (e needsApproval) Unwrap() error { return e.error }

// usable returns the credential in force, or the reason why there is none.
func (s *Session) usable(rejected string) (credential, error) {
	if token := s.options.Token; token != "" {
		if token == rejected {
			return credential{}, chat.Errorf(chat.AuthRequired,
				"Beeper rejected the token in BEEPER_ACCESS_TOKEN; set a new one, or unset it and run `chatferry login`")
		}
		return pasted(token, "BEEPER_ACCESS_TOKEN")
	}
	saved, err := s.vault.load()
	switch {
	case errors.Is(err, secret.ErrNotFound):
		err = needsApproval{chat.Errorf(chat.AuthRequired, "not signed in to Beeper; run `chatferry login`, or set BEEPER_ACCESS_TOKEN")}
	case err != nil:
		err = chat.Errorf(chat.AuthRequired, "the saved Beeper token cannot be read: %w", err)
	case !saved.belongsTo(s.base):
		err = chat.Errorf(chat.AuthRequired, "the saved token belongs to the Beeper at %s, so it is not sent to %s; "+
			"correct BEEPER_URL, or run `chatferry login`", saved.Issuer, s.base)
	case saved.Token == rejected && saved.Issuer == "":
		err = beeper.ErrTokenRejected // the user put it there, and its scope is not known
	case saved.Token == rejected:
		err = needsApproval{beeper.ErrTokenRejected}
	case !saved.Expires.IsZero() && !s.options.Now().Before(saved.Expires):
		err = needsApproval{chat.Errorf(chat.AuthRequired, "the Beeper sign-in has expired; run `chatferry login`")}
	default:
		return saved, nil
	}
	return credential{}, err
}

// Warning says that the token last used will soon expire, and is otherwise empty. It reads nothing.
func (s *Session) Warning() string {
	if s.options.Token != "" {
		return ""
	}
	last := s.vault.lastLoaded()
	return s.warning(last.Expires, last.readOnly())
}

func (s *Session) warning(expires time.Time, readOnly bool) string {
	now := s.options.Now()
	if !expires.After(now) || expires.Sub(now) > warnAhead {
		return ""
	}
	command := "chatferry login"
	if readOnly {
		command += " --read-only"
	}
	return fmt.Sprintf("The Beeper sign-in expires %s; run `%s` to renew it.", humanize.RelTime(expires, now, "ago", "from now"), command)
}
