package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/version"
)

// upstreamProtocol is the newest that Beeper speaks. Naming it spares a request that Beeper would refuse.
const upstreamProtocol = "2025-06-18"

// link is a connection to the upstream server, made on first use and again after a failure. It repeats no request.
type link struct {
	endpoint string
	client   *http.Client
	session  atomic.Pointer[sdk.ClientSession]
}

func (l *link) connect(ctx context.Context) (*sdk.ClientSession, error) {
	if session := l.session.Load(); session != nil {
		return session, nil
	}
	transport := &sdk.StreamableClientTransport{Endpoint: l.endpoint, HTTPClient: l.client, MaxRetries: -1, DisableStandaloneSSE: true}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "chatferry", Version: version.String()}, nil).
		Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: upstreamProtocol})
	if err != nil {
		return nil, err
	}
	if !l.session.CompareAndSwap(nil, session) {
		_ = session.Close() // another call connected first
		return l.connect(ctx)
	}
	return session, nil
}

func (l *link) close() {
	if session := l.session.Swap(nil); session != nil {
		_ = session.Close()
	}
}

func (l *link) tools(ctx context.Context) (tools []*sdk.Tool, err error) {
	session, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	for t, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		tools = append(tools, t)
	}
	return tools, nil
}

// call takes only the caller's cancellation along. Its context's values describe our own client, whose protocol Beeper may refuse.
func (l *link) call(caller context.Context, name string, arguments map[string]json.RawMessage) (result *sdk.CallToolResult, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(caller, cancel)()
	session, err := l.connect(ctx)
	if err != nil {
		return nil, explainUpstream(caller, err)
	}
	if result, err = session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments}); err == nil {
		return result, nil
	}
	if l.session.CompareAndSwap(session, nil) {
		go session.Close() // it may be broken; closing waits for the other calls on it
	}
	return nil, explainUpstream(caller, err)
}

// secrets matches what Beeper might echo in an error: our token, or a file's key.
var secrets = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(bearer |bdapi_|encryptedFileInfo)\S+`) })

// statusCodes reads the HTTP status with which Beeper's tools begin their errors.
var statusCodes = map[string]chat.Code{
	"400": chat.Validation, "401": chat.AuthRequired, "403": chat.Forbidden, "404": chat.NotFound, "422": chat.Validation, "429": chat.RateLimited,
}

func explainUpstream(ctx context.Context, err error) error {
	if coded, ok := errors.AsType[*chat.Error](err); ok && (ctx.Err() == nil || coded.Code == chat.AuthRequired) {
		return coded
	}
	if ctx.Err() != nil {
		return chat.Errorf(chat.Unavailable, "Beeper gave no answer in time, and may still carry the call out")
	}
	said := err.Error()
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code == jsonrpc.CodeInternalError {
		said = answer.Message
	}
	status, _, _ := strings.Cut(said, " ")
	return chat.Errorf(cmp.Or(statusCodes[status], chat.Unavailable), "Beeper's tool failed: %s", plain.Line(secrets().ReplaceAllString(said, "…"), 500))
}
