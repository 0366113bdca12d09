package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waCompanionReg"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types/events"
	"google.golang.org/protobuf/proto"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// ending is why an attempt to stay connected is over, and what follows.
type ending struct {
	reason string
	// final is the state to stay in. When it is empty there is another attempt.
	final    chat.Connection
	atOnce   bool
	outdated bool
}

var stopped = ending{final: chat.GaveUp, reason: errClosed.Error()}

func endingOf(signal any) ending {
	gaveUp := func(format string, args ...any) ending {
		return ending{final: chat.GaveUp, reason: fmt.Sprintf(format, args...)}
	}
	switch event := signal.(type) {
	case ending:
		return event
	case *events.ManualLoginReconnect:
		return ending{atOnce: true}
	case *events.ClientOutdated:
		return ending{outdated: true}
	case *events.LoggedOut:
		return ending{final: chat.Disconnected, reason: logoutReason(event.Reason)}
	case *events.StreamReplaced:
		return gaveUp("another program connected with this session; stop it, then %s", restartHint)
	case *events.TemporaryBan:
		return gaveUp("WhatsApp banned this account for %s (%s); after that, %s", banLength(event.Expire), event.Code, restartHint)
	case *events.ConnectFailure:
		return gaveUp("WhatsApp refused the connection (%s); to try again, %s", event.Reason, restartHint)
	case *events.CATRefreshError:
		return gaveUp("WhatsApp refused the connection; to try again, %s", restartHint)
	case *events.KeepAliveTimeout:
		return ending{reason: "WhatsApp stopped answering"}
	}
	return ending{reason: "the connection to WhatsApp was lost"}
}

func logoutReason(reason events.ConnectFailureReason) string {
	const relink = "run `" + loginCommand + "`"
	switch reason {
	case events.ConnectFailureMainDeviceGone:
		return "the account was locked or moved to another phone; check WhatsApp on the phone, then " + relink
	case events.ConnectFailureUnknownLogout:
		return "WhatsApp logged this device out, and may have banned the account; check WhatsApp on the phone, then " + relink
	default:
		return "this device was unlinked; " + relink
	}
}

func banLength(length time.Duration) string {
	if length <= 0 {
		return "a while"
	}
	return length.String()
}

func (c *connection) savedVersion() store.WAVersionContainer {
	note, _ := c.mirror.Note(c.ctx, versionNote)
	if saved, err := store.ParseVersion(note); err == nil && store.GetWAVersion().LessThan(saved) {
		return saved
	}
	return store.GetWAVersion()
}

// refreshVersion answers "client outdated" by claiming the version that WhatsApp Web has today.
func (c *connection) refreshVersion() ending {
	ctx, cancel := context.WithTimeout(c.alive, c.options.Patience)
	defer cancel()
	latest, err := whatsmeow.GetLatestVersion(ctx, c.options.HTTPClient)
	if _, offline := errors.AsType[*url.Error](err); offline {
		return ending{reason: explain("look up WhatsApp's current version", err).Error()}
	}
	if err != nil || !c.version.LessThan(*latest) {
		return ending{final: chat.GaveUp, reason: "WhatsApp no longer accepts this client; update chatferry"}
	}
	c.version = *latest
	c.save(func(tx *mirror.Tx) { tx.SetNote(versionNote, latest.String()) })
	return ending{atOnce: true}
}

// introduction is what the client says of itself, set here because the library keeps it in global variables.
func (c *connection) introduction() *waWa6.ClientPayload {
	payload := c.session.device.GetClientPayload()
	payload.UserAgent.AppVersion = c.version.ProtoAppVersion()
	if pairing := payload.DevicePairingData; pairing != nil {
		props := proto.CloneOf(store.DeviceProps)
		props.Os, props.PlatformType = new("chatferry"), waCompanionReg.DeviceProps_DESKTOP.Enum()
		props.RequireFullSync = new(true) // about a year of history, not three months
		hash := c.version.Hash()
		pairing.BuildHash = hash[:]
		pairing.DeviceProps, _ = proto.Marshal(props) // it has no required field
	}
	return payload
}
