package outbox

import (
	"path/filepath"
	"strings"
	"testing"
)

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"mxc://server/id?key", "localmxc://a/..", "beeper-mcp://attachments/!a%2Fb:c/12/0", "file:///a", "mxc://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		source, err := parseURL(typed)
		switch {
		case err != nil:
		case source.URL == "" && (source.ChatID == "" || source.MessageID == "" || source.Index < 0):
			t.Errorf("%q names nothing: %+v", typed, source)
		case source.URL != "" && (strings.Contains(source.URL, "?") || !filepath.IsLocal(source.Name)):
			t.Errorf("%q keeps its query or leaves its folder: %+v", typed, source)
		}
	})
}
