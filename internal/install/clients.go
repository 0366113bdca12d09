package install

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A System is the computer whose clients are looked for.
type System struct {
	OS       string // as runtime.GOOS
	UserHome string
	Getenv   func(name string) string
	LookPath func(program string) (string, error)
	StateDir string // chatferry's own folder, which takes the backups
}

// ThisSystem describes the running computer.
func ThisSystem(stateDir string) (System, error) {
	home, err := os.UserHomeDir()
	return System{OS: runtime.GOOS, UserHome: home, Getenv: os.Getenv, LookPath: exec.LookPath, StateDir: stateDir}, err
}

// folder returns the folder that a variable names, or its default under the user's home.
func (s System) folder(variable string, fallback ...string) string {
	return cmp.Or(s.Getenv(variable), s.home(fallback...))
}

func (s System) home(names ...string) string {
	return filepath.Join(s.UserHome, filepath.Join(names...))
}

func (s System) xdg(names ...string) string {
	return filepath.Join(s.folder("XDG_CONFIG_HOME", ".config"), filepath.Join(names...))
}

// app returns a path in the folder where desktop programs keep their settings.
func (s System) app(names ...string) string {
	switch s.OS {
	case "darwin":
		return s.home("Library", "Application Support", filepath.Join(names...))
	case "windows":
		return filepath.Join(s.folder("APPDATA", "AppData", "Roaming"), filepath.Join(names...))
	default:
		return s.xdg(names...)
	}
}

// A Client is a program that can start an MCP server.
type Client struct {
	ID   string // for --client
	Name string

	// files lists the config files that the client may read, the usual one first.
	files func(System) []string
	// readsOne is set when the first file hides the others. Otherwise each belongs to another edition.
	readsOne bool
	format   format
	// http gives the entry for a server that is already running, or is nil if the client has no such thing.
	http func(address string) httpEntry
}

// ClaudeCode is the ID of the one client that takes channel events and is set up through its own command.
const ClaudeCode = "claude-code"

var standard = jsonFormat{topKey: "mcpServers"}

var clients = []Client{
	{
		ID: ClaudeCode, Name: "Claude Code", format: jsonFormat{topKey: "mcpServers", kind: "stdio"}, http: typedURL,
		files: func(s System) []string { return []string{filepath.Join(s.folder("CLAUDE_CONFIG_DIR"), ".claude.json")} },
	},
	{
		ID: "claude-desktop", Name: "Claude Desktop", format: standard,
		files: claudeDesktopFiles, readsOne: true,
	},
	{
		ID: "cursor", Name: "Cursor", format: standard, http: plainURL,
		files: func(s System) []string { return []string{s.home(".cursor", "mcp.json")} },
	},
	{
		ID: "vscode", Name: "VS Code", format: jsonFormat{topKey: "servers", kind: "stdio"}, http: typedURL,
		files: func(s System) []string { return []string{s.app("Code", "User", "mcp.json")} },
	},
	{
		ID: "windsurf", Name: "Windsurf", format: standard, http: windsurfURL,
		files: windsurfFiles,
	},
	{
		ID: "kimi", Name: "Kimi Code", format: standard, http: plainURL,
		files: func(s System) []string {
			return []string{filepath.Join(s.folder("KIMI_CODE_HOME", ".kimi-code"), "mcp.json"), s.home(".kimi", "mcp.json")}
		},
	},
	{
		ID: "gemini", Name: "Gemini CLI", format: standard, http: geminiURL,
		files: func(s System) []string { return []string{s.home(".gemini", "settings.json")} },
	},
	{
		ID: "codex", Name: "Codex", format: tomlFormat{}, http: plainURL,
		files: func(s System) []string {
			return []string{filepath.Join(s.folder("CODEX_HOME", ".codex"), "config.toml")}
		},
	},
	{
		ID: "opencode", Name: "OpenCode", format: jsonFormat{topKey: "mcp", kind: openCodeKind}, http: openCodeURL,
		files: openCodeFiles, readsOne: true,
	},
}

// claudeDesktopFiles puts the Windows package's private folder first: where it exists, the usual file is ignored.
func claudeDesktopFiles(s System) []string {
	const name = "claude_desktop_config.json"
	var files []string
	if s.OS == "windows" {
		packages := filepath.Join(s.folder("LOCALAPPDATA", "AppData", "Local"), "Packages")
		entries, _ := os.ReadDir(packages)
		for _, entry := range entries {
			dir := filepath.Join(packages, entry.Name(), "LocalCache", "Roaming", "Claude")
			if strings.HasPrefix(entry.Name(), "Claude_") && exists(dir) {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	return append(files, s.app("Claude", name))
}

// windsurfFiles includes the folder of the newer builds, which go by the name Devin Desktop.
func windsurfFiles(s System) []string {
	devin := s.xdg("devin", "mcp_config.json")
	if s.OS == "windows" {
		devin = s.app("devin", "mcp_config.json")
	}
	return []string{s.home(".codeium", "windsurf", "mcp_config.json"), devin}
}

func openCodeFiles(s System) []string {
	plain, commented := s.xdg("opencode", "opencode.json"), s.xdg("opencode", "opencode.jsonc")
	if exists(commented) {
		return []string{commented, plain}
	}
	return []string{plain}
}

// IDs lists the clients that chatferry knows.
func IDs() []string {
	ids := make([]string, len(clients))
	for i, client := range clients {
		ids[i] = client.ID
	}
	return ids
}

// Find returns the config file of each client on the system. Given IDs, it returns those clients, found or not.
func Find(sys System, ids []string) ([]Target, error) {
	ids = slices.Clone(ids)
	for i, typed := range ids {
		id := strings.ToLower(strings.TrimSpace(typed))
		ids[i] = id
		if !slices.Contains(IDs(), id) {
			return nil, fmt.Errorf("unknown client %q: choose from %s", id, strings.Join(IDs(), ", "))
		}
	}
	var targets []Target
	for _, client := range clients {
		switch {
		case len(ids) == 0:
			targets = append(targets, client.found(sys)...)
		case slices.Contains(ids, client.ID):
			targets = append(targets, client.wanted(sys)...)
		}
	}
	return targets, nil
}

func (c Client) found(sys System) []Target {
	var targets []Target
	for i, file := range c.files(sys) {
		target := Target{Client: c, File: file, sys: sys}
		present := exists(filepath.Dir(file))
		switch {
		case c.ID == ClaudeCode: // its file lies in the home folder, which says nothing
			present = exists(file) || exists(sys.folder("CLAUDE_CONFIG_DIR", ".claude")) || target.claudeCommand() != ""
		case c.readsOne && i > 0: // a hidden file matters only if our entry is still in it
			state, _ := target.Inspect()
			present = state.Installed
		}
		if present {
			targets = append(targets, target)
		}
	}
	return targets
}

// wanted is like found, but falls back on the usual file.
func (c Client) wanted(sys System) []Target {
	if targets := c.found(sys); len(targets) > 0 {
		return targets
	}
	return []Target{{Client: c, File: c.files(sys)[0], sys: sys}}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
