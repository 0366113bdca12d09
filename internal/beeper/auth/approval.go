package auth

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/internal/chat"
)

const (
	// pollEvery is how often a waiting call looks at what other processes have done.
	pollEvery = 50 * time.Millisecond
	// quietAfterRefusal keeps the calls that were queued behind a refusal from each asking again.
	quietAfterRefusal = time.Minute
)

// approval is a sign-in that a call started, and that outlives the call.
type approval struct {
	done chan struct{}
	err  error
}

func (s *Session) awaitApproval(ctx context.Context, rejected string) (string, error) {
	pending := s.startApproval(rejected)
	ctx, cancel := context.WithTimeout(ctx, s.options.Wait)
	defer cancel()
	for {
		select {
		case <-pending.done:
			current, err := s.usable(rejected)
			if err != nil && pending.err != nil {
				err = pending.err
			}
			return current.Token, err
		case <-ctx.Done():
			return "", s.stillPending()
		case <-time.After(pollEvery):
			if current, err := s.usable(rejected); err == nil {
				return current.Token, nil
			}
		}
	}
}

func (s *Session) stillPending() error {
	help := "run `chatferry login`"
	if address := s.vault.read(".url"); address != "" {
		help = "open " + address
	}
	return chat.Errorf(chat.AuthRequired, "Beeper is waiting for the user to approve chatferry; approve it in Beeper, then try again. "+
		"If Beeper shows no request, %s", help)
}

// startApproval joins this process's approval, or starts it.
func (s *Session) startApproval(rejected string) *approval {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending != nil {
		return s.pending
	}
	started := &approval{done: make(chan struct{})}
	if s.life.Err() != nil {
		close(started.done)
		return started
	}
	s.pending = started
	s.running.Go(func() {
		started.err = s.approveOnce(s.life, rejected)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pending = nil
		close(started.done)
	})
	return started
}

// approveOnce asks the user, unless another process got their answer while this one waited its turn.
func (s *Session) approveOnce(ctx context.Context, rejected string) error {
	turn, err := s.turn()
	if err != nil {
		return err
	}
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, pollEvery); err != nil {
		return err
	}
	if _, err := s.usable(rejected); err == nil {
		return nil
	}
	if refused, err := time.Parse(time.RFC3339, s.vault.read(".refused")); err == nil && s.options.Now().Sub(refused).Abs() < quietAfterRefusal {
		return chat.Errorf(chat.AuthRequired, "the Beeper sign-in was just refused or left unanswered; run `chatferry login`, or try again in a minute")
	}
	return s.signIn(ctx, s.options.ReadOnly || s.vault.lastLoaded().readOnly(), s.options.Ask)
}

// turn returns the lock that a process holds while the user is being asked.
func (s *Session) turn() (*flock.Flock, error) {
	return flock.New(s.vault.path(".lock")), os.MkdirAll(s.options.Home, 0o700)
}

// signIn replaces the saved token with a newly approved one.
func (s *Session) signIn(ctx context.Context, readOnly bool, ask func(string)) error {
	defer os.Remove(s.vault.path(".url"))
	granted, err := s.authorize(ctx, readOnly, func(approvalURL string) {
		_ = s.vault.write(".url", approvalURL) // only a courtesy to the calls that wait
		ask(approvalURL)
	})
	if err != nil {
		if chat.CodeOf(err) == chat.AuthRequired && ctx.Err() == nil {
			_ = s.vault.write(".refused", s.options.Now().Format(time.RFC3339)) // at worst, the user is asked again
		}
		return err
	}
	_ = os.Remove(s.vault.path(".refused"))
	earlier, _ := s.vault.load()
	if err := s.vault.save(granted); err != nil {
		_ = s.revoke(ctx, granted.Token)
		return chat.Errorf(chat.CodeOf(err), "Beeper approved the sign-in, but its token could not be saved: %w", err)
	}
	if earlier.Issuer == s.base && earlier.Token != granted.Token {
		_ = s.revoke(ctx, earlier.Token) // it may be dead already, and expires anyway
	}
	return nil
}
