package mcp

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const httpPath = "/mcp"

// HTTPAddress is where a server with this port listens: on loopback alone.
func HTTPAddress(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// HTTPURL is what a client of that server is given.
func HTTPURL(port int) string { return "http://" + HTTPAddress(port) + httpPath }

// HTTPHandler serves Streamable HTTP at HTTPURL(port) to clients that hold the token.
// It keeps no sessions, which the newest protocol requires and the older ones allow.
func (s *Server) HTTPHandler(port int, token string) http.Handler {
	s.sdk.AddReceivingMiddleware(s.outliveConnection)
	protocol := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.sdk }, &sdk.StreamableHTTPOptions{Stateless: true})
	ownHost := func(host string) bool {
		return host == HTTPAddress(port) || strings.EqualFold(host, fmt.Sprint("localhost:", port))
	}
	foreign := func(origin string) bool {
		host, plain := strings.CutPrefix(origin, "http://")
		return !plain || !ownHost(host)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !ownHost(r.Host): // a web page can point a name of its own at 127.0.0.1
			http.Error(w, "The Host header must be "+HTTPAddress(port)+".", http.StatusForbidden)
		case slices.ContainsFunc(r.Header.Values("Origin"), foreign):
			http.Error(w, "Web pages may not use this server.", http.StatusForbidden)
		case r.URL.Path != httpPath:
			http.Error(w, "MCP is served at "+HTTPURL(port)+".", http.StatusNotFound)
		case !bears(r, token):
			w.Header().Set("WWW-Authenticate", `Bearer realm="chatferry"`)
			http.Error(w, "The bearer token is missing or wrong; 'chatferry token' prints it.", http.StatusUnauthorized)
		default:
			ctx, hangUp := context.WithCancel(r.Context())
			defer hangUp()
			defer context.AfterFunc(s.life, hangUp)()
			protocol.ServeHTTP(w, r.WithContext(context.WithValue(ctx, connectionKey{}, r.Context())))
		}
	})
}

func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) == 1
}

// connectionKey finds, in a call's context, a context that ends with its HTTP connection.
type connectionKey struct{}

var errHungUp = errors.New("the client's connection was lost")

// outliveConnection lets a call that changes something finish when its connection drops, which says
// nothing of what the user wants. A call that only reads or waits has nobody left to tell, and ends.
func (s *Server) outliveConnection(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		call, isCall := request.(*sdk.CallToolRequest)
		connection, overHTTP := ctx.Value(connectionKey{}).(context.Context)
		if !isCall || !overHTTP {
			return next(ctx, method, request)
		}
		ctx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
		defer stop(errHungUp)
		if slices.ContainsFunc(s.tools, func(t tool) bool { return t.name == call.Params.Name && t.effect == reads }) {
			defer context.AfterFunc(connection, func() { stop(errHungUp) })()
		}
		return next(ctx, method, request)
	}
}
