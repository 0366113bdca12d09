package mcp_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/mcp"
)

func TestADroppedConnectionDoesNotCancelASend(t *testing.T) {
	w := apptest.New(t)
	server, _ := newServer(w, setup{})
	defer server.Close()
	web := httptest.NewUnstartedServer(nil)
	port := web.Listener.Addr().(*net.TCPAddr).Port
	handler, hold := server.HTTPHandler(port, "token"), make(chan struct{})
	web.Config.Handler = http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		context.AfterFunc(r.Context(), func() { close(hold) }) // Beeper waits until the server has seen the drop
		handler.ServeHTTP(to, r)
	})
	web.Start()
	defer web.Close()
	w.Beeper.Inject(beepertest.Fault{Hold: hold})

	call := params("send_file", toAlice, w.Write("notes.txt", []byte("notes")))
	body := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "send_file", "arguments": %s}}`, call.Arguments)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, mcp.HTTPURL(port), strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer token"}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", request.Host)
	if err != nil || request.Write(connection) != nil {
		t.Fatal("could not make the call:", err)
	}
	apptest.Eventually(t, "the send has begun", func() bool { return w.Beeper.Requests() > 0 })
	_ = connection.Close()
	apptest.Eventually(t, "the file has arrived", func() bool { return len(w.Beeper.Received(alice)) == 1 })
}
