package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/mcp"
)

// proxying turns the proxy on in a setup.
func proxying(w *apptest.World, s setup) setup {
	endpoint, calls, quiet := w.Open(app.Options{}).BeeperMCP()
	s.server.Proxy = &mcp.Upstream{Endpoint: endpoint, Client: calls, Quiet: quiet}
	return s
}

func (c *client) offers(name string) bool {
	c.tb.Helper()
	return slices.ContainsFunc(c.tools(), func(t *sdk.Tool) bool { return t.Name == name })
}

// relayed calls a tool that must succeed, and returns its text.
func (c *client) relayed(tool, arguments string, values ...any) string {
	c.tb.Helper()
	result := c.call(tool, arguments, values...)
	if result.IsError {
		c.tb.Fatalf("%s failed: %s", tool, textOf(result))
	}
	return textOf(result)
}

func allowOnly(w *apptest.World, entries string, values ...any) {
	w.Configure(apptest.NoPacing + `, "allowed": [` + fmt.Sprintf(entries, values...) + `]`)
}

func TestTheProxyRelaysBeepersToolsAndOursWinACollision(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Text: "picnic"})
	c := connect(t, w, proxying(w, setup{}))
	if own, all := len(connect(t, w, setup{}).tools()), len(c.tools()); all != own+12 {
		t.Errorf("the first list has %d tools, want our %d and Beeper's 12", all, own)
	}
	if found := c.relayed("search_messages", `{"query": "picnic", "sender": null}`); !strings.HasPrefix(found, "# Messages\n## Alice") {
		t.Errorf("got %s", found)
	}
	c.refused(chat.NotFound, "get_chat", `{"chatID": "nowhere"}`)

	before := len(w.Beeper.ToolCalls())
	connect(t, w, proxying(w, everything)).relayed("search_messages", `{"query": "picnic"}`)
	if len(w.Beeper.ToolCalls()) != before {
		t.Error("Beeper's search_messages replaced ours")
	}
}

func TestTheProxyPicksBeeperUpWhenItAppearsAndRemembersItsTools(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.Inject(beepertest.Fault{Every: 1, Cut: true})
	changed := make(chan struct{}, 16)
	c := connect(t, w, proxying(w, setup{client: &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changed <- struct{}{} },
	}}))
	if c.offers("get_accounts") || !c.offers("send_file") {
		t.Fatal("the list is wrong while Beeper is down")
	}
	w.Beeper.ClearFaults()
	apptest.Eventually(t, "the client is told", func() bool { return len(changed) > 0 && c.offers("search_docs") })
	c.relayed("get_accounts", `{}`)
	c.quit()

	w.Beeper.Inject(beepertest.Fault{Every: 1, Cut: true})
	later := connect(t, w, proxying(w, setup{}))
	if !later.offers("get_accounts") {
		t.Error("a client that lists once misses Beeper's tools")
	}
	later.refused(chat.Unavailable, "get_accounts", `{}`)
	w.Beeper.ClearFaults()
	later.relayed("get_accounts", `{}`)
}

func TestAProxiedCallIsNeverRepeatedAndTheNextOneWorks(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteMCP, Hang: true})
	connect(t, w, proxying(w, setup{})).quit() // a Beeper that hangs holds up neither the handshake nor the exit
	w.Beeper.ClearFaults()
	c := connect(t, w, proxying(w, setup{}))
	c.relayed("get_accounts", `{}`)
	for _, fault := range []beepertest.Fault{{Cut: true}, {CutBody: true}, {Status: 500}, {Status: 418}, {Body: "<html>"}} {
		fault.Route, fault.AfterEffect = beepertest.RouteMCP, true
		w.Beeper.Inject(fault)
		before := len(w.Beeper.ToolCalls())
		c.refused(chat.Unavailable, "archive_chat", `{"chatID": %s}`, beepertest.WhatsAppChat)
		if made := len(w.Beeper.ToolCalls()) - before; made != 1 {
			t.Errorf("%+v: the call was made %d times", fault, made)
		}
		c.relayed("get_accounts", `{}`)
	}
}

func TestAProxiedSendIsPacedMadeOnceAndKnownAsOurs(t *testing.T) {
	w := apptest.New(t)
	w.Configure(`"perChatSendGapMs": 60000`)
	c := connect(t, w, proxying(w, setup{}))
	const send = `{"chatID": %s, "text": %s}`
	use[textSend](c, "send_message", send, beepertest.WhatsAppChat, "Hello")
	again := use[textSend](c, "send_message", send, beepertest.WhatsAppChat, "Hello")
	c.refused(chat.RateLimited, "send_message", send, beepertest.WhatsAppChat, "And more")
	ours, err := c.app.Outbox.Authored(t.Context(), chat.Message{Text: "Hello", Time: time.Now()})
	if received := w.Beeper.Received(beepertest.WhatsAppChat); len(received) != 1 || !again.Duplicate || !ours {
		t.Errorf("received %+v; the repeat gave %+v; authored %v, %v", received, again, ours, err)
	}
}

func TestProxiedSearchesKeepToTheReadableChats(t *testing.T) {
	w := apptest.New(t)
	for id, text := range map[string]string{
		beepertest.WhatsAppChat: "picnic open", beepertest.MergedSignalMember: "picnic merged",
		beepertest.MergedWhatsAppMember: "picnic secret", beepertest.FamilyGroup: "picnic secret",
	} {
		w.Beeper.AddMessage(id, beepertest.Message{Text: text})
	}
	c := connect(t, w, proxying(w, setup{}))
	allowOnly(w, `{"id": %q}, {"id": %q}, {"id": %q, "canRead": false}, {"id": "14155551234@c.us"}`,
		w.Beeper.Chat(beepertest.WhatsAppChat).LocalID, beepertest.MergedChat, beepertest.MergedWhatsAppMember)
	for _, arguments := range []string{`{"query": "picnic"}`, `{"query": "picnic", "chatIDs": []}`} {
		if found := c.relayed("search_messages", arguments); strings.Contains(found, "secret") || strings.Count(found, "picnic") != 2 {
			t.Errorf("%s found %s", arguments, found)
		}
	}
	if found := c.relayed("list_messages", `{"chatID": %s}`, beepertest.MergedChat); strings.Contains(found, "secret") || !strings.Contains(found, "merged") {
		t.Errorf("the merged chat shows %s", found)
	}
	if found := c.relayed("search_chats", `{"type": "any"}`); strings.Contains(found, "Family") || !strings.Contains(found, "Alice") || !strings.Contains(found, `"withheld"`) {
		t.Errorf("search_chats found %s", found)
	}
	c.refused(chat.Validation, "search_messages", `{"chatIDs": %s}`, beepertest.FamilyGroup)
	c.refused(chat.Validation, "get_chat", `{"chatID": [%s]}`, beepertest.FamilyGroup)
	if c.offers("search") {
		t.Error("search is listed, although it cannot be narrowed")
	}
	for _, entries := range []string{``, `{"id": "*"}, {"id": "` + beepertest.FamilyGroup + `", "canRead": false}`} {
		allowOnly(w, "%s", entries)
		c.refused(chat.Forbidden, "search_messages", `{"query": "picnic"}`)
	}
}

func TestProxiedSearchChatsTakesEveryFilterThatItLists(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, proxying(w, setup{}))
	samples := map[string]string{
		"query": `"alice"`, "scope": `"titles"`, "type": `"single"`, "unreadOnly": `false`, "limit": `5`, "direction": `"before"`, "cursor": `""`,
		"inbox": `"primary"`, "includeMuted": `true`, "accountIDs": `["matrix"]`,
		"lastActivityAfter": `"2026-01-01T00:00:00Z"`, "lastActivityBefore": `"2026-01-01T00:00:00Z"`,
	}
	tryEach := func() int {
		tools := c.tools()
		encoded, _ := json.Marshal(tools[slices.IndexFunc(tools, func(t *sdk.Tool) bool { return t.Name == "search_chats" })].InputSchema)
		var schema struct{ Properties map[string]json.RawMessage }
		_ = json.Unmarshal(encoded, &schema) // a failure shows in the count
		for name := range schema.Properties {
			c.relayed("search_chats", `{%s: `+samples[name]+`}`, name)
		}
		return len(schema.Properties)
	}
	open := tryEach()
	allowOnly(w, `{"id": %q}`, beepertest.WhatsAppChat)
	if limited := tryEach(); open != 12 || limited != 7 {
		t.Errorf("it lists %d filters, and %d under a list", open, limited)
	}
}

func TestAProxiedDraftNeedsTheRightToSendAndPassesTheFileRules(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, proxying(w, setup{}))
	const draft = `{"chatID": %s, "draftAttachmentPath": %s}`
	w.Write(".ssh/id_ed25519", []byte("key"))
	w.Write("notes.txt", []byte("notes"))
	c.refused(chat.Forbidden, "focus_app", draft, beepertest.WhatsAppChat, "~/.ssh/id_ed25519")
	c.refused(chat.Validation, "focus_app", draft, beepertest.WhatsAppChat, "~")
	allowOnly(w, `{"id": %q}, {"id": %q, "canSend": false}`, beepertest.WhatsAppChat, beepertest.FamilyGroup)
	c.refused(chat.Forbidden, "focus_app", draft, beepertest.FamilyGroup, "~/notes.txt")
	c.refused(chat.Validation, "focus_app", `{"draftText": "into whichever chat is open"}`)
	c.relayed("focus_app", draft, beepertest.WhatsAppChat, "~/notes.txt")
	if calls := w.Beeper.ToolCalls(); len(calls) != 1 || strings.Contains(string(calls[0].Arguments), "~/") {
		t.Errorf("Beeper got %s", calls)
	}
}

// newerBeeper has tools that the table does not know, one of them with a definition that MCP forbids.
func newerBeeper(t *testing.T) *mcp.Upstream {
	t.Helper()
	server := sdk.NewServer(&sdk.Implementation{Name: "newer"}, nil)
	for name, readOnly := range map[string]bool{"list_labels": true, "purge": false} {
		sdk.AddTool(server, &sdk.Tool{Name: name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: readOnly}},
			func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "done"}}}, nil, nil
			})
	}
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			result, err := next(ctx, method, request)
			if list, ok := result.(*sdk.ListToolsResult); ok {
				list.Tools = append(list.Tools, &sdk.Tool{Name: "malformed", InputSchema: map[string]string{"type": "array"}})
			}
			return result, err
		}
	})
	return upstreamOf(t, server)
}

func upstreamOf(t *testing.T, server *sdk.Server) *mcp.Upstream {
	t.Helper()
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	return &mcp.Upstream{Endpoint: web.URL, Client: web.Client(), Quiet: web.Client()}
}

func TestAToolOutsideTheTableIsPacedAndWithheldUnderAList(t *testing.T) {
	w := apptest.New(t)
	w.Configure(`"destructivePerMinute": 1`)
	upstream := newerBeeper(t)
	c := connect(t, w, setup{server: mcp.Options{Proxy: upstream}})
	c.relayed("purge", `{}`)
	c.refused(chat.RateLimited, "purge", `{}`)
	c.relayed("list_labels", `{}`)
	if readOnly := connect(t, w, setup{server: mcp.Options{Proxy: upstream, ReadOnly: true}}); readOnly.offers("purge") || !readOnly.offers("list_labels") {
		t.Error("--read-only does not go by the tools' hints")
	}
	allowOnly(w, `{"id": "*"}`)
	c.refused(chat.Forbidden, "list_labels", `{}`)
	if c.offers("list_labels") || c.offers("malformed") {
		t.Error("it is still listed")
	}
}

func TestAReadOnlyProxyOffersNothingThatChangesAChat(t *testing.T) {
	w := apptest.New(t)
	c := connect(t, w, proxying(w, setup{server: mcp.Options{ReadOnly: true}}))
	for _, name := range []string{"send_message", "archive_chat", "set_chat_reminder", "clear_chat_reminder", "focus_app"} {
		if _, err := c.CallTool(t.Context(), params(name, `{"chatID": %s}`, beepertest.WhatsAppChat)); err == nil || c.offers(name) {
			t.Errorf("%s is there", name)
		}
	}
	c.relayed("get_chat", `{"chatID": %s}`, beepertest.WhatsAppChat)
}

// BenchmarkProxiedCall times one call made straight to Beeper, and through the proxy. The difference is what the proxy adds.
func BenchmarkProxiedCall(b *testing.B) {
	w := apptest.New(b)
	s := proxying(w, setup{})
	transport := &sdk.StreamableClientTransport{Endpoint: s.server.Proxy.Endpoint, HTTPClient: s.server.Proxy.Client, DisableStandaloneSSE: true}
	direct, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(b.Context(), transport, nil)
	if err != nil {
		b.Fatal(err)
	}
	defer direct.Close()
	run := func(name string, session *sdk.ClientSession) {
		b.Run(name, func(b *testing.B) {
			c := &client{ClientSession: session, tb: b}
			for b.Loop() {
				c.relayed("get_chat", `{"chatID": %s}`, beepertest.WhatsAppChat)
			}
		})
	}
	proxied := connect(b, w, s).ClientSession
	run("direct", direct)
	run("proxied", proxied)
	allowOnly(w, `{"id": %q}`, beepertest.WhatsAppChat)
	run("proxied_under_a_list", proxied)
}

func TestTheProxyListsAllOfAMergedChatAndNamesNoClosedOne(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.AddMessage(beepertest.MergedWhatsAppMember, beepertest.Message{Text: "picnic"})
	w.Beeper.AddMessage(beepertest.MergedSignalMember, beepertest.Message{Text: "concert"})
	c := connect(t, w, proxying(w, setup{}))
	if got := c.relayed("list_messages", `{"chatID": %s}`, beepertest.MergedChat); !strings.Contains(got, "picnic") || !strings.Contains(got, "concert") {
		t.Errorf("got %s", got)
	}
	allowOnly(w, "")
	if got := c.relayed("search_chats", `{}`) + textOf(c.call("wait_for_message", `{"chatID": "Fam"}`)); strings.Contains(got, beepertest.FamilyGroup) {
		t.Errorf("got %s", got)
	}
}
