package whatsapp

import (
	"errors"
	"io/fs"
	"net/url"

	"go.mau.fi/whatsmeow"

	"github.com/chatferry/chatferry/internal/chat"
)

const (
	loginCommand = "chatferry login --backend whatsapp"
	notLinked    = "WhatsApp is not linked; run `" + loginCommand + "`"
	restartHint  = "run `chatferry service restart`"
)

var errClosed = chat.Errorf(chat.Unavailable, "the WhatsApp connection was shut down; try again")

// explain classifies a failure of whatsmeow. The action completes "could not".
func explain(action string, err error) error {
	if coded, ok := errors.AsType[*chat.Error](err); ok {
		return coded
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // the URL holds a token
	}
	_, onDisk := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return nil
	case onDisk:
		return chat.Errorf(chat.Internal, "could not %s: %w", action, err)
	case errors.Is(err, whatsmeow.ErrIQRateOverLimit):
		return chat.Errorf(chat.RateLimited, "could not %s: WhatsApp says there were too many requests; wait a few minutes", action)
	case errors.Is(err, whatsmeow.ErrNotInGroup), errors.Is(err, whatsmeow.ErrIQForbidden):
		return chat.Errorf(chat.Forbidden, "could not %s: %w", action, err)
	case errors.Is(err, whatsmeow.ErrGroupNotFound), errors.Is(err, whatsmeow.ErrIQNotFound):
		return chat.Errorf(chat.NotFound, "could not %s: %w", action, err)
	case errors.Is(err, whatsmeow.ErrNotLoggedIn):
		return chat.Errorf(chat.LoggedOut, "could not %s: %s", action, notLinked)
	}
	return chat.Errorf(chat.Unavailable, "could not %s: %w", action, err)
}
