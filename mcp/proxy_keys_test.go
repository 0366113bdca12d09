package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/mcp"
)

func (c *client) expectDownload(address, content string) {
	c.tb.Helper()
	saved := use[outbox.ItemReport](c, "download_attachment", `{"url": %s}`, address)
	if got, err := os.ReadFile(saved.Path); err != nil || string(got) != content {
		c.tb.Errorf("%s gave %q, %v", address, got, err)
	}
}

func TestProxiedMessagesShowNoMediaKeyAndTheirFilesStillDownload(t *testing.T) {
	w := apptest.New(t, beepertest.Options{Quirks: beepertest.Quirks{RequireMediaKey: true}})
	w.Beeper.AddMessage(beepertest.MatrixChat, beepertest.Message{Attachments: []beepertest.Attachment{
		{FileName: "a.txt", Data: []byte("first")}, {FileName: "b.txt", Data: []byte("second")},
	}})
	c := connect(t, w, proxying(w, setup{}))
	listed := c.relayed("list_messages", `{"chatID": %s}`, beepertest.MatrixChat)
	var page struct {
		Items []struct{ Attachments []struct{ ID, SrcURL string } }
	}
	if err := json.Unmarshal([]byte(listed), &page); err != nil || strings.Contains(listed, beepertest.MediaKey) {
		t.Fatalf("got %s, %v", listed, err)
	}
	second := page.Items[0].Attachments[1]
	c.expectDownload(second.ID, "second")

	allowOnly(w, `{"id": %q}`, beepertest.MatrixChat)
	connect(t, w, setup{}).expectDownload(second.SrcURL, "second") // a server that never saw the key
}

func TestAMediaKeyIsWithheldWhereverAResultHoldsIt(t *testing.T) {
	w := apptest.New(t, beepertest.Options{Quirks: beepertest.Quirks{RequireMediaKey: true}})
	bare := w.Beeper.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Attachments: []beepertest.Attachment{{Data: []byte("poster")}}}).Attachments[0].URL
	keyed := bare + "?encryptedFileInfoJSON=" + beepertest.MediaKey
	text := func(format, address string) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprintf(format, address)}}}
	}
	for name, resultWith := range map[string]func(address string) *sdk.CallToolResult{
		"JSON":     func(address string) *sdk.CallToolResult { return text(`{"posterImg":"%s","next":1}`, address) },
		"Markdown": func(address string) *sdk.CallToolResult { return text("![poster](%s) and\nmore", address) },
		"JSON with escapes": func(address string) *sdk.CallToolResult {
			return text(`["%s\nmore"]`, strings.NewReplacer("/", `\/`, "=", `={\"v\":2}\u0026k=`).Replace(address))
		},
		"link": func(address string) *sdk.CallToolResult {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.ResourceLink{URI: address, Name: "poster"}}}
		},
		"structured": func(address string) *sdk.CallToolResult {
			return &sdk.CallToolResult{Content: []sdk.Content{}, StructuredContent: map[string]string{"posterImg": address}}
		},
	} {
		server := sdk.NewServer(&sdk.Implementation{Name: "newer"}, nil)
		server.AddTool(&sdk.Tool{Name: "get_chat", InputSchema: json.RawMessage(`{"type": "object"}`)},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return resultWith(keyed), nil
			})
		c := connect(t, w, setup{server: mcp.Options{Proxy: upstreamOf(t, server)}})
		result := c.call("get_chat", `{}`)
		got, _ := json.Marshal(&sdk.CallToolResult{Content: result.Content, StructuredContent: result.StructuredContent})
		if want, _ := json.Marshal(resultWith(bare)); string(got) != string(want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		c.expectDownload(bare, "poster")
	}
}
