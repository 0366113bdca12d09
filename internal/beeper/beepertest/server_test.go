package beepertest_test

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// request is a method and a path, a body, and headers that replace the usual ones.
type request struct {
	line, body string
	headers    map[string]string
}

func ask(t *testing.T, server *beepertest.Server, r request) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(r.line, " ")
	outgoing, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, strings.NewReader(r.body))
	if err != nil {
		t.Fatal(err)
	}
	outgoing.Header.Set("Authorization", "Bearer "+server.Token)
	outgoing.Header.Set("Content-Type", "application/json")
	outgoing.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range r.headers {
		outgoing.Header.Set(name, value)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(outgoing)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

func uploadOf(name, content string) request {
	return request{
		"POST /v1/assets/upload",
		"--b\r\nContent-Disposition: form-data; name=mimeType\r\n\r\nvideo/mp4\r\n" +
			"--b\r\nContent-Disposition: form-data; name=file; filename=\"" + name + "\"\r\n\r\n" + content + "\r\n--b--\r\n",
		map[string]string{"Content-Type": "multipart/form-data; boundary=b"},
	}
}

func TestItIsAsStrictAsBeeper(t *testing.T) {
	server := beepertest.New(t, beepertest.Options{Quirks: beepertest.Quirks{StaleEdits: true}})
	chat := "/v1/chats/" + url.PathEscape(beepertest.WhatsAppChat)
	send, with := "POST "+chat+"/messages", func(name, value string) map[string]string { return map[string]string{name: value} }
	ask(t, server, request{line: send, body: `{"text":"red **boat**"}`})
	sent := server.Received(beepertest.WhatsAppChat)[0]
	media := server.AddMessage(beepertest.SignalChat, beepertest.Message{Attachments: []beepertest.Attachment{{Data: []byte("0123456789")}}}).Attachments[0].URL
	server.AddMessage(server.AddChat(beepertest.Chat{LowPriority: true}).ID, beepertest.Message{Text: "quiet"})
	const nothing = `"items":[]`

	for _, c := range []struct {
		request
		status int
		holds  string
	}{
		{request{line: "GET /v1/info", headers: with("Authorization", "")}, 200, `"ws_events":"http://`},
		{request{line: "GET /elsewhere"}, 200, ""},
		{request{line: "GET /v1/nothing", headers: with("Authorization", "")}, 404, "not_found"},
		{request{"POST /v1/chats/none/messages", "{}", with("Authorization", "bearer "+server.Token)}, 401, "unauthorized"},
		{request{"POST /v1/chats/none/messages", "{}", with("Authorization", "Bearer "+server.ReadToken)}, 403, "forbidden"},
		{request{line: "POST /v1/chats/none/messages", body: "{}"}, 400, "VALIDATION_ERROR"},
		{request{line: "POST /v1/chats/none/messages", body: `{"text":"a"}`}, 404, "NOT_FOUND"},
		{request{send, `{"text":"a"}`, with("Content-Type", "text/plain")}, 400, "JSON"},
		{request{line: send, body: `{"attachment":{"uploadID":"u","type":"voiceNote"}}`}, 400, "type"},
		{request{line: send, body: `{"attachment":{"uploadID":"u","size":{"width":1}}}`}, 400, "height"},
		{request{line: "GET /v1/messages/search?limit=21"}, 400, "limit"},
		{request{line: "GET /v1/messages/search?mediaTypes=audio"}, 400, "mediaTypes"},
		{request{line: "GET /v1/messages/search?query=+"}, 500, "TOOL_EXECUTION_ERROR"},
		{request{line: "GET /v1/messages/search?query=boat+red"}, 200, nothing},
		{request{line: "GET /v1/messages/search?query=quiet"}, 200, nothing},
		{request{line: "GET /v1/messages/search?chatIDs=71,72"}, 200, nothing},
		{request{line: "GET /v1/chats/search?lastActivityAfter=2026-01-01T00:00:00-02:00"}, 400, "must end in Z"},
		{request{line: "GET " + chat + "/messages?direction=after&cursor=0%7C0"}, 200, `\u003cstrong\u003eboat`},
		{request{line: "DELETE " + chat + "/messages/" + sent.PendingID}, 404, "NOT_FOUND"},
		{request{line: "PUT " + chat + "/messages/" + sent.MessageID, body: `{"text":"new"}`}, 200, "boat"},
		{request{line: "POST " + chat + "/reminders", body: `{"reminder":{"remindAt":"2030-01-01T00:00:00Z"}}`}, 204, ""},
		{uploadOf("a.mp4", "x"), 200, `"mimeType":"text/plain"`},
		{uploadOf("a~.mp4", "x"), 400, "INVALID_FILENAME"},
		{uploadOf("Con.txt", "x"), 400, "INVALID_FILENAME"},
		{uploadOf("a.mp4", ""), 400, "MISSING_FILE"},
		{request{line: "POST /v1/assets/download", body: `{"url":"mxc://a/b"}`}, 200, `"error"`},
		{request{line: "POST /v1/assets/download", body: `{"url":"file:///a"}`}, 400, "VALIDATION_ERROR"},
		{request{line: "POST /v1/assets/download", body: `{"url":"` + media + `"}`}, 200, "Application%20Support"},
		{request{line: "GET /v1/assets/serve?url=" + media, headers: with("Range", "bytes=2-4")}, 206, "234"},
		{request{line: "GET /v1/assets/serve?url=file:///a"}, 403, "SERVE_ASSET_ERROR"},
		{request{line: "POST /oauth/token", body: "grant_type=authorization_code&code=made-up"}, 400, "invalid_grant"},
		{request{line: "GET /v0/mcp"}, 405, ""},
		{request{"POST /v0/mcp", "{}", with("Accept", "application/json")}, 406, ""},
		{request{"POST /v0/mcp", `{"id":1,"method":"ping"}`, with("MCP-Protocol-Version", "2025-11-25")}, 400, ""},
		{request{line: "POST /v0/mcp", body: `{"method":"notifications/initialized"}`}, 202, ""},
		{request{line: "POST /v0/mcp", body: `{"id":1,"method":"tools/call","params":{"name":"get_chat","arguments":{"chatID":"0"}}}`}, 200, `-32603,"message":"404`},
		{request{line: "POST /v0/mcp", body: `{"id":1,"method":"tools/call","params":{"name":"search_chats","arguments":{"limit":9}}}`}, 200, "Alice (chatID: 71)"},
	} {
		if status, body := ask(t, server, c.request); status != c.status || !strings.Contains(body, c.holds) {
			t.Errorf("%s %s gave %d %s, want %d with %q", c.line, c.body, status, body, c.status, c.holds)
		}
	}
}

func TestFaultsStrikeTheRequestsTheyName(t *testing.T) {
	server := beepertest.New(t)
	server.Inject(beepertest.Fault{Route: beepertest.RouteSend, Skip: 1, Status: 429})
	server.Inject(beepertest.Fault{Route: beepertest.RouteSend, Every: 3, AfterEffect: true})
	server.Inject(beepertest.Fault{Route: beepertest.RouteSend, Delay: time.Millisecond})
	var statuses []int
	for range 6 {
		ask(t, server, request{line: "GET /v1/info"})
		status, _ := ask(t, server, request{line: "POST /v1/chats/" + beepertest.SignalChat + "/messages", body: `{"text":"again"}`})
		statuses = append(statuses, status)
	}
	received := len(server.Received(beepertest.SignalChat))
	if !slices.Equal(statuses, []int{200, 429, 500, 200, 200, 500}) || received != 5 || server.Requests() != 12 {
		t.Errorf("got %v, with %d received of %d requests", statuses, received, server.Requests())
	}
}

func TestASocketHearsOnlyFullIDsOfChatsThatRaiseEvents(t *testing.T) {
	server := beepertest.New(t)
	conn, _, err := websocket.Dial(t.Context(), server.URL+"/v1/ws", //nolint:bodyclose // Dial owns the body
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + server.ReadToken}}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	hear := func(want string, writeErr error) {
		t.Helper()
		if _, frame, err := conn.Read(t.Context()); cmp.Or(writeErr, err) != nil || !strings.Contains(string(frame), want) {
			t.Fatalf("got %s (%v, %v), want %s", frame, writeErr, err, want)
		}
	}
	server.AddMessage(beepertest.SignalChat, beepertest.Message{Text: "too early"})
	hear("ready", nil)
	ids := strings.Join([]string{server.Chat(beepertest.WhatsAppChat).LocalID, beepertest.IMessageChat, beepertest.SignalChat}, `","`)
	hear("subscriptions.updated", conn.Write(t.Context(), websocket.MessageText, []byte(`{"type":"subscriptions.set","chatIDs":["`+ids+`"]}`)))
	for _, id := range []string{beepertest.WhatsAppChat, beepertest.IMessageChat, beepertest.SignalChat} {
		server.AddMessage(id, beepertest.Message{Text: "in " + id})
	}
	hear("in "+beepertest.SignalChat, nil)
}

func TestCloseRemovesUploadsUnlessTheFolderWasGiven(t *testing.T) {
	for dir, kept := range map[string]bool{"": false, t.TempDir(): true} {
		server := beepertest.New(t, beepertest.Options{Dir: dir})
		ask(t, server, uploadOf("a.mp4", "x"))
		if err := server.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(server.Uploads()[0].Path); (err == nil) != kept {
			t.Errorf("in %q: %v", dir, err)
		}
	}
}
