package daemon

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

const (
	// greetingLimit is how long a daemon may take to show that it is there.
	greetingLimit = 5 * time.Second
	bufferSize    = 64 << 10
)

// errUnheard means that a call is safe to make again: the daemon surely did not get it, or it is repeatable.
var errUnheard = chat.Errorf(chat.Unavailable, "the WhatsApp daemon does not answer; run `chatferry service restart`")

// peer is one run of the daemon, as a client sees it.
type peer struct {
	record
	transport *http.Transport
}

func newPeer(r record) (*peer, error) {
	keys, err := r.mutualTLS()
	return &peer{r, &http.Transport{
		TLSClientConfig: keys, TLSHandshakeTimeout: greetingLimit, ExpectContinueTimeout: time.Minute,
		MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute, DisableCompression: true, WriteBufferSize: bufferSize,
	}}, err
}

func (p *peer) close() { p.transport.CloseIdleConnections() }

// ask makes a call that has no arguments and no result.
func (p *peer) ask(ctx context.Context, m method[none, none, none]) error {
	ctx, cancel := context.WithTimeout(ctx, greetingLimit)
	defer cancel()
	a, err := m.post(ctx, p, none{}, nil)
	if err == nil {
		_, err = a.finish(nil)
	}
	return err
}

// post starts a call. Its body is held back until the daemon asks for it, so a call that meets a
// dead connection is known to be unheard, and net/http has no means to repeat one that was heard.
// A repeatable call goes at once, which saves it a round trip.
func (m method[In, Step, Out]) post(ctx context.Context, to *peer, in In, content io.Reader) (*answer[Step, Out], error) {
	arguments, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	arguments = append(arguments, '\n')
	body := &heldBody{from: bytes.NewReader(arguments)}
	if content != nil {
		body.from = io.MultiReader(body.from, content)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+to.Address+"/"+string(m), body)
	if err != nil {
		return nil, err
	}
	if m.repeatable() {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(arguments)), int64(len(arguments))
	} else {
		request.Header.Set("Expect", "100-continue")
	}
	response, err := to.transport.RoundTrip(request)
	switch {
	case err != nil && (m.repeatable() || body.withdraw()):
		return nil, errUnheard
	case err != nil:
		return nil, body.explain(ctx, err)
	case response.StatusCode != http.StatusOK:
		_ = response.Body.Close()
		return nil, chat.Errorf(chat.Unsupported, "the WhatsApp daemon (%s) cannot do this; run `chatferry service restart`", to.Info)
	}
	return &answer[Step, Out]{ctx: ctx, request: body, body: response.Body, lines: bufio.NewReader(response.Body)}, nil
}

// heldBody is a request's body that knows whether any of it has left.
type heldBody struct {
	from  io.Reader
	state atomic.Int32
	// failure is the content's own error, which says more than the broken connection that follows it.
	failure atomic.Pointer[error]
}

const (
	held int32 = iota
	leaving
	withdrawn
)

func (b *heldBody) Read(p []byte) (int, error) {
	if b.state.CompareAndSwap(held, leaving); b.state.Load() == withdrawn {
		return 0, io.ErrClosedPipe
	}
	n, err := b.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.failure.Store(&err)
	}
	return n, err
}

// withdraw stops the body, and reports whether none of it had left.
func (b *heldBody) withdraw() bool { return b.state.Swap(withdrawn) == held }

// explain words the failure of a call that the daemon may have heard.
func (b *heldBody) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return stoppedWaiting(ctx)
	}
	if own := b.failure.Load(); own != nil {
		return fmt.Errorf("could not read the file: %w", *own)
	}
	return chat.Errorf(chat.Unavailable, "the WhatsApp daemon stopped before it had answered (%v); see `chatferry service logs`", err)
}

func stoppedWaiting(ctx context.Context) error {
	return chat.Errorf(chat.Unavailable, "stopped waiting for WhatsApp: %w", ctx.Err())
}

// answer is the daemon's side of a call, as it arrives.
type answer[Step, Out any] struct {
	ctx     context.Context
	request *heldBody
	body    io.Closer
	lines   *bufio.Reader
}

func (a *answer[Step, Out]) next() (frame[Step, Out], error) {
	f, err := readLine[frame[Step, Out]](a.lines)
	if err != nil {
		return frame[Step, Out]{}, a.request.explain(a.ctx, err)
	}
	return f, f.Failure.err()
}

// finish reports each step, and returns the result.
func (a *answer[Step, Out]) finish(report func(Step)) (Out, error) {
	defer a.Close()
	for {
		f, err := a.next()
		switch {
		case err != nil:
			return f.Result, err
		case f.Step == nil:
			_, _ = a.lines.ReadByte() // reaching the end lets the connection serve another call
			return f.Result, nil
		case report != nil:
			report(*f.Step)
		}
	}
}

// Read yields the content that follows the result.
func (a *answer[Step, Out]) Read(p []byte) (int, error) {
	n, err := a.lines.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.request.explain(a.ctx, err)
	}
	return n, err
}

func (a *answer[Step, Out]) Close() error {
	a.request.withdraw()
	return a.body.Close()
}
