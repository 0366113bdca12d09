package auth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/secret"
)

// Status describes the token in force, and never holds it.
type Status struct {
	URL string `json:"url"`
	// Where is "BEEPER_ACCESS_TOKEN", a keyring's name or a file's path, and empty with no token.
	Where string `json:"where,omitempty"`
	// Scope is "read" or "read write", and empty when unknown.
	Scope string `json:"scope,omitempty"`
	// Expires is zero for a token that is not known to expire.
	Expires time.Time `json:"expires,omitzero"`
	Works   bool      `json:"works"`
	Warning string    `json:"warning,omitempty"`
	// Problem says why the token does not work, and what to do.
	Problem error `json:"-"`
}

// Status tries the token in force. It never starts an approval.
func (s *Session) Status(ctx context.Context) Status {
	current, err := s.usable("")
	status := Status{URL: s.base, Where: "BEEPER_ACCESS_TOKEN", Scope: current.Scope, Expires: current.Expires, Problem: err}
	if s.options.Token == "" {
		status.Where = s.vault.store.Where()
	}
	if err != nil {
		return status
	}
	if status.Problem = s.try(ctx, current.Token); status.Problem != nil {
		return status
	}
	status.Works = true
	if facts, err := s.introspect(ctx, current.Token); err == nil && facts.Active {
		status.Scope = plain.Line(facts.Scope, 60)
		if facts.Expires > 0 {
			status.Expires = time.Unix(int64(facts.Expires), 0)
		}
	}
	status.Warning = s.warning(status.Expires, current.readOnly())
	return status
}

func (s *Session) try(ctx context.Context, token string) error {
	client, err := beeper.New(beeper.Options{
		URL:   s.base,
		Token: func(context.Context) (string, error) { return token, nil },
		OnUnauthorized: func(context.Context, string) error {
			_, err := s.usable(token)
			return err
		},
	})
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Accounts(ctx)
	return err
}

// Login asks the user to approve a new token, saves it, and revokes the one that it replaces.
// It gives ask the approval's URL to show. The status is that of the new token.
func (s *Session) Login(ctx context.Context, readOnly bool, ask func(approvalURL string)) (Status, error) {
	turn, err := s.turn()
	if err != nil {
		return Status{}, err
	}
	defer turn.Close()
	// Holding the turn keeps servers from asking too. If one has it, the person who typed this goes first.
	_, _ = turn.TryLock()
	if err := s.signIn(ctx, readOnly, ask); err != nil {
		return Status{}, err
	}
	saved, err := s.vault.load()
	status := Status{URL: s.base, Where: s.vault.store.Where(), Scope: saved.Scope, Expires: saved.Expires, Works: err == nil}
	switch {
	case s.options.Token != "":
		status.Warning = "BEEPER_ACCESS_TOKEN is set, and is used in place of this sign-in until you unset it."
	case readOnly && canWrite(saved.Scope):
		status.Warning = "The approval allows sending, although only reading was asked for."
	case !readOnly && !canWrite(saved.Scope):
		status.Warning = "The approval allows reading only, so nothing can be sent."
	}
	return status, err
}

// Logout is the outcome of signing out.
type Logout struct {
	// Deleted is false when no token was saved.
	Deleted bool `json:"deleted"`
	Revoked bool `json:"revoked"`
	// Warning names a token that still works, and how to end it.
	Warning string `json:"warning,omitempty"`
}

// Logout revokes the saved token and deletes it. It deletes it even if Beeper cannot be told.
func (s *Session) Logout(ctx context.Context) (Logout, error) {
	var result Logout
	if s.options.Token != "" {
		result.Warning = "BEEPER_ACCESS_TOKEN is still set, and still signs in."
	}
	saved, err := s.vault.load()
	switch {
	case errors.Is(err, secret.ErrNotFound):
		return result, nil
	case err == nil && !saved.belongsTo(s.base):
		err = fmt.Errorf("it belongs to the Beeper at %s", saved.Issuer)
	case err == nil:
		err = s.revoke(ctx, saved.Token)
	}
	if result.Revoked = err == nil; !result.Revoked {
		result.Warning = fmt.Sprintf("The token could not be revoked, so remove it under Approved connections in Beeper's settings: %v", err)
	}
	err = s.vault.delete()
	result.Deleted = err == nil
	return result, err
}
