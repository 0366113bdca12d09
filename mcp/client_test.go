package mcp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/mcp"
)

// client is the SDK's real client, connected over pipes to a server of its own.
type client struct {
	*sdk.ClientSession
	tb  testing.TB
	app *app.App
	// quit closes the client, and waits until its server has stopped as the program would.
	quit func()
}

// setup says how a test's server and client differ from the default.
type setup struct {
	// server needs only its choices: toolsets, modes and budget.
	server mcp.Options
	client *sdk.ClientOptions
	// backend replaces the stand-in Beeper.
	backend chat.Backend
}

func newServer(w *apptest.World, s setup) (*mcp.Server, *app.App) {
	a, o := w.Open(app.Options{Origin: outbox.FromMCP, ReadOnly: s.server.ReadOnly, Use: s.backend}), s.server
	o.Env, o.Config, o.Chats, o.Files, o.Pipeline, o.Outbox, o.Triage, o.Warning = a.Env, a.Config, a.Chats, a.Files, a.Pipeline, a.Outbox, a.Triage, a.Warning
	return mcp.New(o), a
}

func connect(tb testing.TB, w *apptest.World, s setup) *client {
	tb.Helper()
	server, a := newServer(w, s)
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(tb.Context(), serverIn, serverOut)
		_, _ = serverOut.Close(), serverIn.Close()
	}()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, s.client).Connect(tb.Context(), &sdk.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	if err != nil {
		tb.Fatal(err)
	}
	quit := sync.OnceFunc(func() {
		_ = clientOut.Close()
		<-served
		_ = session.Close()
		server.Close()
		a.Outbox.Interrupt()
	})
	tb.Cleanup(quit)
	return &client{session, tb, a, quit}
}

// call uses a tool. Its arguments are JSON, in which each %s stands for a value that is encoded there.
func (c *client) call(tool, arguments string, values ...any) *sdk.CallToolResult {
	c.tb.Helper()
	result, err := c.CallTool(c.tb.Context(), params(tool, arguments, values...))
	if err != nil {
		c.tb.Fatalf("%s: %v", tool, err)
	}
	return result
}

func params(tool, arguments string, values ...any) *sdk.CallToolParams {
	encoded := make([]any, len(values))
	for i, value := range values {
		data, _ := json.Marshal(value)
		encoded[i] = string(data)
	}
	return &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(arguments, encoded...))}
}

func textOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

// use calls a tool that must succeed, and decodes its result.
func use[T any](c *client, tool, arguments string, values ...any) (out T) {
	c.tb.Helper()
	result := c.call(tool, arguments, values...)
	if result.IsError {
		c.tb.Fatalf("%s failed: %s", tool, textOf(result))
	}
	if err := json.Unmarshal([]byte(textOf(result)), &out); err != nil {
		c.tb.Fatalf("%s gave %s: %v", tool, textOf(result), err)
	}
	return out
}

// refused calls a tool that must fail with a code, and returns the failure's text.
func (c *client) refused(code chat.Code, tool, arguments string, values ...any) string {
	c.tb.Helper()
	result := c.call(tool, arguments, values...)
	if !result.IsError || !strings.HasPrefix(textOf(result), string(code)+": ") {
		c.tb.Errorf("%s %s: got %s, want %s", tool, params(tool, arguments, values...).Arguments, textOf(result), code)
	}
	return textOf(result)
}

func (c *client) tools() []*sdk.Tool {
	c.tb.Helper()
	listed, err := c.ListTools(c.tb.Context(), nil)
	if err != nil {
		c.tb.Fatal(err)
	}
	return listed.Tools
}
