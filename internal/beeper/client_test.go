package beeper_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

func TestAnAddressWorksAsPeopleTypeIt(t *testing.T) {
	for typed, want := range map[string]string{
		"":                              beeper.DefaultURL,
		"LocalHost:23373/":              beeper.DefaultURL,
		"http://localhost:23373/v0/mcp": beeper.DefaultURL,
		"https://[::1]:8443/beeper/v1/": "https://[::1]:8443/beeper",
		"ftp://localhost":               "",
		"http://me:hunter2@localhost":   "",
		"http://localhost:port":         "",
	} {
		got, err := beeper.ParseURL(typed)
		if got != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %q and %v, want %q", typed, got, err, want)
		}
	}
}

func TestLocalhostReachesEitherLoopbackAddress(t *testing.T) {
	first := beepertest.New(t)
	_, port, err := net.SplitHostPort(strings.TrimPrefix(first.URL, "http://"))
	must(t, err)
	_, err = beeper.Version(t.Context(), "http://localhost:"+port)
	must(t, err)
	second, err := beepertest.Start(beepertest.Options{Address: "[::1]:" + port})
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	defer second.Close()
	must(t, first.Close())
	_, err = beeper.Version(t.Context(), "http://localhost:"+port)
	must(t, err)
}

func TestTheTokenGoesToNoOtherAddress(t *testing.T) {
	other := beepertest.New(t)
	redirector := httptest.NewServer(http.RedirectHandler(other.URL+"/v1/accounts", http.StatusTemporaryRedirect))
	defer redirector.Close()
	client := connect(t, beeper.Options{URL: redirector.URL, Token: fixed(other.Token)})
	_, err := client.Accounts(t.Context())
	wantError(t, err, chat.Unavailable, "check BEEPER_URL")
	_, err = client.Subscribe(t.Context(), nil)
	wantError(t, err, chat.Unavailable, "check BEEPER_URL")

	_, signed := client.MCP()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, other.URL+"/v1/accounts", nil)
	must(t, err)
	_, err = signed.Do(request) //nolint:bodyclose // there is no response
	wantError(t, err, chat.Forbidden, "another address")
	if count := other.Requests(); count > 0 {
		t.Errorf("the other address got %d requests", count)
	}
}

func TestAnErrorThatQuotesTheTokenIsCleaned(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	server.Inject(beepertest.Fault{Message: "bad header: Bearer " + server.Token + "\x1b[2J"})
	_, err := client.Accounts(t.Context())
	wantError(t, err, chat.Unavailable, "bad header: Bearer …[2J")
}

func TestNonsenseIsNeverTakenForAnAnswer(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	lost := connect(t, beeper.Options{URL: server.URL + "/elsewhere", Token: fixed(server.Token)})
	calls := func(client *beeper.Client) []error {
		ctx, id := t.Context(), beepertest.WhatsAppChat
		return []error{
			second(client.Accounts(ctx)), second(client.Chat(ctx, id)), second(client.Chats(ctx, chat.ListQuery{})),
			second(client.Messages(ctx, chat.HistoryQuery{ChatID: id})), second(client.Search(ctx, chat.SearchQuery{})),
			second(client.Upload(ctx, fileOf(clip))), second(client.Contacts(ctx, "matrix", "a")),
			second(client.Confirm(ctx, chat.Receipt{ChatID: id, PendingID: "~1"})), second(client.Subscribe(ctx, nil)),
		}
	}
	errs := append(calls(lost), second(lost.Download(t.Context(), chat.Source{URLs: []string{"mxc://a/b"}})))
	for _, fault := range []beepertest.Fault{{Body: "null"}, {Body: "{}"}, {Body: "[{}]"}, {Body: "<html>"}, {Status: 404, Body: "no such page"}} {
		fault.Every = 1
		server.Inject(fault)
		errs = append(errs, calls(client)...)
		server.ClearFaults()
	}
	for _, err := range errs {
		wantError(t, err, chat.Unavailable, "not one that Beeper gives")
	}
}

func second[T any](_ T, err error) error { return err }

func TestAnOldBeeperIsNamedAsTheCause(t *testing.T) {
	_, client := start(t, beepertest.Quirks{Old: true})
	wantError(t, second(client.Chat(t.Context(), beepertest.WhatsAppChat)), chat.Unsupported, "4.2.557 is too old; update it to 4.2.808")
	wantError(t, second(client.Message(t.Context(), beepertest.WhatsAppChat, "1")), chat.Unsupported, "4.2.557 is too old")
}

func TestStatusTellsEachStateApart(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	for _, step := range []struct {
		change func()
		want   chat.Connection
		reason string
	}{
		{func() {}, chat.Open, ""},
		{func() { server.SetQuirks(beepertest.Quirks{NotReady: true}) }, chat.Connecting, "still starting"},
		{func() { server.Revoke(server.Token) }, chat.Disconnected, "chatferry login"},
		{func() { server.SetQuirks(beepertest.Quirks{Old: true}) }, chat.GaveUp, "too old"},
		{func() { _ = server.Close() }, chat.GaveUp, "not running"},
	} {
		step.change()
		if got, err := client.Status(t.Context()); err != nil || got.Connection != step.want || !strings.Contains(got.Reason, step.reason) {
			t.Errorf("got %+v and %v, want %s naming %q", got, err, step.want, step.reason)
		}
	}
}

func TestARejectedTokenIsHandedToOnUnauthorized(t *testing.T) {
	server := beepertest.New(t)
	token, verdict := "stale", errors.New("the user is away")
	client := connect(t, beeper.Options{
		URL:   server.URL,
		Token: func(context.Context) (string, error) { return token, nil },
		OnUnauthorized: func(_ context.Context, rejected string) error {
			if verdict == nil && rejected == "stale" {
				token = server.Token
			}
			return verdict
		},
	})
	if receipt, err := client.Send(t.Context(), hello); !errors.Is(err, verdict) || receipt.Outcome != chat.NotSent {
		t.Errorf("got %+v and %v", receipt, err)
	}
	verdict = nil
	must(t, second(client.Send(t.Context(), hello)))
	if received := server.Received(hello.ChatID); len(received) != 1 {
		t.Errorf("the chat received %+v", received)
	}
	token = "stale"
	wantError(t, second(client.Upload(t.Context(), fileOf(clip))), chat.Unavailable, "try again")
	token = "never renewed"
	wantError(t, second(client.Accounts(t.Context())), chat.AuthRequired, "rejected")
}

func TestARealMCPClientReachesBeepersOwnTools(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	photo := server.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Text: "beach", Attachments: []beepertest.Attachment{{FileName: "a.jpg"}}})
	endpoint, signed := client.MCP()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: signed}, nil)
	must(t, err)
	defer session.Close()
	listed, err := session.ListTools(t.Context(), nil)
	must(t, err)
	found, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "search_messages", Arguments: map[string]string{"query": "beach"}})
	must(t, err)
	link := "beeper-mcp://attachments/" + server.Chat(beepertest.WhatsAppChat).LocalID + "/" + photo.ID + "/0"
	if text := found.Content[0].(*mcp.TextContent).Text; len(listed.Tools) != 12 || !strings.Contains(text, link) {
		t.Errorf("got %d tools and the result %q", len(listed.Tools), text)
	}
}
