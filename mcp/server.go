// Package mcp is chatferry's Model Context Protocol server: its tools, one file a family, and its transports.
//
// Tools are thin. Rights are checked by the guard that they reach chats through, and slow work runs as jobs.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/triage"
	"github.com/chatferry/chatferry/internal/update"
	"github.com/chatferry/chatferry/internal/version"
)

// defaultBudget leaves a call time to answer within 45 s, before any client gives up on it.
const defaultBudget = 42 * time.Second

// Options gives a Server what its tools work with. The caller closes all of it, after the Server.
type Options struct {
	Env      config.Env
	Config   *config.File
	Chats    *policy.Guard
	Files    *policy.Files
	Pipeline *pipeline.Pipeline
	Outbox   *outbox.Outbox
	Triage   *triage.Service

	// Toolsets are served besides those that are always on. When nil, the backend decides.
	Toolsets []Toolset
	// ReadOnly leaves out the tools that change a chat.
	ReadOnly bool
	// Channel pushes watched chats' messages into Claude Code.
	Channel bool
	// Proxy, when set, is another MCP server whose tools are offered beside ours.
	Proxy *Upstream
	// Warning, when set, is asked for a line to add to each result.
	Warning func() string
	// Budget is how long a call may work before it answers. Zero is the default.
	Budget time.Duration
}

// Server serves the tools.
type Server struct {
	Options
	sdk *sdk.Server
	// life ends when the server stops, and with it every call and background task.
	life context.Context
	stop context.CancelCauseFunc

	tools   []tool
	notices notices
	live    live
	keys    mediaKeys
	// closers run, last first, when the server is closed.
	closers []func()
}

var errStopping = errors.New("the server is stopping")

// New returns a server. It does no disk or network work, so that the handshake is instant.
func New(options Options) *Server {
	options.Budget = cmp.Or(options.Budget, defaultBudget)
	s := &Server{Options: options}
	s.life, s.stop = context.WithCancelCause(context.Background())
	s.notices.updates = update.New(update.Options{Home: options.Env.Home, Version: version.String(), URL: version.ReleaseURL()})
	s.closers = append(s.closers, s.notices.updates.Close)

	settings := &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: options.Proxy != nil}}}
	if options.Channel {
		s.prepareChannel(settings)
	}
	s.sdk = sdk.NewServer(&sdk.Implementation{Name: "chatferry", Version: version.String()}, settings)
	s.sdk.AddReceivingMiddleware(s.supervise, s.instruct)
	for _, family := range s.families() {
		for _, t := range family.tools() {
			s.add(family.toolset, t)
		}
	}
	if options.Proxy != nil {
		s.attachProxy()
	}
	return s
}

func (s *Server) add(toolset Toolset, t tool) {
	if s.ReadOnly && t.effect >= changesChat {
		return
	}
	t.toolset = toolset
	s.tools = append(s.tools, t)
	s.sdk.AddTool(t.definition(), s.handler(t))
}

// Serve talks to one client over a pair of streams, until the client leaves or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	defer context.AfterFunc(ctx, func() { s.stop(errStopping) })()
	var transport sdk.Transport = &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}}
	if s.Channel {
		transport = s.channelTransport(transport)
	}
	if err := s.sdk.Run(ctx, transport); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// Close ends every call and background task.
func (s *Server) Close() {
	s.stop(errStopping)
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}
