package whatsapp

import (
	"context"
	"errors"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
	"modernc.org/sqlite/vfs/xts"

	"github.com/chatferry/chatferry/internal/chat"
)

// LinkOptions choose how to link.
type LinkOptions struct {
	// Phone is the account's number. When set, the user types a pairing code in place of scanning.
	Phone string
	// Force replaces the present link.
	Force bool
}

// LinkEvent is one step of linking. The codes are secrets: they are for the user's eyes alone.
type LinkEvent struct {
	// QRCode replaces the one before it.
	QRCode      string
	PairingCode string
	Linked      bool
	// HistoryPercent comes with Linked. [Backend.HistoryPercent] follows it from there.
	HistoryPercent int
}

// ErrPhoneNotTold is what Unlink returns when it removed the session but could not reach WhatsApp.
var ErrPhoneNotTold = chat.Errorf(chat.Unavailable,
	"the session was removed from this computer, but WhatsApp could not be told; remove chatferry under Linked devices on the phone")

var errBusyLinking = chat.Errorf(chat.Validation, "another login or logout is under way; finish or cancel it first")

// Link pairs this computer with a phone, calling report on the caller's goroutine.
// Each number has its own message store, and reads come from that of the last one linked.
// It returns once connected. History goes on arriving for as long as the Backend stays open.
func (b *Backend) Link(ctx context.Context, options LinkOptions, report func(LinkEvent)) (err error) {
	if options.Phone != "" {
		if options.Phone, err = parsePhone(options.Phone); err != nil {
			return err
		}
	}
	if !b.linking.TryLock() {
		return errBusyLinking
	}
	defer b.linking.Unlock()
	if err := b.makeRoom(ctx, options.Force); err != nil {
		return err
	}
	fresh, err := createSession(ctx, b.options)
	if err != nil {
		return err
	}
	c := b.connect(fresh)
	if err := c.pair(ctx, options.Phone, report); err != nil {
		if !c.paired.Load() {
			b.disconnect()
			b.setState(loggedOut(notLinked))
		}
		return err
	}
	if _, err := b.online(ctx); err != nil {
		return err
	}
	report(LinkEvent{Linked: true, HistoryPercent: b.HistoryPercent(ctx)})
	return nil
}

func (b *Backend) makeRoom(ctx context.Context, force bool) error {
	now, _ := b.current()
	switch linked := HasSession(b.options.Dir); {
	case b.ctx.Err() != nil:
		return errClosed
	case linked && !force && now.connection == chat.Disconnected:
		return chat.Errorf(chat.Validation, "%s", now.reason)
	case linked && !force:
		return chat.Errorf(chat.Validation, "WhatsApp is already linked; to link again, run `%s --force`", loginCommand)
	case len(b.options.SessionKey) != xts.KeySize:
		return chat.Errorf(chat.Validation, "there is no key to encrypt a session with; run `chatferry logout --backend whatsapp`, then log in again")
	}
	if err := b.unlink(ctx); !errors.Is(err, ErrPhoneNotTold) {
		return err
	}
	return nil
}

// acceptPairing runs when the phone has said yes, before anything of the new link is saved.
func (c *connection) acceptPairing(account types.JID, _, _ string) bool {
	if err := c.mirror.Claim(c.ctx, account.User); err != nil {
		offer[any](c.pairing, err)
		return false
	}
	c.paired.Store(true)
	c.report("connecting")
	return true
}

// pair shows codes until the phone takes one.
func (c *connection) pair(ctx context.Context, phone string, report func(LinkEvent)) error {
	var codes []string
	expired := time.After(2 * c.options.Patience)
	show := func(lifetime time.Duration) {
		if phone == "" {
			report(LinkEvent{QRCode: codes[0]})
		}
		codes, expired = codes[1:], time.After(lifetime)
	}
	for {
		select {
		case <-ctx.Done():
			return explain("link", ctx.Err())
		case <-c.done:
			now, _ := c.current()
			return chat.Errorf(chat.Unavailable, "could not link: %s", now.reason)
		case <-expired:
			if len(codes) == 0 {
				return chat.Errorf(chat.AuthRequired, "the phone did not answer in time; run `%s` again", loginCommand)
			}
			show(20 * time.Second)
		case event := <-c.pairing:
			offered, ok := event.(*events.QR)
			if !ok || len(offered.Codes) == 0 {
				return c.pairingResult(event)
			}
			codes = offered.Codes
			show(time.Minute)
			if err := c.offerPairingCode(ctx, phone, report); err != nil {
				return err
			}
		}
	}
}

func (c *connection) offerPairingCode(ctx context.Context, phone string, report func(LinkEvent)) error {
	if phone == "" {
		return nil
	}
	// The server accepts only the name of a common browser here.
	code, err := c.client.PairPhone(ctx, phone, true, whatsmeow.PairClientChrome, "Chrome (Linux)")
	if err == nil {
		report(LinkEvent{PairingCode: code})
	}
	return explain("get a pairing code", err)
}

func (c *connection) pairingResult(event any) error {
	switch event := event.(type) {
	case *events.PairSuccess:
		return nil
	case error:
		return chat.Errorf(chat.Internal, "could not prepare the message store for this account: %w", event)
	case *events.PairError:
		c.paired.Store(false)
		return explain("link", event.Error)
	case *events.PairPasskeyRequest:
		return chat.Errorf(chat.Unsupported, "this account asks for a passkey to link a device, which chatferry cannot give; use the Beeper backend")
	}
	return chat.Errorf(chat.Unavailable, "could not link: WhatsApp offered no code that the phone can use; update WhatsApp on the phone, and try again")
}

// Unlink logs this device out and removes the session. The message store stays.
func (b *Backend) Unlink(ctx context.Context) error {
	if !b.linking.TryLock() {
		return errBusyLinking
	}
	defer b.linking.Unlock()
	return b.unlink(ctx)
}

func (b *Backend) unlink(ctx context.Context) error {
	before, _ := b.current()
	c, failure := b.online(ctx)
	if failure == nil {
		if failure = c.client.Logout(ctx); errors.Is(failure, errRemovedLater) {
			failure = nil
		}
	}
	if failure != nil && ctx.Err() != nil {
		return explain("log out", ctx.Err())
	}
	b.disconnect()
	remove := removeSession
	if !HasSession(b.options.Dir) {
		failure = nil
	} else if before.connection == chat.Disconnected {
		remove = setSessionAside
	}
	if err := remove(b.options.Dir); err != nil {
		return err
	}
	b.setState(loggedOut(notLinked))
	if failure != nil {
		return ErrPhoneNotTold
	}
	return nil
}
