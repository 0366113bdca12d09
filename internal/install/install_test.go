package install

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var server = Server{
	Command: `C:\Users\Zoë & "Co"\chatferry.exe`,
	Args:    []string{"--proxy", "--config", "/a b/config.json"},
	Env:     map[string]string{"CHATFERRY_HOME": "/state"},
}

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func newSystem(t *testing.T, goos string) System {
	t.Helper()
	return System{
		OS: goos, UserHome: t.TempDir(), StateDir: t.TempDir(),
		Getenv:   func(string) string { return "" },
		LookPath: func(string) (string, error) { return "", exec.ErrNotFound },
	}
}

func targetOf(t failer, sys System, id string) Target {
	t.Helper()
	targets, err := Find(sys, []string{id})
	must(t, err)
	return targets[0]
}

func write(t failer, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func read(t failer, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func install(t *testing.T, target Target, server Server) (backup string) {
	t.Helper()
	change, err := target.Install(server)
	must(t, err)
	backup, err = change.Apply(t.Context())
	must(t, err)
	if state, err := target.Inspect(); err != nil || !state.Starts(server) {
		t.Fatalf("after install: %+v, %v", state, err)
	}
	return backup
}

func uninstall(t *testing.T, target Target) {
	t.Helper()
	change, err := target.Uninstall()
	must(t, err)
	_, err = change.Apply(t.Context())
	must(t, err)
}

func wantText(t failer, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%q\nwant\n%q", got, want)
	}
}

var jsonFiles = map[string]string{
	"empty":            "",
	"only a BOM":       bom,
	"only blanks":      " \r\n",
	"only a comment":   "// nothing yet",
	"empty object":     "{}",
	"no top key":       "{\n    \"theme\": \"dark\"\n}\n",
	"empty top key":    `{"TOP": {}}`,
	"null top key":     `{"TOP": null}`,
	"one line":         `{"TOP":{"a":{"command":"a"}},"z":1}`,
	"BOM, CRLF, tabs":  bom + "{\r\n\t\"TOP\": {\r\n\t\t\"a\": {} // why\r\n\t}\r\n}",
	"trailing commas":  "{\n  \"TOP\": {\n    \"a\": {},\n    /* \"chatferry\": {} */\n  },\n} // end",
	"a project's ours": `{"projects": {"/p": {"TOP": {"chatferry": {"command": "x"}}}}}`,
}

var tomlFiles = map[string]string{
	"empty":              "",
	"only a BOM":         bom,
	"no final newline":   `model = "o3" # why`,
	"BOM and CRLF":       bom + "# top\r\n[mcp_servers.a]\r\ncommand = 'a'\r\n\r\n[mcp_servers.a.env]\r\nK = 'v'\r\n\r\n\r\n",
	"empty top table":    "[mcp_servers]\n",
	"dotted and inline":  "[mcp_servers]\na.command = 'a'\nb = { command = 'b' }\n[[hooks]]\n",
	"header in a string": "notes = '''\n[mcp_servers.chatferry]\n'''\n",
}

func TestInstallThenUninstallGivesEachFileBackByteForByte(t *testing.T) {
	for _, client := range clients {
		files, topKey := tomlFiles, ""
		if f, ok := client.format.(jsonFormat); ok {
			files, topKey = jsonFiles, f.topKey
		}
		for name, original := range files {
			t.Run(client.ID+"/"+name, func(t *testing.T) {
				t.Parallel()
				target, original := targetOf(t, newSystem(t, "linux"), client.ID), strings.ReplaceAll(original, "TOP", topKey)
				write(t, target.File, original)
				wantText(t, read(t, install(t, target, server)), original)
				install(t, target, Server{Command: "/moved/chatferry"})
				uninstall(t, target)
				wantText(t, read(t, target.File), original)
			})
		}
	}
}

func TestAFileAndFoldersThatInstallMadeAreRemovedAgain(t *testing.T) {
	for _, goos := range []string{"darwin", "linux", "windows"} {
		sys := newSystem(t, goos)
		for _, id := range IDs() {
			install(t, targetOf(t, sys, id), server)
			uninstall(t, targetOf(t, sys, id))
			if left, _ := os.ReadDir(sys.UserHome); len(left) > 0 {
				t.Errorf("%s on %s left %v", id, goos, left)
			}
		}
	}
}

func TestALinkedFileKeepsItsLinkAndMode(t *testing.T) {
	sys := newSystem(t, "linux")
	target, linked := targetOf(t, sys, ClaudeCode), sys.home("dotfiles", "claude.json")
	write(t, linked, "{}")
	must(t, os.Chmod(linked, 0o640))
	must(t, os.Symlink(linked, target.File))

	backup := install(t, target, server)
	if !strings.Contains(read(t, linked), Name) {
		t.Error("the entry did not reach the linked file")
	}
	uninstall(t, target)
	wantText(t, read(t, linked), "{}")
	_, err := os.Readlink(target.File)
	must(t, err)
	for path, want := range map[string]fs.FileMode{linked: 0o640, backup: 0o600} {
		if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
		}
	}
}

func TestEditsMadeSinceInstallSurviveUninstall(t *testing.T) {
	target := targetOf(t, newSystem(t, "linux"), "cursor")
	const original = "{\n  \"mcpServers\": {\n    \"a\": {} // why\n  }\n}\n"
	write(t, target.File, original)
	install(t, target, server)
	write(t, target.File, "// mine\n"+read(t, target.File))
	install(t, target, Server{Command: "/moved/chatferry"})
	uninstall(t, target)
	wantText(t, read(t, target.File), "// mine\n"+original)
}

func TestInstallingTwiceChangesNothing(t *testing.T) {
	for _, id := range IDs() {
		target := targetOf(t, newSystem(t, "linux"), id)
		install(t, target, server)
		if change, err := target.Install(server); err != nil || change.Needed() {
			t.Errorf("%s: needed %v, %v", id, change.Needed(), err)
		}
	}
}

func TestAFileThatCannotBeEditedSafelyIsRefusedWithTheReason(t *testing.T) {
	for _, c := range []struct{ id, text, want string }{
		{"cursor", "{\n\"mcpServers\": {,}}", "line 2"},
		{"cursor", "\xff\xfe{\x00}\x00", "not valid JSON"},
		{"cursor", `[]`, "does not hold a JSON object"},
		{"cursor", `{"mcpServers": []}`, `"mcpServers" is not an object`},
		{"cursor", `{"mcpServers": {"chatferry": {"url": "http://127.0.0.1:7778/mcp"}}}`, "uninstall --client cursor"},
		{"cursor", `{"mcpServers": {"chatferry": {"command": "x", "env": 1}}}`, "has no object to go in"},
		{"codex", "a = 1\n[broken", "line 2"},
		{"codex", "mcp_servers = { a = { command = 'a' } }", "by hand"},
	} {
		target := targetOf(t, newSystem(t, "linux"), c.id)
		write(t, target.File, c.text)
		if _, err := target.Install(server); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), target.File) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAReadOnlyFileIsRefused(t *testing.T) {
	target := targetOf(t, newSystem(t, "linux"), "cursor")
	write(t, target.File, "{}")
	must(t, os.Chmod(target.File, 0o444))
	if _, err := target.Install(server); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatChangedMeanwhileIsNotWrittenOver(t *testing.T) {
	target := targetOf(t, newSystem(t, "linux"), "cursor")
	change, err := target.Install(server)
	must(t, err)
	write(t, target.File, `{"new": 1}`)
	if _, err := change.Apply(t.Context()); err == nil {
		t.Error("no error")
	}
	wantText(t, read(t, target.File), `{"new": 1}`)
}

func TestInspectNoticesBeepersServerAndTheToolsWeReplace(t *testing.T) {
	for _, c := range []struct {
		id, text string
		want     State
	}{
		{"cursor", `{"mcpServers": {"b": {"url": "http://localhost:23373/v0/mcp"}}}`, State{HasBeeper: true}},
		{"cursor", `{"mcpServers": {"b": {"url": "https://example.com/v0/mcp" /* was localhost:23373 */}}}`, State{}},
		{"cursor", `{"mcpServers": {"files": {"command": "npx", "args": ["-y", "beeper-mcp-addon@latest"]}}}`, State{Replaced: []string{"files"}}},
		{"codex", "[mcp_servers.old]\nargs = ['/x/beeper-mcp-file-proxy/index.js']\nenv.URL = 'http://localhost:23373'", State{Replaced: []string{"old"}}},
		{"codex", "[mcp_servers.beeper]\nurl = 'http://localhost:23374/v0/mcp'", State{HasBeeper: true}},
	} {
		target := targetOf(t, newSystem(t, "linux"), c.id)
		write(t, target.File, c.text)
		got, err := target.Inspect()
		must(t, err)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s\n%s", c.text, diff)
		}
	}
}

// TestMain lets the test binary stand in for Claude Code's command: it logs its arguments, and refuses the word "refuse".
func TestMain(m *testing.M) {
	log := os.Getenv("FAKE_CLAUDE_LOG")
	if log == "" {
		os.Exit(m.Run())
	}
	earlier, _ := os.ReadFile(log)
	line := strings.Join(os.Args[1:], " ") + os.Getenv("BEEPER_ACCESS_TOKEN") + "\n"
	if os.WriteFile(log, append(earlier, line...), 0o600) != nil || strings.Contains(line, "refuse") {
		os.Stderr.WriteString("no, thanks\n")
		os.Exit(1)
	}
}

func TestClaudeCodeIsChangedThroughItsOwnCommand(t *testing.T) {
	sys, log := newSystem(t, "linux"), filepath.Join(t.TempDir(), "log")
	sys.LookPath = func(string) (string, error) { return os.Executable() }
	t.Setenv("FAKE_CLAUDE_LOG", log)
	t.Setenv("BEEPER_ACCESS_TOKEN", "s3cret")
	target := targetOf(t, sys, ClaudeCode)
	const entry = `{"type":"stdio","command":"old","args":[],"timeout":5}`
	const original = `{"mcpServers":{"chatferry":` + entry + `}}`
	write(t, target.File, original)

	var errs []error
	for _, command := range []string{"new", "refuse"} {
		change, err := target.Install(Server{Command: command})
		must(t, err)
		_, err = change.Apply(t.Context())
		errs = append(errs, err)
	}
	uninstall(t, target)

	if errs[0] != nil || errs[1] == nil || !strings.Contains(errs[1].Error(), "no, thanks") {
		t.Errorf("got %v", errors.Join(errs...))
	}
	const remove = "mcp remove --scope user chatferry\n"
	add := func(command string) string {
		return "mcp add-json --scope user chatferry " + strings.Replace(entry, "old", command, 1) + "\n"
	}
	wantText(t, read(t, log), remove+add("new")+remove+add("refuse")+add("old")+remove)
	wantText(t, read(t, target.File), original)
}

func TestATokenInClaudeCodesEntryNeverBecomesAnArgument(t *testing.T) {
	sys, log := newSystem(t, "linux"), filepath.Join(t.TempDir(), "log")
	sys.LookPath = func(string) (string, error) { return os.Executable() }
	t.Setenv("FAKE_CLAUDE_LOG", log)
	target := targetOf(t, sys, ClaudeCode)
	write(t, target.File, `{"mcpServers":{"chatferry":{"command":"old","env":{"BEEPER_ACCESS_TOKEN":"s3cret"}}}}`)
	install(t, target, server)
	if exists(log) || !strings.Contains(read(t, target.File), "s3cret") {
		t.Error("the command was run, or the entry lost its token")
	}
}
