package host

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/secret"
	"github.com/chatferry/chatferry/internal/whatsapp"
)

// backend is the WhatsApp backend as the daemon serves it.
type backend struct {
	*whatsapp.Backend
	home string
	info daemon.Info
	// keyless says why the backend was opened without the session key, if it was.
	keyless error
	// reopen has the daemon close this backend and open another.
	reopen func()
}

// Close does nothing: the backend is lent out, and closed by whoever opened it.
func (b *backend) Close() error { return nil }

func (b *backend) Status(ctx context.Context) (chat.Status, error) {
	status, err := b.Backend.Status(ctx)
	where := keyStore(b.home).Where()
	switch {
	case errors.Is(b.keyless, secret.ErrNotFound):
		where = "missing"
	case b.keyless != nil:
		where, status.Reason = "out of reach", b.keyless.Error()+"; then run `chatferry service restart`"
	case filepath.IsAbs(where):
		where += " (an owner-only file, since no keyring is available)"
	}
	status.Facts = append(status.Facts, chat.Fact{Name: "Session key", Value: where})
	status.Facts = append(status.Facts, Facts(b.home, b.info)...)
	return status, err
}

// Facts describe a running daemon.
func Facts(home string, info daemon.Info) []chat.Fact {
	endpoint := info.URL
	if endpoint == "" {
		endpoint = "off: " + info.NoURL
	}
	return []chat.Fact{{Name: "Daemon", Value: info.String()}, {Name: "MCP over HTTP", Value: endpoint}, {Name: "Log", Value: daemon.LogPath(home)}}
}

func (b *backend) Link(ctx context.Context, options daemon.LinkOptions, report func(daemon.LinkStep)) error {
	if b.keyless != nil {
		return b.findKey(ctx, options.Force)
	}
	return b.Backend.Link(ctx, whatsapp.LinkOptions(options), func(event whatsapp.LinkEvent) {
		if !event.Linked {
			report(daemon.LinkStep{QRCode: event.QRCode, PairingCode: event.PairingCode})
		}
	})
}

// findKey reopens the backend if it can have a key by now. With force, a session whose key is lost is set aside for that.
func (b *backend) findKey(ctx context.Context, force bool) error {
	_, err := sessionKey(b.home)
	if errors.Is(err, secret.ErrNotFound) {
		if !force {
			return b.Backend.Link(ctx, whatsapp.LinkOptions{}, nil) // which refuses, and says why
		}
		if err = b.Unlink(ctx); errors.Is(err, whatsapp.ErrPhoneNotTold) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	b.reopen()
	return daemon.ErrReopening
}

// awaitKey covers a service that starts before the keyring is unlocked. It asks ever less often, since asking may raise a prompt.
func (b *backend) awaitKey(ctx context.Context) {
	for pause := time.Second; chat.Sleep(ctx, pause) == nil; pause *= 2 {
		if _, err := load(keyStore(b.home)); err == nil {
			b.reopen()
		}
	}
}

func (b *backend) HistoryPercent(ctx context.Context) (int, error) {
	return b.Backend.HistoryPercent(ctx), nil
}
