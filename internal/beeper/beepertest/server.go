// Package beepertest is a strict stand-in for Beeper Desktop's local API, on a loopback port.
//
// It keeps state, refuses what Beeper refuses, and has Beeper's known oddities: some always, and
// the rest behind [Quirks]. It shares no code with the client, so neither can hide the other's mistake.
//
// Methods that set a scene panic on an ID that does not exist, which is a mistake in the test.
package beepertest

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"
)

// Options configure a Server. The zero value gives the default world, with no quirks.
type Options struct {
	// Address is where to listen, such as "[::1]:0". The default is a free port of 127.0.0.1.
	Address string
	// Dir holds uploads and outlives the server. The default is a temporary folder that Close removes.
	Dir string
	// Empty leaves out the default accounts and chats.
	Empty  bool
	Quirks Quirks
}

// Server is a running stand-in. Its methods are safe for concurrent use.
type Server struct {
	URL string
	// Token may read and write, and ReadToken only read. Neither expires.
	Token, ReadToken string

	http    *http.Server
	dir     string
	ownsDir bool
	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	quirks   Quirks
	skew     time.Duration
	serial   int
	requests map[Route]int
	faults   []*Fault
	// stumbled holds the page requests that a paging quirk has already struck.
	stumbled map[string]bool

	accounts  []*Account
	chats     []*chatState
	chatsByID map[string]*chatState
	timeline  timeline
	rowsByID  map[string]*row
	media     map[string]*Attachment
	uploads   []*Upload
	usable    map[string]*Upload
	sockets   map[*socket]bool
	oauth     oauthState
	toolCalls []ToolCall
}

// New starts a server that is closed when the test ends. It takes at most one Options.
func New(tb testing.TB, options ...Options) *Server {
	tb.Helper()
	server, err := Start(append(options, Options{})[0])
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = server.Close() })
	return server
}

// Start starts a server that the caller must close.
func Start(options Options) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", cmp.Or(options.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL: "http://" + listener.Addr().String(), dir: options.Dir, ownsDir: options.Dir == "", quirks: options.Quirks,
		requests: map[Route]int{}, stumbled: map[string]bool{},
		chatsByID: map[string]*chatState{}, rowsByID: map[string]*row{},
		media: map[string]*Attachment{}, usable: map[string]*Upload{}, sockets: map[*socket]bool{},
		oauth: oauthState{clients: map[string][]string{}, codes: map[string]grant{}, tokens: map[string]*token{}},
	}
	if s.ownsDir {
		s.dir, err = os.MkdirTemp("", "beepertest-")
	} else {
		err = os.MkdirAll(s.dir, 0o700)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	s.Token, s.ReadToken = s.issue(scopeWrite, 0), s.issue(scopeRead, 0)
	if !options.Empty {
		s.addDefaultWorld()
	}
	s.closing, s.close = context.WithCancel(context.Background())
	s.http = &http.Server{Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return s.closing }}
	s.running.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

// Close cuts every connection, as if Beeper had quit. It may be called again.
func (s *Server) Close() error {
	s.locked(s.close)
	err := s.http.Close()
	s.running.Wait()
	if s.ownsDir {
		return cmp.Or(err, os.RemoveAll(s.dir))
	}
	return err
}

// Advance moves the server's clock forward, which ages tokens and codes.
func (s *Server) Advance(by time.Duration) { s.locked(func() { s.skew += by }) }

func (s *Server) now() time.Time { return time.Now().Add(s.skew).Truncate(time.Millisecond) }

// next returns a number that nothing else has. They pass 99 early, so IDs differ in length.
func (s *Server) next() int {
	s.serial++
	return 70 + s.serial
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}
