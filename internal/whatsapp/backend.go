// Package whatsapp is the chat backend that reaches WhatsApp directly, as a linked device.
//
// One process at a time may open a folder; the caller holds the lock that ensures it.
// Reads come from the local mirror, and work whatever the state of the connection.
package whatsapp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// Options configure a Backend. Only Dir is required.
type Options struct {
	// Dir holds the session, the message store and files in transit.
	Dir string
	// SessionKey is the 32 bytes that encrypt the session. Without it there are only local reads.
	SessionKey []byte
	// Logger never receives text, names or numbers.
	Logger *slog.Logger
	// HTTPClient carries every connection. It must have no overall timeout.
	HTTPClient *http.Client
	// Now is the clock for disappearing messages, mutes and the age of uploads.
	Now func() time.Time

	// FirstRetry is the pause after a lost connection, 2 s by default. It doubles up to 150 times that.
	FirstRetry time.Duration
	// Patience bounds the wait for the connection, and for a message to be accepted: 30 s by default.
	// A login, the phone and a transfer that stands still get twice as long.
	Patience time.Duration
	// MaxDownloadBytes stops an endless download. The default is a little over the largest file that WhatsApp carries.
	MaxDownloadBytes int64
}

func (o Options) withDefaults() Options {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.FirstRetry = cmp.Or(o.FirstRetry, 2*time.Second)
	o.Patience = cmp.Or(o.Patience, 30*time.Second)
	o.MaxDownloadBytes = cmp.Or(o.MaxDownloadBytes, 2200<<20)
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.HTTPClient == nil {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.ResponseHeaderTimeout = 2 * o.Patience
		o.HTTPClient = &http.Client{Transport: transport}
	}
	return o
}

// Backend is a [chat.Backend] on one linked device.
type Backend struct {
	options     Options
	log         *slog.Logger
	mirror      *mirror.Mirror
	subscribers subscribers
	// ctx ends at Close.
	ctx     context.Context
	cancel  context.CancelFunc
	sweeper sync.WaitGroup
	// linking is held while the session is made or removed.
	linking sync.Mutex

	mu    sync.Mutex
	state state
	// changed is closed and replaced when state changes.
	changed chan struct{}
}

var _ chat.Backend = (*Backend)(nil)

// Open returns at once, and connects in the background if the folder holds a session.
// A session that cannot be read is left untouched, and Status says why.
func Open(ctx context.Context, options Options) (*Backend, error) {
	options = options.withDefaults()
	messages, err := mirror.Open(ctx, options.Dir, options.Now)
	if err != nil {
		return nil, err
	}
	b := &Backend{options: options, log: options.Logger, mirror: messages, changed: make(chan struct{})}
	b.ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if err := errors.Join(os.RemoveAll(b.spoolDir()), os.Mkdir(b.spoolDir(), 0o700), b.resume(ctx)); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.sweeper.Go(b.sweep)
	return b, nil
}

func (b *Backend) spoolDir() string { return filepath.Join(b.options.Dir, "transfers") }

// resume picks up the saved session, if there is one.
func (b *Backend) resume(ctx context.Context) error {
	if !HasSession(b.options.Dir) {
		reason, err := b.mirror.Note(ctx, logoutNote)
		b.setState(loggedOut(cmp.Or(reason, notLinked)))
		return err
	}
	saved, err := openSession(ctx, b.options)
	switch {
	case err != nil:
		b.setState(loggedOut(err.Error()))
	case saved.device.ID == nil: // a link that was never completed
		b.setState(loggedOut(notLinked))
		return errors.Join(saved.close(), removeSession(b.options.Dir))
	default:
		b.connect(saved)
	}
	return nil
}

func (b *Backend) sweep() {
	ticker := time.NewTicker(time.Minute)
	defer ticker.Stop()
	for {
		if err := b.mirror.Sweep(b.ctx); err != nil && b.ctx.Err() == nil {
			b.log.Error("could not remove expired messages", "error", err)
		}
		select {
		case <-ticker.C:
		case <-b.ctx.Done():
			return
		}
	}
}

// Traits implements [chat.Backend].
func (b *Backend) Traits() chat.Traits {
	return chat.Traits{Name: chat.WhatsApp, WantsPreviews: true}
}

// Close disconnects, and leaves the device linked.
func (b *Backend) Close() error {
	b.cancel()
	b.linking.Lock()
	defer b.linking.Unlock()
	b.disconnect()
	b.subscribers.endAll(errClosed)
	b.sweeper.Wait()
	return b.mirror.Close()
}
