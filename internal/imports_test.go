package internal_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/chatferry/chatferry/"

// layers lists packages from the bottom up. None may import from a layer above its own.
var layers = [][]string{
	{"probe", "upload"},
	{"transcode"},
	{"internal/chat"},
	{"internal/pipeline", "internal/policy"},
	{"internal/outbox", "internal/watch", "internal/triage"},
	{"mcp"},
	{"internal/cli", "internal/fixcli"},
}

// banned lists, by package, the imports that it must not reach even indirectly.
var banned = map[string][]string{
	"cmd/fix-video":    {"modelcontextprotocol", "sqlite", "whatsmeow"},
	"cmd/beeper-watch": {"modelcontextprotocol", "whatsmeow"},
	"cmd/chatferry":    {"beepertest", "watest", "chattest"},
	"internal/outbox":  backends,
	"internal/watch":   backends,
	"internal/triage":  backends,
	"internal/policy":  backends,
	"mcp":              backends,
}

var backends = []string{module + "internal/beeper", module + "internal/whatsapp"}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) })
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...")
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		pkg := strings.TrimPrefix(fields[0], module)
		for _, dep := range fields[1:] {
			if own := layerOf(pkg); own >= 0 && layerOf(strings.TrimPrefix(dep, module)) > own {
				t.Errorf("%s imports %s, which is above it", pkg, dep)
			}
			if slices.ContainsFunc(banned[pkg], func(part string) bool { return strings.Contains(dep, part) }) {
				t.Errorf("%s must not link %s", pkg, dep)
			}
		}
	}
}
