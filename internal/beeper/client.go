// Package beeper is the chat backend that talks to the local API of Beeper Desktop.
package beeper

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/upload"
)

// MaxUploadBytes is the largest file that Beeper takes.
const MaxUploadBytes = 500_000_000

// maxAnswerBytes bounds a JSON answer or event; the largest real ones list a big group's members.
const maxAnswerBytes = 32 << 20

// Options configure a Client. Only Token is required.
type Options struct {
	// URL is Beeper's address. The default is DefaultURL.
	URL string
	// Token is asked before every request, so it should be cheap.
	Token func(ctx context.Context) (string, error)
	// OnUnauthorized is called when Beeper rejects a token, and its error replaces the default one.
	// If it succeeds and Token then gives another token, the request is made again with that.
	OnUnauthorized func(ctx context.Context, rejectedToken string) error
	// Silence is how long a quick call may go unanswered, a transfer may stand still, and an event
	// socket may ignore a ping. The default is 30 seconds.
	Silence time.Duration
	// Patience is how long Beeper may work on a file before it answers an upload, a send or a
	// download. The default is 10 minutes.
	Patience time.Duration
}

// Client is a chat.Backend.
type Client struct {
	base    string
	silence time.Duration
	pool    *http.Transport
	// once opens a connection per request. net/http repeats only what failed on a reused
	// connection, and a fresh one that is refused proves that nothing was sent.
	quick, patient, once *http.Client

	accounts accountCache
	// localIDs maps a merged chat's full ID to its local one.
	localIDs sync.Map
}

var _ chat.Backend = (*Client)(nil)

// New returns a client without touching the network.
func New(options Options) (*Client, error) {
	base, err := ParseURL(options.URL)
	if err != nil {
		return nil, err
	}
	if options.Token == nil {
		return nil, chat.Errorf(chat.Internal, "the Beeper client was given no source of tokens")
	}
	silence := cmp.Or(options.Silence, 30*time.Second)
	patience := cmp.Or(options.Patience, 10*time.Minute)
	client := func(transport *http.Transport, answer time.Duration) *http.Client {
		watched := upload.Watchdog{Base: transport, Silence: silence, Answer: answer}
		return withoutRedirects(&bearer{base: base, next: watched, token: options.Token, onUnauthorized: options.OnUnauthorized})
	}
	pool, unpooled := newTransport(), newTransport()
	unpooled.DisableKeepAlives = true
	return &Client{
		base: base, silence: silence, pool: pool,
		quick: client(pool, silence), patient: client(pool, patience), once: client(unpooled, patience),
	}, nil
}

// Traits implements chat.Backend.
func (c *Client) Traits() chat.Traits { return chat.Traits{Name: chat.Beeper} }

// Close drops idle connections. Subscriptions and downloads are closed by whoever opened them.
func (c *Client) Close() error {
	c.pool.CloseIdleConnections()
	return nil
}

// MCP returns the address of Beeper's own MCP server, and a client that signs in to it.
// The client refuses every other address, and its errors carry a chat.Code.
func (c *Client) MCP() (endpoint string, client *http.Client) {
	return c.base + "/v0/mcp", c.patient
}

// answer is a decoded JSON answer that can tell whether it is what Beeper would have sent.
type answer interface{ plausible() bool }

func (c *Client) get(ctx context.Context, path string, query url.Values, into answer) error {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return c.call(ctx, c.quick, http.MethodGet, path, nil, into)
}

// call sends body as JSON. Both body and into may be nil.
func (c *Client) call(ctx context.Context, via *http.Client, method, path string, body any, into answer) error {
	var encoded []byte
	if body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return noEffect{err}
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(encoded))
	if err != nil {
		return noEffect{err}
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return c.exchange(via, request, into)
}

func (c *Client) exchange(via *http.Client, request *http.Request, into answer) error {
	response, err := c.do(via, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return linkError(request.Context(), c.base, err)
	}
	if into != nil && (json.Unmarshal(body, into) != nil || !into.plausible()) {
		return nonsense(c.base)
	}
	return nil
}

// do returns a successful response, or an error.
func (c *Client) do(via *http.Client, request *http.Request) (*http.Response, error) {
	response, err := via.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, c.statusError(response)
	}
	// A write that an old Beeper carried out must not be reported as refused.
	if version := response.Header.Get(versionHeader); request.Method == http.MethodGet && isTooOld(version) {
		response.Body.Close()
		return nil, tooOld(version)
	}
	return response, nil
}

// pathOf puts IDs in place of each "{}" of route. No ID can reach another route.
func pathOf(route string, ids ...string) (string, error) {
	for _, id := range ids {
		switch strings.ToLower(id) {
		case "", ".", "..", "search", "start":
			return "", noEffect{chat.Errorf(chat.NotFound, "nothing in Beeper has the ID %q", id)}
		}
		route = strings.Replace(route, "{}", url.PathEscape(id), 1)
	}
	return route, nil
}
