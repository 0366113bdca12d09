package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// keyedURL matches a media URL with a query, which can hold the file's key. It may stand in JSON, Markdown or HTML.
var keyedURL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:local)?mxc:(?:\\?/){2}[^\s"?]+\?(?:\\[^nrt]|[^\s"\\<>)])*`)
})

// maxKeptURLs bounds the memory that mediaKeys takes, to a few megabytes.
const maxKeptURLs = 5000

// mediaKeys takes the keys out of Beeper's results, and leaves addresses that download_attachment can still fetch.
// An attachment's address becomes a link to its message, which works in any process. Any other, such as
// a video's poster, loses its query, which this server remembers.
type mediaKeys struct {
	mu sync.Mutex
	// kept maps an address as shown to the whole of it.
	kept map[string]string
}

func (k *mediaKeys) withhold(result *sdk.CallToolResult) (*sdk.CallToolResult, error) {
	for _, content := range result.Content {
		if block, isText := content.(*sdk.TextContent); isText {
			block.Text = k.withholdIn(block.Text)
		}
	}
	// Beeper answers in text alone, but a later version may not.
	encoded, err := json.Marshal(result)
	if cleaned := k.withholdIn(string(encoded)); cleaned != string(encoded) {
		result = new(sdk.CallToolResult)
		err = json.Unmarshal([]byte(cleaned), result)
	}
	return result, err
}

func (k *mediaKeys) withholdIn(text string) string {
	if !strings.Contains(text, "mxc:") {
		return text
	}
	links := sync.OnceValue(func() map[string]string { return attachmentLinks(text) })
	return keyedURL().ReplaceAllStringFunc(text, func(written string) string {
		whole := written
		_ = json.Unmarshal([]byte(`"`+written+`"`), &whole) // outside JSON it has no escapes to undo
		k.keep(whole)
		bare, _, _ := strings.Cut(written, "?")
		return cmp.Or(links()[whole], bare)
	})
}

// attachmentLinks maps the addresses in a page of list_messages to the links that Beeper's searches give for them.
func attachmentLinks(text string) map[string]string {
	var page struct {
		Items []struct {
			ID, ChatID  string
			Attachments []struct{ SrcURL string }
		}
	}
	_ = json.Unmarshal([]byte(text), &page) // any other text has none
	links := map[string]string{}
	for _, message := range page.Items {
		for index, file := range message.Attachments {
			if message.ChatID != "" && message.ID != "" {
				links[file.SrcURL] = fmt.Sprintf("beeper-mcp://attachments/%s/%s/%d", url.PathEscape(message.ChatID), url.PathEscape(message.ID), index)
			}
		}
	}
	return links
}

func (k *mediaKeys) keep(whole string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.kept == nil || len(k.kept) >= maxKeptURLs {
		k.kept = map[string]string{}
	}
	whole = strings.Clone(whole) // or it would keep the whole result
	bare, _, _ := strings.Cut(whole, "?")
	k.kept[bare] = whole
}

// restore gives an address the query that was withheld from it, if any was.
func (k *mediaKeys) restore(shown string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return cmp.Or(k.kept[strings.TrimSpace(shown)], shown)
}
