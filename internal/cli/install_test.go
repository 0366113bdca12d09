package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/install"
)

// A desk is a world in which Cursor and Gemini CLI are the only clients.
type desk struct {
	*apptest.World
	cursor, gemini string
}

const (
	cursorFile = `{"mcpServers": {"files": {"command": "npx", "args": ["beeper-mcp-addon"]}}}`
	geminiFile = `{"mcpServers": {"beeper": {"httpUrl": "http://localhost:23373/v0/mcp"}}}`
)

func worldWithoutClients(t *testing.T) *apptest.World {
	t.Helper()
	w := apptest.New(t)
	for _, name := range []string{"PATH", "APPDATA", "LOCALAPPDATA", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "KIMI_CODE_HOME"} {
		t.Setenv(name, "")
	}
	return w
}

func newDesk(t *testing.T) desk {
	t.Helper()
	w := worldWithoutClients(t)
	return desk{w, w.Write(".cursor/mcp.json", []byte(cursorFile)), w.Write(".gemini/settings.json", []byte(geminiFile))}
}

func clientText(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func entryIn(t *testing.T, file string) install.Server {
	t.Helper()
	var config struct{ MCPServers map[string]install.Server }
	if err := json.Unmarshal([]byte(clientText(t, file)), &config); err != nil {
		t.Fatal(err)
	}
	return config.MCPServers[install.Name]
}

func wantEntryArgs(t *testing.T, file string, want ...string) {
	t.Helper()
	if entry := entryIn(t, file); !filepath.IsAbs(entry.Command) || !slices.Equal(entry.Args, want) {
		t.Errorf("%s starts %q %q, want the arguments %q", file, entry.Command, entry.Args, want)
	}
}

func (d desk) wantUntouched(t *testing.T) {
	t.Helper()
	if cursor, gemini := clientText(t, d.cursor), clientText(t, d.gemini); cursor != cursorFile || gemini != geminiFile {
		t.Errorf("the files are now\n%s\n%s", cursor, gemini)
	}
}

func TestInstallProposesTheProxyOnlyWhereBeepersServerIsMissing(t *testing.T) {
	d := newDesk(t)
	runTyping(t, "\nwhat?\nY\nyes\n", "install", "--no-login").expect(0, "Add chatferry to Cursor?", "(--proxy)?", `replaces the "files" entry`)
	wantEntryArgs(t, d.cursor, "--proxy")
	wantEntryArgs(t, d.gemini)

	run(t, "install", "--no-login").expect(0, "Cursor: unchanged", "Gemini CLI: unchanged")
	runTyping(t, "y\ny\n", "uninstall").expect(0, "Cursor: removed", "chatferry logout")
	d.wantUntouched(t)
	run(t, "uninstall").expect(0, "No client has")
}

func TestInstallChangesNothingWithoutAYes(t *testing.T) {
	d := newDesk(t)
	runTyping(t, "n\nno\n", "install").expect(0, "Cursor: skipped")
	run(t, "install").expect(2, "add --yes")
	run(t, "install", "--dry-run").expect(0, "Cursor: would be installed", "add --proxy")
	d.wantUntouched(t)
	if _, err := os.Stat(filepath.Join(d.Home, "backups")); err == nil || d.Beeper.Requests() > 0 {
		t.Errorf("made a backup, or %d requests", d.Beeper.Requests())
	}
}

func TestInstallRefusesFlagsThatWouldStopTheServer(t *testing.T) {
	d := newDesk(t)
	run(t, "install", "--yes", "--client", "emacs").expect(2, "claude-code")
	run(t, "install", "--yes", "--toolsets", "chat").expect(2, "not a toolset")
	run(t, "install", "--yes", "--proxy", "--backend", "whatsapp").expect(2, "--backend beeper")
	run(t, "install", "--yes", "--config", "~/missing.json").expect(1, "missing.json")
	d.wantUntouched(t)
}

func TestInstallingAgainKeepsTheFlagsThatAreNotGivenAnew(t *testing.T) {
	d := newDesk(t)
	rights := d.Write("rights.json", []byte(`{"allowed": []}`))
	again := func(flags ...string) {
		run(t, append([]string{"install", "--client", "Cursor", "--yes", "--no-login"}, flags...)...).expect(0)
	}
	again("--config", "~/rights.json", "--read-only", "--proxy", "--toolsets", "chats,voice")
	again("--channel")
	wantEntryArgs(t, d.cursor, "--config", rights, "--toolsets", "chats,voice", "--proxy", "--channel", "--read-only")
	again("--backend", "whatsapp", "--read-only=false", "--config=", "--toolsets=")
	wantEntryArgs(t, d.cursor, "--backend", "whatsapp", "--channel")
}

func TestABrokenClientFileIsLeftAloneAndTheOthersAreSetUp(t *testing.T) {
	d := newDesk(t)
	d.Write(".cursor/mcp.json", []byte("{oops"))
	reports := objects[struct{ Client, Status, Backup, Error string }](run(t, "install", "--yes", "--no-login", "--json").expect(1))
	if len(reports) != 2 || reports[0].Status != "failed" || !strings.Contains(reports[0].Error, "line 1") || reports[1].Status != "installed" {
		t.Fatalf("got %+v", reports)
	}
	if clientText(t, d.cursor) != "{oops" || clientText(t, reports[1].Backup) != geminiFile {
		t.Error("the broken file changed, or the backup is not the original")
	}
	run(t, "uninstall", "--yes").expect(0, "Gemini CLI: removed")
	d.Write(".cursor/mcp.json", []byte(`{"mcpServers": {"chatferry": {`))
	run(t, "uninstall", "--yes").expect(1, "left alone")
}

func TestInstallWithNoClientSaysWhatToDo(t *testing.T) {
	w := worldWithoutClients(t)
	run(t, "install", "--yes").expect(1, "no MCP client was found", "--client")
	run(t, "install", "--yes", "--no-login", "--client", "cursor").expect(0)
	wantEntryArgs(t, filepath.Join(w.UserHome, ".cursor", "mcp.json"))
}

func TestTheInstalledEntryStartsAServerWithTheShellsSettingsButNotItsToken(t *testing.T) {
	d := newDesk(t)
	t.Setenv("CHATFERRY_HARDWARE", "off")
	result := run(t, "install", "--yes", "--no-login", "--read-only").expect(0, "never written")
	entry := entryIn(t, d.cursor)
	if strings.Contains(clientText(t, d.cursor)+result.stdout+result.stderr, d.Beeper.Token) || entry.Env["BEEPER_URL"] != d.Beeper.URL || entry.Env["CHATFERRY_HARDWARE"] != "off" {
		t.Fatalf("got %+v", entry)
	}

	server := exec.CommandContext(t.Context(), entry.Command, entry.Args...)
	server.Env = []string{asProgram + "=1", "HOME=" + d.UserHome, "USERPROFILE=" + d.UserHome}
	for name, value := range entry.Env {
		server.Env = append(server.Env, name+"="+value)
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	list, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	offers := func(name string) bool {
		return slices.ContainsFunc(list.Tools, func(tool *sdk.Tool) bool { return tool.Name == name })
	}
	if !offers("download_attachment") || offers("send_file") {
		t.Error("the server is not a read-only one")
	}
}
