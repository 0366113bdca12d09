package beeper

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// DefaultURL is where Beeper Desktop listens unless its port was changed.
const DefaultURL = "http://localhost:23373"

// ParseURL returns Beeper's address in one form, with no closing slash. Empty means DefaultURL.
func ParseURL(address string) (string, error) {
	address = cmp.Or(strings.TrimSpace(address), DefaultURL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		// The address is not quoted, as it may hold a password.
		return "", chat.Errorf(chat.Validation, "BEEPER_URL is not a plain web address; it should look like %s", DefaultURL)
	}
	// Beeper's settings show the address of its MCP server, so people paste that.
	path := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(parsed.EscapedPath(), "/"), "/v0/mcp"), "/v1")
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host) + path, nil
}

// AnonymousClient returns a client for the calls that need no token. Like a Client, it reaches only
// base, which comes from ParseURL, and its errors carry a chat.Code.
func AnonymousClient(base string) *http.Client {
	transport := newTransport()
	transport.DisableKeepAlives = true
	client := withoutRedirects(anonymous{base, transport})
	client.Timeout = 15 * time.Second
	return client
}

// newTransport has no Proxy on purpose: the token goes to the configured address and nowhere else.
func newTransport() *http.Transport {
	return &http.Transport{
		DialContext:         dial,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
}

func withoutRedirects(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// dial tries both loopback addresses for localhost: Beeper listens on either, whatever the hosts file says.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 10 * time.Second}
	port, isLocalhost := strings.CutPrefix(address, "localhost:")
	if !isLocalhost {
		return dialer.DialContext(ctx, network, address)
	}
	if conn, err := dialer.DialContext(ctx, network, "127.0.0.1:"+port); err == nil {
		return conn, nil
	}
	return dialer.DialContext(ctx, network, "[::1]:"+port)
}

// anonymous keeps requests on Beeper's address, and explains a failed connection.
type anonymous struct {
	base string
	next http.RoundTripper
}

func (a anonymous) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(request.URL.String(), a.base+"/") {
		closeBody(request)
		return nil, noEffect{chat.Errorf(chat.Forbidden, "refused a request to another address than Beeper's, %s", a.base)}
	}
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := a.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err == nil {
		return response, nil
	}
	if err = linkError(request.Context(), a.base, err); !connected.Load() {
		return nil, noEffect{err}
	}
	return nil, err
}

// bearer signs requests, and turns a rejected token into an error or a second attempt.
type bearer struct {
	base           string
	next           http.RoundTripper
	token          func(context.Context) (string, error)
	onUnauthorized func(context.Context, string) error
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := b.token(request.Context())
	if err != nil {
		closeBody(request)
		return nil, noEffect{err}
	}
	response, rejected, err := b.attempt(request, request.Body, token)
	if !rejected {
		return response, err
	}
	if token, err = b.renew(request.Context(), token); err != nil {
		return nil, noEffect{err}
	}
	body, err := rewind(request)
	if err != nil {
		return nil, noEffect{err}
	}
	if response, rejected, err = b.attempt(request, body, token); rejected {
		return nil, noEffect{ErrTokenRejected}
	}
	return response, err
}

func (b *bearer) attempt(request *http.Request, body io.ReadCloser, token string) (_ *http.Response, rejected bool, _ error) {
	request = request.Clone(request.Context())
	request.Body = body
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := anonymous{b.base, b.next}.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		response.Body.Close()
		return nil, true, nil
	}
	return response, false, err
}

func (b *bearer) renew(ctx context.Context, rejected string) (string, error) {
	if b.onUnauthorized == nil {
		return "", ErrTokenRejected
	}
	if err := b.onUnauthorized(ctx, rejected); err != nil {
		return "", err
	}
	token, err := b.token(ctx)
	if err == nil && token == rejected {
		return "", ErrTokenRejected
	}
	return token, err
}

func rewind(request *http.Request) (io.ReadCloser, error) {
	switch {
	case request.Body == nil || request.Body == http.NoBody:
		return request.Body, nil
	case request.GetBody == nil:
		return nil, chat.Errorf(chat.Unavailable, "the Beeper sign-in was renewed during the upload; try again")
	}
	return request.GetBody()
}

func closeBody(request *http.Request) {
	if request.Body != nil {
		request.Body.Close()
	}
}
