package whatsapp_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

func TestAnUnlinkedBackendReadsButSaysHowToLink(t *testing.T) {
	r := unlinked(t)
	same(t, "says to log in", strings.Contains(r.await(chat.Disconnected).Reason, "chatferry login"), true)
	_, err := r.Chats(r.ctx, chat.ListQuery{})
	check(t, err)
	receipt, err := r.Send(r.ctx, chat.Outgoing{ChatID: "+14155550101", Text: "hi"})
	fails(t, err, chat.LoggedOut)
	same(t, "outcome", receipt.Outcome, chat.NotSent)
	same(t, "has a session", whatsapp.HasSession(r.options.Dir), false)
}

func TestALinkSurvivesARestartAndNeverShowsTheUserOnline(t *testing.T) {
	r := linked(t)
	r.restart()
	r.await(chat.Open)
	r.hear("still here")
	r.send(chat.Outgoing{ChatID: r.alice.ID(), Text: "me too"})
	same(t, "history", r.history(r.alice.ID()), []string{"still here", "me too"})
	same(t, "account", r.fact("Account"), "+14155550100")
	for _, presence := range r.server.Stanzas("presence") {
		same(t, "presence", presence.Attrs["type"], "unavailable")
	}
}

func TestLinkingByPairingCode(t *testing.T) {
	r := unlinked(t)
	var steps []whatsapp.LinkEvent
	check(t, r.Link(r.ctx, whatsapp.LinkOptions{Phone: "+1 415 555 0100"}, func(step whatsapp.LinkEvent) {
		steps = append(steps, step)
		r.server.Approve(step)
	}))
	if len(steps) != 2 || len(steps[0].PairingCode) != 9 || !steps[1].Linked {
		t.Errorf("steps: %+v", steps)
	}
	r.await(chat.Open)
}

func TestLinkingAgainNeedsForce(t *testing.T) {
	r := linked(t)
	r.hear("kept")
	before := r.server.PublicKeys()
	fails(t, r.Link(r.ctx, whatsapp.LinkOptions{}, r.server.Approve), chat.Validation)
	check(t, r.Link(r.ctx, whatsapp.LinkOptions{Force: true}, r.server.Approve))
	r.server.WaitReady()
	r.hear("new")
	same(t, "same keys", bytes.Equal(before[0], r.server.PublicKeys()[0]), false)
	same(t, "history", r.history(r.alice.ID()), []string{"kept", "new"})
}

func TestAnAbandonedLinkLeavesNoSession(t *testing.T) {
	r := unlinked(t)
	ctx, cancel := context.WithCancel(r.ctx)
	err := r.Link(ctx, whatsapp.LinkOptions{}, func(whatsapp.LinkEvent) { cancel() })
	same(t, "cancelled", errors.Is(err, context.Canceled), true)
	same(t, "has a session", whatsapp.HasSession(r.options.Dir), false)
	r.server.Link(r.Backend)
}

func TestUnlinkTellsWhatsAppAndKeepsTheMessages(t *testing.T) {
	r := linked(t)
	r.hear("kept")
	check(t, r.Unlink(r.ctx))
	check(t, r.Unlink(r.ctx))
	r.await(chat.Disconnected)
	same(t, "linked on the server", r.server.HasDevice(), false)
	same(t, "has a session", whatsapp.HasSession(r.options.Dir), false)
	same(t, "history", r.history(r.alice.ID()), []string{"kept"})
}

func TestUnlinkSaysWhenWhatsAppCouldNotBeTold(t *testing.T) {
	r := linked(t)
	r.server.Replace()
	r.await(chat.GaveUp)
	same(t, "warned", errors.Is(r.Unlink(r.ctx), whatsapp.ErrPhoneNotTold), true)
	same(t, "has a session", whatsapp.HasSession(r.options.Dir), false)
}

func TestEachFinalRefusalStopsTheConnectionWithItsReason(t *testing.T) {
	refuse := func(refusal watest.Refusal) func(*watest.Server) {
		return func(s *watest.Server) { s.Refuse(&refusal) }
	}
	for name, test := range map[string]struct {
		cause  func(*watest.Server)
		state  chat.Connection
		reason string
	}{
		"removed while connected": {(*watest.Server).RemoveDevice, chat.Disconnected, "was unlinked"},
		"401":                     {refuse(watest.Refusal{Reason: 401}), chat.Disconnected, "was unlinked"},
		"403":                     {refuse(watest.Refusal{Reason: 403}), chat.Disconnected, "locked or moved"},
		"406":                     {refuse(watest.Refusal{Reason: 406}), chat.Disconnected, "may have banned"},
		"replaced":                {(*watest.Server).Replace, chat.GaveUp, "another program"},
		"temporary ban":           {refuse(watest.Refusal{Reason: 402, Ban: events.TempBanBlockedByUsers, Lasts: time.Hour}), chat.GaveUp, "for 1h0m0s (102"},
		"outdated for good":       {refuse(watest.Refusal{Reason: 405}), chat.GaveUp, "update chatferry"},
		"meant for Messenger":     {refuse(watest.Refusal{Reason: 413}), chat.GaveUp, "refused the connection"},
		"any other":               {refuse(watest.Refusal{Reason: 409}), chat.GaveUp, "refused the connection (409"},
	} {
		t.Run(name, func(t *testing.T) {
			r := linked(t)
			r.hear("kept")
			subscription, err := r.Subscribe(r.ctx, []string{"1@g.us"})
			check(t, err)
			test.cause(r.server)
			if status := r.await(test.state); !strings.Contains(status.Reason, test.reason) {
				t.Errorf("reason: %s", status.Reason)
			}
			want := map[chat.Connection]chat.Code{chat.Disconnected: chat.LoggedOut, chat.GaveUp: chat.Unavailable}[test.state]
			_, err = subscription.Next(r.ctx)
			fails(t, err, want)
			_, err = r.Send(r.ctx, chat.Outgoing{ChatID: r.alice.ID(), Text: "hi"})
			fails(t, err, want)
			same(t, "at most one more login", len(r.server.Logins()) <= 2, true)
			same(t, "session kept", whatsapp.HasSession(r.options.Dir), test.state == chat.GaveUp)
			same(t, "history", r.history(r.alice.ID()), []string{"kept"})
			if test.state == chat.Disconnected {
				r.restart()
				same(t, "reason after a restart", strings.Contains(r.await(test.state).Reason, test.reason), true)
			}
		})
	}
}

func TestAnOutageIsRetriedWithGrowingPausesAndLosesNothing(t *testing.T) {
	r := linked(t)
	r.server.Refuse(&watest.Refusal{Reason: events.ConnectFailureServiceUnavailable})
	id := r.server.Post(watest.Incoming{From: r.alice, Text: "while away"})
	watest.Until(t, "five attempts are made", func() bool { return len(r.server.Logins()) > 5 })
	r.await(chat.Connecting)
	same(t, "history while connecting", r.history(r.alice.ID()), nil)
	logins := r.server.Logins()
	for i := 2; i <= 5; i++ {
		if pause, least := logins[i].Time.Sub(logins[i-1].Time), r.options.FirstRetry<<(i-1)*8/10; pause < least {
			t.Errorf("pause %d was %s, under %s", i, pause, least)
		}
	}
	r.server.Refuse(nil)
	r.send(chat.Outgoing{ChatID: r.alice.ID(), Text: "waits for the connection"})
	watest.Until(t, "the message is acknowledged", func() bool { return r.server.Acknowledged(id) })
	same(t, "text", r.message(r.alice.ID(), id).Text, "while away")
}

func TestAConnectionThatGoesSilentIsReplacedAndLosesNothing(t *testing.T) {
	r := linked(t)
	check(t, r.Close())
	defer spawn(t, r.options.Dir, r.server.Addr(), childPings+"=50ms")()
	r.hear("before the silence")
	logins := len(r.server.Logins())
	r.server.Freeze()
	r.hear("into the silence")
	same(t, "connected again", len(r.server.Logins()) > logins, true)
}

func TestAnOutdatedClientTakesOnTheCurrentVersionAndRemembersIt(t *testing.T) {
	r := linked(t)
	latest := r.server.Release()
	r.hear("after the release")
	attempts := len(r.server.Logins())
	r.restart()
	r.await(chat.Open)
	logins := r.server.Logins()
	same(t, "logins after a restart", len(logins), attempts+1)
	same(t, "version", logins[attempts].Version, latest)
}

func TestAnOutdatedClientCanStillLink(t *testing.T) {
	r := unlinked(t)
	r.server.Release()
	r.server.Link(r.Backend)
	r.await(chat.Open)
}

func TestTheSessionHoldsNoKeyInTheClearAndIsPrivate(t *testing.T) {
	r := linked(t)
	r.send(chat.Outgoing{ChatID: r.alice.ID(), Text: "a control that the search works"})
	check(t, r.Close())
	same(t, "control found", r.onDisk([]byte("a control that")), true)
	for _, secret := range append(r.server.PublicKeys(), r.options.SessionKey, bytes.Repeat([]byte{7}, 32), []byte("whatsmeow_device")) {
		if r.onDisk(secret) {
			t.Errorf("%x is on the disk in the clear", secret)
		}
	}
	files, err := filepath.Glob(filepath.Join(r.options.Dir, "*.db*"))
	check(t, err)
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others (%v)", file, err)
		}
	}
}

func TestASessionThatCannotBeDecryptedIsNeverOverwritten(t *testing.T) {
	r := linked(t)
	r.hear("kept")
	check(t, r.Close())
	path := filepath.Join(r.options.Dir, "session.db")
	original, err := os.ReadFile(path)
	check(t, err)
	for _, key := range [][]byte{nil, bytes.Repeat([]byte{1}, 32)} {
		r.options.SessionKey = key
		r.restart()
		same(t, "reason", strings.Contains(r.await(chat.Disconnected).Reason, "the file is untouched"), true)
		same(t, "history", r.history(r.alice.ID()), []string{"kept"})
		fails(t, r.Link(r.ctx, whatsapp.LinkOptions{}, r.server.Approve), chat.Validation)
		now, err := os.ReadFile(path)
		same(t, "untouched", err == nil && bytes.Equal(now, original), true)
	}
	check(t, r.Link(r.ctx, whatsapp.LinkOptions{Force: true}, r.server.Approve))
	check(t, r.Close())
	same(t, "set aside by a forced link", r.onDisk(original), true)
}

func TestLogsHoldNoTextNamesOrNumbers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	file, err := os.Create(path)
	check(t, err)
	defer file.Close()
	r := linked(t, func(o *whatsapp.Options) {
		o.Logger = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	group := r.server.AddGroup("Secret club", r.alice)
	r.server.Deliver(watest.Incoming{From: r.alice, Group: group, Text: "Secret words"})
	r.server.DeliverGarbled(watest.Incoming{From: r.alice})
	r.server.Drop()
	r.hear("Secret reply")
	r.send(chat.Outgoing{ChatID: group.ID(), Text: "Secret answer"})
	r.server.Refuse(&watest.Refusal{Reason: 402})
	r.await(chat.GaveUp)
	check(t, r.Close())
	logged, err := os.ReadFile(path)
	check(t, err)
	same(t, "the library's complaints are logged", bytes.Contains(logged, []byte("Error decrypting message")), true)
	for _, private := range []string{"Secret", "Alice", "41555501", r.alice.LID.User, group.JID.User, "wa.me"} {
		if bytes.Contains(logged, []byte(private)) {
			t.Errorf("the log holds %q:\n%s", private, logged)
		}
	}
}
