package chat

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// Code classifies a failure for users and scripts.
type Code string

// The failure codes.
const (
	Validation   Code = "VALIDATION"
	NotFound     Code = "NOT_FOUND"
	Forbidden    Code = "FORBIDDEN"
	TooLarge     Code = "TOO_LARGE"
	BadMedia     Code = "BAD_MEDIA"
	Unsupported  Code = "UNSUPPORTED"
	RateLimited  Code = "RATE_LIMITED"
	AuthRequired Code = "AUTH_REQUIRED"
	LoggedOut    Code = "LOGGED_OUT"
	Unavailable  Code = "UNAVAILABLE" // trying again later may work
	Internal     Code = "INTERNAL"
)

// Error is a failure with a code. Its text says what happened and what to do.
type Error struct {
	Code Code
	Err  error
	// RetryAfter is how long a RateLimited caller should wait, when known.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// MarshalText gives the form that users see, and that jobs store.
func (e *Error) MarshalText() ([]byte, error) { return []byte(Describe(e)), nil }

// UnmarshalText reads that form back.
func (e *Error) UnmarshalText(text []byte) error {
	code, cause, _ := strings.Cut(string(text), ": ")
	*e = Error{Code: Code(code), Err: errors.New(cause)}
	return nil
}

// Errorf is fmt.Errorf with a code.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

// ErrUploadExpired means that nothing was sent, and that the file must be uploaded again.
var ErrUploadExpired = errors.New("the upload has expired")

// CodeOf classifies any error, those of the media libraries included.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	switch {
	case errors.Is(err, transcode.ErrTooLarge):
		return TooLarge
	case errors.Is(err, transcode.ErrUnsupported), errors.Is(err, probe.ErrNoFFmpeg):
		return Unsupported
	case errors.Is(err, probe.ErrBadMedia):
		return BadMedia
	case errors.Is(err, probe.ErrNotAFile), errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrInvalid):
		return Validation
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return NotFound
	case errors.Is(err, fs.ErrPermission):
		return Forbidden
	}
	return Internal
}

// Describe gives an error as users see it: "CODE: what happened".
func Describe(err error) string {
	return string(CodeOf(err)) + ": " + err.Error()
}
