package upload

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// ErrStalled means that a [Watchdog] ended a transfer.
var ErrStalled = errors.New("the transfer stalled")

// Watchdog is an [http.RoundTripper] that times out on silence rather than on total time.
type Watchdog struct {
	// Base makes the requests. The default is [http.DefaultTransport].
	Base http.RoundTripper
	// Silence is how long a body may stand still, in either direction. Time that the caller spends
	// between reads of a response does not count. The default is one minute.
	Silence time.Duration
	// Answer is how long the server may work between the request's end and the response's start.
	// The default is Silence.
	Answer time.Duration
}

// RoundTrip implements [http.RoundTripper]. It, or a read of the response, fails with [ErrStalled].
func (w Watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	silence := cmp.Or(w.Silence, time.Minute)
	answer := cmp.Or(w.Answer, silence)
	ctx, cancel := context.WithCancelCause(request.Context())
	stall := func() { cancel(ErrStalled) }

	request = request.WithContext(ctx)
	sending := &sendingBody{ReadCloser: request.Body, silence: silence, answer: answer}
	if request.Body == nil || request.Body == http.NoBody {
		sending.timer = time.AfterFunc(answer, stall)
	} else {
		sending.timer = time.AfterFunc(silence, stall)
		request.Body = sending
	}
	base := w.Base
	if base == nil {
		base = http.DefaultTransport
	}
	response, err := base.RoundTrip(request)
	sending.stopWatching()
	if err != nil {
		defer cancel(nil)
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		cancel(nil) // the connection is now the caller's, and may rightly be silent
		return response, nil
	}
	timer := time.AfterFunc(silence, stall)
	timer.Stop()
	response.Body = &receivingBody{body: response.Body, timer: timer, silence: silence, release: cancel}
	return response, nil
}

// sendingBody takes each read as proof that the bytes before it have gone.
type sendingBody struct {
	io.ReadCloser
	silence, answer time.Duration

	// A server can answer while the body is still being read.
	mu       sync.Mutex
	timer    *time.Timer
	answered bool
}

func (b *sendingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.answered:
	case err == io.EOF:
		b.timer.Reset(b.answer)
	default:
		b.timer.Reset(b.silence)
	}
	return n, err
}

func (b *sendingBody) stopWatching() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answered = true
	b.timer.Stop()
}

type receivingBody struct {
	body    io.ReadCloser
	timer   *time.Timer
	silence time.Duration
	release context.CancelCauseFunc
}

func (b *receivingBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	defer b.timer.Stop()
	return b.body.Read(p)
}

func (b *receivingBody) Close() error {
	defer b.release(nil)
	return b.body.Close()
}
