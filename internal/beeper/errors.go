package beeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/upload"
)

// ErrTokenRejected means that Beeper answered 401.
var ErrTokenRejected = chat.Errorf(chat.AuthRequired,
	"Beeper rejected the access token, which has expired or was revoked; run `chatferry login`, or set a new BEEPER_ACCESS_TOKEN")

// ErrReadOnlyToken means that the token lacks the scope to write.
var ErrReadOnlyToken = chat.Errorf(chat.Forbidden, "the Beeper token may only read; run `chatferry login`, and allow it to send")

// noEffect marks the failure of a request that surely changed nothing.
type noEffect struct{ error }

func (e noEffect) Unwrap() error { return e.error }

// withoutURL drops the address that net/http quotes in its errors, since it can hold a media key.
func withoutURL(err error) error {
	if quoted, ok := errors.AsType[*url.Error](err); ok {
		return quoted.Err
	}
	return err
}

// linkError explains a failure below HTTP.
func linkError(ctx context.Context, base string, err error) error {
	if ctx.Err() != nil {
		return chat.Errorf(chat.Unavailable, "stopped waiting for Beeper: %w", ctx.Err())
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("the file could not be read: %w", unreadable)
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "dial" {
		return chat.Errorf(chat.Unavailable, "nothing answers at %s: Beeper Desktop is not running, or its API is switched off "+
			"(Settings, then Developers or Integrations); for another address set BEEPER_URL (%w)", base, operation.Err)
	}
	switch {
	case errors.Is(err, upload.ErrSizeChanged):
		return chat.Errorf(chat.Validation, "%w; try again once it is fully written", upload.ErrSizeChanged)
	case errors.Is(err, upload.ErrStalled):
		return chat.Errorf(chat.Unavailable, "Beeper stopped answering (%w); check that it is running and online", upload.ErrStalled)
	}
	return chat.Errorf(chat.Unavailable, "the connection to Beeper failed or was cut short: %w", err)
}

func nonsense(base string) error {
	return chat.Errorf(chat.Unavailable, "the answer from %s is not one that Beeper gives; check BEEPER_URL, or restart Beeper", base)
}

const (
	versionHeader = "X-Beeper-Desktop-Version"
	// oldestVersion is the first that can confirm a send and state a chat's limits.
	oldestVersion = "4.2.808"
)

func isTooOld(version string) bool {
	numbers := versionNumbers(version)
	return numbers != nil && slices.Compare(numbers, versionNumbers(oldestVersion)) < 0
}

func versionNumbers(version string) []int {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return nil
	}
	return []int{major, minor, patch}
}

func tooOld(version string) error {
	return chat.Errorf(chat.Unsupported, "Beeper Desktop %s is too old; update it to %s or later", plain.Line(version, 40), oldestVersion)
}

// failure is the body of an error answer.
type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Error is the message of the Matrix routes.
	Error   string `json:"error"`
	Details struct {
		Issues []struct {
			Message string `json:"message"`
		} `json:"issues"`
	} `json:"details"`
}

func (c *Client) statusError(response *http.Response) error {
	var body failure
	// What cannot be decoded stays empty, and the status speaks alone.
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body)
	err := c.explain(response, body)
	if response.StatusCode/100 == 4 {
		return noEffect{err}
	}
	return err
}

func (c *Client) explain(response *http.Response, body failure) error {
	said := cmp.Or(body.Message, body.Error, http.StatusText(response.StatusCode))
	for _, issue := range body.Details.Issues {
		said += "; " + issue.Message
	}
	said = quote(strings.ReplaceAll(said, tokenOf(response.Request), "…"))

	switch body.Code {
	case "UPLOAD_NOT_FOUND", "UPLOAD_EXPIRED":
		return chat.Errorf(chat.Unavailable, "%w, so nothing was sent; send the file again", chat.ErrUploadExpired)
	case "not_found":
		if version := response.Header.Get(versionHeader); isTooOld(version) {
			return tooOld(version)
		}
		return chat.Errorf(chat.Unsupported, "this Beeper Desktop is too old for that; update it")
	case "forbidden":
		return ErrReadOnlyToken
	case "DELETE_NOT_ALLOWED", "UNSUPPORTED_IDENTIFIER", "MESSAGE_REQUIRED", "INVITE_REQUIRED":
		return chat.Errorf(chat.Unsupported, "the network does not allow that: %s", said)
	}
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return &chat.Error{Code: chat.RateLimited, RetryAfter: time.Duration(seconds) * time.Second,
			Err: errors.New("too many requests for Beeper; wait, then try again")}
	case status == http.StatusRequestEntityTooLarge:
		return chat.Errorf(chat.TooLarge, "Beeper refused it as too large: %s", said)
	case status >= 500:
		return chat.Errorf(chat.Unavailable, "Beeper failed with status %d: %s", status, said)
	case status < 400 || body.Code+body.Message+body.Error == "":
		return nonsense(c.base)
	case status == http.StatusNotFound, status == http.StatusGone:
		return chat.Errorf(chat.NotFound, "Beeper could not find it: %s", said)
	case status == http.StatusForbidden:
		return chat.Errorf(chat.Forbidden, "Beeper refused: %s", said)
	}
	return chat.Errorf(chat.Validation, "Beeper refused the request: %s", said)
}

func tokenOf(request *http.Request) string {
	return cmp.Or(strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), "\x00")
}

// mediaKey matches from a media URL's query, escaped or not, to the end of the text.
var mediaKey = regexp.MustCompile(`(?is)(mxc\S*?)(?:\?|%3F).*|encryptedFileInfo.*`)

// quote makes Beeper's own words fit to show.
func quote(said string) string {
	return plain.Line(mediaKey.ReplaceAllString(said, "${1}…"), 300)
}
