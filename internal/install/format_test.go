package install

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestANewEntryFollowsTheFilesStyle(t *testing.T) {
	server := Server{Command: "/bin/chatferry", Args: []string{"--proxy"}, Env: map[string]string{"K": "v"}}
	for _, c := range []struct{ id, before, want string }{
		{"vscode", "{\r\n\t\"servers\": {\r\n\t\t\"a\": {} // why\r\n\t}\r\n}", strings.ReplaceAll(`{
	"servers": {
		"a": {}, // why
		"chatferry": {
			"type": "stdio",
			"command": "/bin/chatferry",
			"args": ["--proxy"],
			"env": {
				"K": "v"
			}
		}
	}
}`, "\n", "\r\n")},
		{"opencode", "", `{
  "mcp": {
    "chatferry": {
      "type": "local",
      "command": ["/bin/chatferry", "--proxy"],
      "environment": {
        "K": "v"
      }
    }
  }
}
`},
		{"codex", "model = 'o3'", `model = 'o3'

[mcp_servers.chatferry]
command = "/bin/chatferry"
args = ["--proxy"]
env = { "K" = "v" }
`},
	} {
		got, err := targetOf(t, newSystem(t, "linux"), c.id).Client.format.put(c.before, server)
		must(t, err)
		wantText(t, got, c.want)
	}
}

func TestAnUpdateKeepsWhatTheUserAddedToOurEntry(t *testing.T) {
	got, err := standard.put(`{"mcpServers": {"chatferry": {"command": "old", /* why */ "args": [1], "env": {"N": 1}, "timeout": 5}}}`, Server{Command: "new"})
	must(t, err)
	wantText(t, got, `{"mcpServers": {"chatferry": {"command": "new", /* why */ "args": [], "env": {"N": 1}, "timeout": 5}}}`)

	const before = "[mcp_servers.chatferry]\ncommand = 'old'\nargs = [\n'a', # ]\n]\n# why\ntool_timeout_sec = 5\n\n[mcp_servers.chatferry.env]\nN = '1'\n"
	got, err = tomlFormat{}.put(before, Server{Command: "new", Env: map[string]string{"K": "v"}})
	must(t, err)
	wantText(t, got, "[mcp_servers.chatferry]\ncommand = \"new\"\nargs = []\nenv = { \"K\" = \"v\", \"N\" = \"1\" }\n# why\ntool_timeout_sec = 5\n")
}

func TestRemovingFromTOMLTakesSubTablesAndNothingElse(t *testing.T) {
	got, err := tomlFormat{}.remove(`a = 1

[ mcp_servers . "chatferry" ] # ours
command = """
[x]"""

# about the next one
[mcp_servers.chatferry-two]
command = "b"

[mcp_servers.chatferry.env]
K = "v"`)
	must(t, err)
	wantText(t, got, "a = 1\n\n# about the next one\n[mcp_servers.chatferry-two]\ncommand = \"b\"\n")
}

// drawJSON lays out a file with these servers, with any mix of blanks and comments between its tokens.
func drawJSON(t *rapid.T, names []string) string {
	gaps := rapid.SampledFrom([]string{"", " ", "\n", "\r\n\t", "\n\n  ", " // a, {comment} \n", "// b\r\n", "/* , } */"})
	gap := func() string { return gaps.Draw(t, "gap") + gaps.Draw(t, "gap") }
	object := func(members []string) string {
		text := "{" + gap() + strings.Join(members, ","+gap())
		if len(members) > 0 && rapid.Bool().Draw(t, "trailing comma") {
			text += "," + gap()
		}
		return text + "}"
	}
	pair := func(key, value string) string { return quote(key) + gap() + ":" + gap() + value + gap() }
	var servers []string
	for _, name := range names {
		servers = append(servers, pair(name, `{"command": "x // y"}`))
	}
	top := rapid.Permutation([]string{pair("theme", "1"), pair("mcpServers", object(servers))}).Draw(t, "order")
	return rapid.SampledFrom([]string{"", bom}).Draw(t, "bom") + gap() + object(top) + gap()
}

func drawTOML(t *rapid.T, names []string) string {
	filler := rapid.SampledFrom([]string{"", "\n", "\n\n", "# [mcp_servers.chatferry]\n"})
	parts := []string{rapid.SampledFrom([]string{"", bom}).Draw(t, "bom"), "s = '''\n[mcp_servers.chatferry]\n'''\n"}
	for _, table := range []string{"[mcp_servers.%s]\ncommand = 'x'\n", " [mcp_servers.'%s'.env] # c\nK = \"\"\"\nv\"\"\"\n"} {
		for _, name := range names {
			parts = append(parts, filler.Draw(t, "filler"), fmt.Sprintf(table, name))
		}
	}
	return strings.ReplaceAll(strings.Join(parts, ""), "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline"))
}

func forEachFormat(t *testing.T, names []string, check func(t *rapid.T, f format, text string)) {
	t.Helper()
	for f, draw := range map[format]func(*rapid.T, []string) string{standard: drawJSON, tomlFormat{}: drawTOML} {
		rapid.Check(t, func(t *rapid.T) {
			check(t, f, draw(t, rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).Draw(t, "names")))
		})
	}
}

func TestRemovingUndoesAddingEvenWithoutAnUndoRecord(t *testing.T) {
	forEachFormat(t, []string{"a", "b", "chatferry2"}, func(t *rapid.T, f format, text string) {
		server := Server{Command: "/" + rapid.String().Draw(t, "command"), Args: rapid.SliceOf(rapid.String()).Draw(t, "args")}
		added, err := f.put(text, server)
		must(t, err)
		entries, ours, err := f.read(added)
		must(t, err)
		if !(State{Server: ours}).Starts(server) {
			t.Fatalf("read back %+v", ours)
		}
		removed, err := f.remove(added)
		must(t, err)
		if len(entries) == 1 { // an empty list of servers may have been given a line break
			removed, text = strings.Join(strings.Fields(removed), ""), strings.Join(strings.Fields(text), "")
		}
		wantText(t, removed, text)
	})
}

func TestRemovingFromAnyPositionKeepsTheOtherEntries(t *testing.T) {
	forEachFormat(t, []string{"a", "b", Name}, func(t *rapid.T, f format, text string) {
		want, _, err := f.read(text)
		must(t, err)
		delete(want, Name)
		removed, err := f.remove(text)
		must(t, err)
		if got, _, err := f.read(removed); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %v, %v from\n%s", got, err, removed)
		}
	})
}

func FuzzEditingKeepsTheOtherEntries(f *testing.F) {
	for _, files := range []map[string]string{jsonFiles, tomlFiles} {
		for _, text := range files {
			f.Add(strings.ReplaceAll(text, "TOP", standard.topKey))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []format{standard, tomlFormat{}} {
			before, _, err := format.read(text)
			if err != nil {
				continue
			}
			added, _ := format.put(text, server)
			removed, _ := format.remove(text)
			wantOthersKept(t, format, before, added)
			wantOthersKept(t, format, before, removed)
		}
	})
}

func wantOthersKept(t *testing.T, f format, before map[string]string, edited string) {
	t.Helper()
	after, _, err := f.read(edited)
	if err != nil || edited == "" {
		return // Change.check refuses these
	}
	for name, entry := range before {
		if kept, ok := after[name]; name != Name && (!ok || strings.TrimSpace(kept) != strings.TrimSpace(entry)) {
			t.Fatalf("%q changed in\n%s", name, edited)
		}
	}
}
