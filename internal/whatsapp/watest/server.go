// Package watest stands in for WhatsApp on loopback: its server, its media hosts, the user's phone
// and other people's phones. The real whatsmeow client talks to it, with real Noise and Signal encryption.
//
//	server, backend := watest.Linked(t)
//	alice := server.AddContact("Alice", "14155550101")
//	server.Deliver(watest.Incoming{From: alice, Text: "hello"})
//
// A child process opens the folder that [Server.Link] prepared with [Options] and [Server.Addr].
//
// It follows what whatsmeow expects, and cannot show how WhatsApp itself behaves.
package watest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"go.mau.fi/whatsmeow/appstate"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/store"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp"
)

type (
	node  = waBinary.Node
	attrs = waBinary.Attrs
)

// patience is how long a test waits for something that should take milliseconds.
const patience = time.Minute

const selfPhone = "14155550100"

// Server is WhatsApp for one account. Its methods are safe for concurrent use.
type Server struct {
	// Self is the account's owner.
	Self *Person

	t    testing.TB
	http *httptest.Server

	mu sync.Mutex
	// socket is the client's connection, and active says that it has logged in.
	socket   *socket
	active   bool
	device   *device
	pairing  *pairing
	logins   []Login
	refusal  *Refusal
	latest   store.WAVersionContainer
	oldest   store.WAVersionContainer
	people   []*Person
	groups   []*Group
	queue    []node
	stanzas  []node
	sent     []Sent
	faults   []Fault
	media    map[string]*blob
	uploads  int
	settings *settings
	serial   int
}

// New starts a server that stops with the test.
func New(tb testing.TB) *Server {
	tb.Helper()
	return NewAccount(tb, selfPhone)
}

// NewAccount is like New for the account with this phone number, in digits.
func NewAccount(tb testing.TB, phone string) *Server {
	tb.Helper()
	s := &Server{t: tb, media: map[string]*blob{}, latest: store.GetWAVersion()}
	s.Self = s.AddPerson("Me", phone)
	s.settings = newSettings(s.Self.keys)
	s.Change(appstate.BuildSettingPushName(s.Self.Name))
	routes := http.NewServeMux()
	routes.HandleFunc("GET /ws/chat", s.serveSocket)
	routes.HandleFunc("GET /{$}", s.serveVersion)
	routes.HandleFunc("POST /mms/{type}/{token}", s.serveUpload)
	routes.HandleFunc("DELETE /mms/{type}/{token}", s.serveDelete)
	routes.HandleFunc("GET /v/{id}", s.serveDownload)
	s.http = httptest.NewServer(routes)
	tb.Cleanup(func() {
		s.Drop()
		s.http.CloseClientConnections()
		s.http.Close()
	})
	return s
}

// Linked returns a new server and a backend that is linked and connected to it.
func Linked(tb testing.TB) (*Server, *whatsapp.Backend) {
	tb.Helper()
	s := New(tb)
	backend := s.Open(Options(tb.TempDir(), s.Addr()))
	s.Link(backend)
	return s, backend
}

// Addr is where the server listens.
func (s *Server) Addr() string { return s.http.Listener.Addr().String() }

// Options configure a backend in dir that can reach the server at addr and nothing else.
// They have a fixed session key, and short pauses between attempts to connect.
func Options(dir, addr string) whatsapp.Options {
	return whatsapp.Options{
		Dir: dir, SessionKey: []byte("a session key for tests, no more"), HTTPClient: Client(addr), FirstRetry: 10 * time.Millisecond,
	}
}

// Client sends every request to addr without looking any name up.
// It also makes whatsmeow, in this whole process, trust this package's servers in place of WhatsApp's.
func Client(addr string) *http.Client {
	trustRoot()
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}}
}

// Open opens a backend that closes with the test. Closing it earlier does no harm.
func (s *Server) Open(options whatsapp.Options) *whatsapp.Backend {
	s.t.Helper()
	backend, err := whatsapp.Open(context.Background(), options)
	s.must(err)
	s.t.Cleanup(func() { _ = backend.Close() })
	return backend
}

// Link pairs a backend by QR code, and waits until the phone has shared its settings.
func (s *Server) Link(backend *whatsapp.Backend) {
	s.t.Helper()
	s.must(backend.Link(context.Background(), whatsapp.LinkOptions{}, s.Approve))
	s.WaitReady()
}

// WaitReady waits until a newly linked client has synced the account's settings.
func (s *Server) WaitReady() {
	s.t.Helper()
	s.until("the client has the account's settings", func() bool { return s.device != nil && s.device.named })
}

// Until polls for something that happens in the background, and fails the test if it never does.
func Until(tb testing.TB, what string, happened func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// UntilState waits for a backend's connection to reach a state.
func UntilState(tb testing.TB, backend chat.Backend, want chat.Connection) (status chat.Status) {
	tb.Helper()
	Until(tb, "the connection is "+string(want), func() bool {
		status, _ = backend.Status(context.Background())
		return status.Connection == want
	})
	return status
}

func (s *Server) until(what string, happened func() bool) {
	s.t.Helper()
	Until(s.t, what, func() bool { return locked(s, happened) })
}

func (s *Server) do(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func locked[T any](s *Server, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// ok is must for the server's own goroutines, which may not end the test.
func (s *Server) ok(err error) bool {
	if err != nil {
		s.t.Errorf("watest: %v", err)
	}
	return err == nil
}

func (s *Server) nextID() string {
	s.serial++
	return fmt.Sprintf("3A%018X", s.serial)
}

func (s *Server) serveVersion(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintf(w, `<script>{"client_revision":%d,}</script>`, locked(s, func() uint32 { return s.latest[2] }))
}

// sure unwraps a result that cannot fail on the fixed input it is given.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
