package install

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func foundFiles(t *testing.T, sys System) []string {
	t.Helper()
	targets, err := Find(sys, nil)
	must(t, err)
	var files []string
	for _, target := range targets {
		file, err := filepath.Rel(sys.UserHome, target.File)
		must(t, err)
		files = append(files, filepath.ToSlash(file))
	}
	return files
}

func TestEveryClientIsFoundOnEverySystem(t *testing.T) {
	for goos, dirs := range map[string]struct{ app, devin string }{
		"darwin":  {"Library/Application Support", ".config"},
		"linux":   {".config", ".config"},
		"windows": {"AppData/Roaming", "AppData/Roaming"},
	} {
		sys := newSystem(t, goos)
		if files := foundFiles(t, sys); len(files) > 0 {
			t.Errorf("%s: found %v in an empty home", goos, files)
		}
		want := []string{
			".claude.json", dirs.app + "/Claude/claude_desktop_config.json", ".cursor/mcp.json", dirs.app + "/Code/User/mcp.json",
			".codeium/windsurf/mcp_config.json", dirs.devin + "/devin/mcp_config.json", ".kimi-code/mcp.json", ".kimi/mcp.json",
			".gemini/settings.json", ".codex/config.toml", ".config/opencode/opencode.json",
		}
		for _, file := range append(want, ".claude/settings.json") {
			must(t, os.MkdirAll(filepath.Dir(sys.home(file)), 0o700))
		}
		if diff := cmp.Diff(want, foundFiles(t, sys)); diff != "" {
			t.Errorf("%s\n%s", goos, diff)
		}
	}
}

func TestVariablesMoveAClientsFolder(t *testing.T) {
	for _, c := range []struct{ goos, id, variable, want string }{
		{"linux", ClaudeCode, "CLAUDE_CONFIG_DIR", ".claude.json"},
		{"linux", "codex", "CODEX_HOME", "config.toml"},
		{"linux", "kimi", "KIMI_CODE_HOME", "mcp.json"},
		{"linux", "vscode", "XDG_CONFIG_HOME", "Code/User/mcp.json"},
		{"windows", "vscode", "APPDATA", "Code/User/mcp.json"},
	} {
		sys := newSystem(t, c.goos)
		sys.Getenv = func(name string) string { return map[string]string{c.variable: sys.home("moved")}[name] }
		wantText(t, targetOf(t, sys, c.id).File, sys.home("moved", c.want))
	}
}

func TestAFileThatAnotherHidesCountsOnlyWhileItHoldsOurEntry(t *testing.T) {
	for _, c := range []struct{ id, usual, preferred string }{
		{
			"claude-desktop", "AppData/Roaming/Claude/claude_desktop_config.json",
			"AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
		},
		{"opencode", ".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"},
	} {
		sys := newSystem(t, "windows")
		write(t, sys.home(c.usual), "{}")
		usual := targetOf(t, sys, c.id)
		install(t, usual, server)
		write(t, sys.home(c.preferred), "{}")
		wantText(t, strings.Join(foundFiles(t, sys), " "), c.preferred+" "+c.usual)
		uninstall(t, usual)
		wantText(t, strings.Join(foundFiles(t, sys), " "), c.preferred)
	}
}

func TestAnUnknownClientIsRefusedWithTheChoices(t *testing.T) {
	if _, err := Find(newSystem(t, "linux"), []string{"emacs"}); err == nil || !strings.Contains(err.Error(), "claude-code, claude-desktop") {
		t.Errorf("got %v", err)
	}
}

func TestHTTPSnippetsUseEachClientsOwnKeys(t *testing.T) {
	const headers = `"headers":{"Authorization":"Bearer T"}`
	want := map[string]string{
		ClaudeCode: `{"mcpServers":{"chatferry":{"type":"http","url":"U",` + headers + `}}}`,
		"cursor":   `{"mcpServers":{"chatferry":{"url":"U",` + headers + `}}}`,
		"vscode":   `{"servers":{"chatferry":{"type":"http","url":"U",` + headers + `}}}`,
		"windsurf": `{"mcpServers":{"chatferry":{"serverUrl":"U",` + headers + `}}}`,
		"kimi":     `{"mcpServers":{"chatferry":{"url":"U",` + headers + `}}}`,
		"gemini":   `{"mcpServers":{"chatferry":{"httpUrl":"U",` + headers + `}}}`,
		"opencode": `{"mcp":{"chatferry":{"type":"remote","url":"U",` + headers + `,"oauth":false}}}`,
		"codex":    "[mcp_servers.chatferry]\nurl = \"U\"\nhttp_headers = { \"Authorization\" = \"Bearer T\" }\n",
	}
	got := map[string]string{}
	for _, snippet := range HTTPSnippets(newSystem(t, "linux"), "U", "T") {
		got[snippet.Client] = snippet.Text
		if compact, err := json.Marshal(json.RawMessage(snippet.Text)); err == nil {
			got[snippet.Client] = string(compact)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheManualHasTheLinksAndEveryClient(t *testing.T) {
	manual := read(t, filepath.Join("..", "..", "docs", "install.md"))
	const onThePath = `{"command":"chatferry","args":[]}` // a link cannot know where the program was put
	wanted := []string{
		"(https://cursor.com/en/install-mcp?name=" + Name + "&config=" + url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(onThePath))) + ")",
		"(https://vscode.dev/redirect/mcp/install?name=" + Name + "&config=" + url.QueryEscape(onThePath) + ")",
	}
	for _, client := range clients {
		wanted = append(wanted, "| `"+client.ID+"` | "+client.Name)
	}
	for _, want := range wanted {
		if !strings.Contains(manual, want) {
			t.Errorf("docs/install.md lacks %s", want)
		}
	}
}
