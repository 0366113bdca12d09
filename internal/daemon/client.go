package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/mod/semver"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/version"
)

const (
	// startLimit covers a predecessor's last sends and a slow keyring.
	startLimit = 30 * time.Second
	pollPause  = 5 * time.Millisecond
	// attempts bounds how many runs of the daemon one unheard call is offered to.
	attempts = 3
)

// Options configure a Client. Only Home is required.
type Options struct {
	// Home is the state folder.
	Home string
	// Version is this program's, which replaces a daemon that is older.
	Version string
	// Launch starts a daemon, and returns a channel that tells how it ended. The default is [Launch].
	Launch func(home string, as Starter, flags []string) (ended <-chan error, err error)
}

// Client is the daemon's backend, in another process.
type Client struct {
	options Options
	folder  folder
	// life ends at Close, and with it every subscription.
	life context.Context
	end  context.CancelFunc
	// finding is a lock that a caller can stop waiting for.
	finding chan struct{}
	peer    atomic.Pointer[peer]
}

var _ Backend = (*Client)(nil)

// NewClient does no work. The first call finds the daemon, or starts it.
func NewClient(options Options) *Client {
	options.Version = cmp.Or(options.Version, version.String())
	if options.Launch == nil {
		options.Launch = Launch
	}
	c := &Client{options: options, folder: folderIn(options.Home), finding: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Close implements [chat.Backend]. The daemon goes on.
func (c *Client) Close() error {
	c.end()
	c.forget(c.peer.Load())
	return nil
}

func (c *Client) forget(p *peer) {
	if p != nil && c.peer.CompareAndSwap(p, nil) {
		p.close()
	}
}

// unheardError marks any failure that came before the daemon had the call.
type unheardError struct{ error }

func (e unheardError) Unwrap() error { return e.error }

// open starts a call, on a new daemon if the last one has gone.
func (m method[In, Step, Out]) open(ctx context.Context, c *Client, in In, content io.Reader) (*answer[Step, Out], error) {
	for range attempts {
		to, err := c.find(ctx)
		if err != nil {
			return nil, unheardError{err}
		}
		if a, err := m.post(ctx, to, in, content); !errors.Is(err, errUnheard) {
			return a, err
		}
		if ctx.Err() != nil {
			return nil, unheardError{stoppedWaiting(ctx)}
		}
		c.forget(to)
	}
	return nil, unheardError{errUnheard}
}

func (m method[In, Step, Out]) stream(ctx context.Context, c *Client, in In, content io.Reader, report func(Step)) (out Out, err error) {
	a, err := m.open(ctx, c, in, content)
	if err != nil {
		return out, err
	}
	return a.finish(report)
}

func (m method[In, Step, Out]) call(ctx context.Context, c *Client, in In) (Out, error) {
	return m.stream(ctx, c, in, nil, nil)
}

func (m method[In, Step, Out]) do(ctx context.Context, c *Client, in In) error {
	_, err := m.call(ctx, c, in)
	return err
}

// find returns a daemon that this program can work with.
func (c *Client) find(ctx context.Context) (*peer, error) {
	select {
	case c.finding <- struct{}{}:
		defer func() { <-c.finding }()
	case <-ctx.Done():
		return nil, stoppedWaiting(ctx)
	}
	if c.life.Err() != nil {
		return nil, errClosed
	}
	if known := c.peer.Load(); known != nil {
		return known, nil
	}
	found, err := c.folder.answering(ctx), error(nil)
	switch {
	case found == nil:
		found, err = c.start(ctx, OnDemand, nil)
	case found.StartedBy != ByHand && semver.Compare("v"+found.Version, "v"+c.options.Version) < 0:
		found.close()
		if err = c.folder.stop(ctx, found.record); err == nil {
			found, err = c.start(ctx, found.StartedBy, found.Flags)
		}
	}
	if err != nil {
		return nil, err
	}
	if found.Protocol != protocol {
		found.close()
		return nil, chat.Errorf(chat.Unsupported, "this is chatferry %s, which cannot work with the WhatsApp daemon (%s); "+
			"restart the older of the two, the daemon with `chatferry service restart`", c.options.Version, found.Info)
	}
	c.peer.Store(found)
	return found, nil
}

var errClosed = chat.Errorf(chat.Unavailable, "the connection to the WhatsApp daemon was closed")

// start launches a daemon and waits for one to answer, which may be that of another starter.
func (c *Client) start(ctx context.Context, as Starter, flags []string) (*peer, error) {
	limit := time.After(startLimit)
	ended, err := c.options.Launch(c.options.Home, as, flags)
	for gaveWay := false; err == nil; {
		if found := c.folder.answering(ctx); found != nil {
			return found, nil
		}
		if gaveWay { // to a daemon that has gone since
			gaveWay = false
			ended, err = c.options.Launch(c.options.Home, as, flags)
			continue
		}
		select {
		case err = <-ended:
			gaveWay = true
		case <-time.After(pollPause):
		case <-limit:
			return nil, errUnheard
		case <-ctx.Done():
			return nil, stoppedWaiting(ctx)
		}
	}
	return nil, chat.Errorf(chat.Unavailable, "the WhatsApp daemon could not start: %v", err)
}

// answering returns the running daemon if it takes calls, and else nil.
func (f folder) answering(ctx context.Context) *peer {
	r, ok := f.running()
	if !ok {
		return nil
	}
	found, err := newPeer(r)
	if err != nil || found.ask(ctx, pingMethod) != nil {
		return nil
	}
	return found
}
