package mcp

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

// Upstream is another MCP server, reached over Streamable HTTP.
type Upstream struct {
	Endpoint string
	// Client carries tool calls. Quiet lists the tools in the background, so it must never ask the user for anything.
	Client, Quiet *http.Client
}

const (
	// firstLookPatience is how long a client's first request waits for Beeper's tools, since some clients list only once.
	firstLookPatience = 2 * time.Second
	lookTimeout       = 10 * time.Second
	longestLookPause  = 5 * time.Second
)

// proxy offers Beeper's own tools beside ours.
type proxy struct {
	*Server
	calls *link
	// chatSearch takes the place of Beeper's search_chats while some chats are closed.
	chatSearch tool
	// looked is closed once Beeper's tools have been asked for, whatever came of it.
	looked chan struct{}

	mu      sync.Mutex
	offered map[string]*sdk.Tool
}

func (s *Server) attachProxy() {
	p := &proxy{Server: s, calls: &link{endpoint: s.Proxy.Endpoint, client: s.Proxy.Client}, looked: make(chan struct{})}
	p.chatSearch = p.chatSearchTool()
	if send := p.sendTool(); !s.owns(send.name) {
		s.add(Chats, send)
	}
	s.sdk.AddReceivingMiddleware(p.screen)
	var discovering sync.WaitGroup
	discovering.Go(p.discover)
	s.closers = append(s.closers, p.calls.close, discovering.Wait)
}

func (s *Server) owns(name string) bool {
	return slices.ContainsFunc(s.tools, func(t tool) bool { return t.name == name })
}

// discover offers the tools that Beeper had last time, then asks it until it answers.
func (p *proxy) discover() {
	looked := sync.OnceFunc(func() { close(p.looked) })
	defer time.AfterFunc(firstLookPatience, looked).Stop()
	file := filepath.Join(p.Env.Home, "beeper-tools.json")
	var remembered []*sdk.Tool
	if saved, err := os.ReadFile(file); err == nil && json.Unmarshal(saved, &remembered) == nil {
		p.offer(remembered)
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, longestLookPause
	tools, err := backoff.Retry(p.life, func() ([]*sdk.Tool, error) {
		defer looked()
		tools, err := p.listUpstream()
		if err == nil {
			p.offer(tools)
		}
		return tools, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err == nil && !reflect.DeepEqual(tools, remembered) && os.MkdirAll(p.Env.Home, 0o700) == nil {
		encoded, _ := json.Marshal(tools)          // they came as JSON
		_ = atomicfile.Write(file, encoded, 0o600) // only the next start misses it
	}
}

func (p *proxy) listUpstream() ([]*sdk.Tool, error) {
	ctx, cancel := context.WithTimeout(p.life, lookTimeout)
	defer cancel()
	quiet := &link{endpoint: p.Proxy.Endpoint, client: p.Proxy.Quiet}
	defer quiet.close()
	return quiet.tools(ctx)
}

// offer makes these the proxied tools. Clients hear of it only if something changed.
func (p *proxy) offer(tools []*sdk.Tool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := map[string]*sdk.Tool{}
	for _, t := range tools {
		if t == nil || p.owns(t.Name) || t.Name == sendToolName || p.ReadOnly && ruleFor(t).changes() {
			continue
		}
		if reflect.DeepEqual(t, p.offered[t.Name]) || p.register(t) {
			next[t.Name] = t
		}
	}
	for name := range p.offered {
		if next[name] == nil {
			p.sdk.RemoveTools(name)
		}
	}
	p.offered = next
}

// register survives a definition that the SDK refuses, which it does with a panic.
func (p *proxy) register(t *sdk.Tool) (accepted bool) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Warn("left out one of Beeper's tools", "cause", cause)
		}
	}()
	p.sdk.AddTool(t, p.relay(t.Name, ruleFor(t)))
	return true
}

// screen holds requests back until Beeper's tools are known, and fits their list to the rights as they are now.
func (p *proxy) screen(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if call, isCall := request.(*sdk.CallToolRequest); method == "tools/list" || isCall && call.Params != nil && !p.owns(call.Params.Name) {
			select {
			case <-p.looked:
			case <-ctx.Done():
			}
		}
		result, err := next(ctx, method, request)
		if list, isList := result.(*sdk.ListToolsResult); isList && err == nil {
			list.Tools = p.fitToRights(list.Tools)
		}
		return result, err
	}
}

// fitToRights leaves out the tools that would be refused whatever the arguments, and describes the others as they will answer.
func (p *proxy) fitToRights(tools []*sdk.Tool) (shown []*sdk.Tool) {
	rules, broken := p.Chats.Rules()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range tools {
		switch rule := ruleFor(t); {
		case p.offered[t.Name] == nil: // one of ours
			shown = append(shown, t)
		case broken != nil, rule.withheld(rules):
		case rule.replaced(rules):
			shown = append(shown, p.chatSearch.definition())
		default:
			shown = append(shown, t)
		}
	}
	return shown
}
