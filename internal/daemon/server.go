package daemon

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

const (
	// drainLimit is how long the calls under way may go on once the daemon is stopping.
	drainLimit = 10 * time.Second
	leaseCheck = 5 * time.Second
)

var errStopping = chat.Errorf(chat.Unavailable, "the WhatsApp daemon is stopping; try again")

type server struct {
	backend Backend
	mux     *http.ServeMux
	// life ends when the daemon begins to stop.
	life context.Context
	stop context.CancelFunc
}

// Serve offers a backend to clients until ctx ends, one of them stops it or the state folder is removed.
func (l *Lease) Serve(ctx context.Context, backend Backend, info Info) error {
	r := record{Info: info, Protocol: protocol, Key: randomBytes(ed25519.SeedSize)}
	keys, err := r.mutualTLS()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	r.Address = listener.Addr().String()
	if err := l.folder.publish(r); err != nil {
		return err
	}

	s := &server{backend: backend, mux: http.NewServeMux()}
	s.life, s.stop = context.WithCancel(ctx)
	defer s.stop()
	s.route()
	go func() {
		for chat.Sleep(s.life, leaseCheck) == nil {
			if l.lost() {
				s.stop()
			}
		}
	}()
	return ServeHTTP(s.life, tls.NewListener(listener, keys), s.mux)
}

// ServeHTTP serves a listener until ctx ends, and then gives the requests under way a while to finish.
func ServeHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 2 * greetingLimit, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	defer web.Close()
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	_ = web.Shutdown(drain) // what is left is cut off
	<-ended
	return nil
}

// exchange is one call, as the daemon sees it.
type exchange[Step, Out any] struct {
	// content follows the arguments.
	content io.Reader
	// reply, when a handler sets it, is content to follow the result.
	reply io.ReadCloser

	mu sync.Mutex
	// to is nil once the result is written.
	to http.ResponseWriter
}

// step may be called from any goroutine, also too late.
func (e *exchange[Step, Out]) step(step Step) { e.write(frame[Step, Out]{Step: &step}, true) }

// write ignores a failure, which also ends the call's context. A frame that nothing follows leaves with the answer's end.
func (e *exchange[Step, Out]) write(f frame[Step, Out], moreFollows bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.to == nil {
		return
	}
	_ = json.NewEncoder(e.to).Encode(f)
	if moreFollows {
		_ = http.NewResponseController(e.to).Flush()
	}
	if f.Step == nil {
		e.to = nil
	}
}

func (m method[In, Step, Out]) serveStream(s *server, handle func(context.Context, In, *exchange[Step, Out]) (Out, error)) {
	s.mux.HandleFunc("POST /"+string(m), func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // an upload reports while it reads
		body := bufio.NewReader(r.Body)
		in, err := readLine[In](body)
		if err != nil {
			http.Error(w, "the arguments cannot be read", http.StatusBadRequest)
			return
		}
		content, _ := body.Peek(1) // only past the body's end does net/http notice that the client has gone
		e := &exchange[Step, Out]{content: body, to: w}
		out, err := handle(r.Context(), in, e)
		e.write(frame[Step, Out]{Result: out, Failure: failureOf(err)}, len(content) > 0 || e.reply != nil)
		// Closing on a client that is still writing could lose it the answer.
		_, _ = io.Copy(io.Discard, body)
		if e.reply != nil {
			defer e.reply.Close()
			if _, err := io.Copy(w, e.reply); err != nil {
				panic(http.ErrAbortHandler) // a clean end would pass for the whole file
			}
		}
	})
}

func (m method[In, Step, Out]) serve(s *server, handle func(context.Context, In) (Out, error)) {
	m.serveStream(s, func(ctx context.Context, in In, _ *exchange[Step, Out]) (Out, error) { return handle(ctx, in) })
}

// untilStopping runs a call that has no end of its own, and so must not hold up the daemon's.
func (s *server) untilStopping(ctx context.Context, call func(context.Context) error) (none, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := call(ctx)
	if err != nil && ctx.Err() != nil && !failureOf(err).Reopening {
		err = errStopping
	}
	return none{}, err
}
