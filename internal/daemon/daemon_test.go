package daemon_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/chat/chattest"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

// site is a state folder whose daemons run in this process, over real locks and sockets.
type site struct {
	tb      testing.TB
	home    string
	backend daemon.Backend
	// served counts the daemons that got the lock.
	served  atomic.Int32
	running sync.WaitGroup
}

// chatsOnly serves a backend that cannot be linked.
type chatsOnly struct{ chat.Backend }

func (chatsOnly) Link(context.Context, daemon.LinkOptions, func(daemon.LinkStep)) error { return nil }
func (chatsOnly) Unlink(context.Context) error                                          { return nil }
func (chatsOnly) HistoryPercent(context.Context) (int, error)                           { return 100, nil }

func newSite(tb testing.TB, backend chat.Backend) *site {
	tb.Helper()
	s := &site{tb: tb, home: tb.TempDir(), backend: chatsOnly{backend}}
	tb.Cleanup(s.running.Wait)
	return s
}

func (s *site) launch(version string, as daemon.Starter, flags []string) <-chan error {
	ended := make(chan error, 1)
	s.running.Go(func() {
		lease, err := daemon.Claim(s.tb.Context(), s.home, as)
		if err == nil {
			s.served.Add(1)
			err = errors.Join(lease.Serve(s.tb.Context(), s.backend, daemon.Info{Version: version, StartedBy: as, Flags: flags}), lease.Close())
		}
		if as == daemon.OnDemand && errors.Is(err, daemon.ErrRunning) {
			err = nil
		}
		ended <- err
	})
	return ended
}

func (s *site) client(version string) *daemon.Client {
	c := daemon.NewClient(daemon.Options{Home: s.home, Version: version, Launch: func(_ string, as daemon.Starter, flags []string) (<-chan error, error) {
		return s.launch(version, as, flags), nil
	}})
	s.tb.Cleanup(func() { _ = c.Close() })
	return c
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func TestTheClientKeepsTheContract(t *testing.T) {
	chattest.Run(t, func(t *testing.T) chattest.Harness {
		t.Helper()
		server, backend := watest.Linked(t)
		client := newSite(t, backend).client("1.0.0")
		if client.Traits() != backend.Traits() {
			t.Errorf("the client's traits are %+v", client.Traits())
		}
		return server.Harness(client)
	})
}
