package mcp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/doctest"
	"github.com/chatferry/chatferry/mcp"
)

// The reference is also the snapshot of the schemas: a change to any tool shows in its diff.
func TestEveryToolIsDocumented(t *testing.T) {
	w := apptest.New(t)
	server, _ := newServer(w, everything)
	defer server.Close()
	var page strings.Builder
	var safe []string
	for _, toolset := range mcp.AllToolsets {
		fmt.Fprintf(&page, "\n## %s\n", toolset)
		for _, tool := range server.ToolsIn(toolset) {
			documentTool(&page, tool)
			if tool.Annotations.ReadOnlyHint || !*tool.Annotations.OpenWorldHint {
				safe = append(safe, fmt.Sprintf("%q", "mcp__chatferry__"+tool.Name))
			}
		}
	}
	fmt.Fprintf(&page, "\n## An allowlist for Claude Code\n\nThese tools only read, or change only this computer. "+
		"With them in `.claude/settings.json`, Claude Code still asks before anything reaches a chat.\n\n"+
		"```json\n{\"permissions\": {\"allow\": [\n  %s\n]}}\n```\n", strings.Join(safe, ",\n  "))
	doctest.Match(t, "../docs/tools.md", page.String())
}

func documentTool(page *strings.Builder, tool *sdk.Tool) {
	effect := "Changes only this computer."
	switch hints := tool.Annotations; {
	case hints.ReadOnlyHint:
		effect = "Only reads."
	case *hints.DestructiveHint:
		effect = "Cannot be undone."
	case *hints.OpenWorldHint:
		effect = "Changes a chat."
	}
	fmt.Fprintf(page, "\n### %s\n\n%s *%s*\n", tool.Name, tool.Description, effect)
	schema := tool.InputSchema.(*jsonschema.Schema)
	if len(schema.Properties) > 0 {
		page.WriteString("\n| Argument | Type | Meaning |\n|---|---|---|\n")
	}
	for _, name := range schema.PropertyOrder {
		label := "`" + name + "`"
		if slices.Contains(schema.Required, name) {
			label = "**" + label + "**"
		}
		fmt.Fprintf(page, "| %s | %s | %s |\n", label, typeInWords(schema.Properties[name]), schema.Properties[name].Description)
	}
}

func typeInWords(schema *jsonschema.Schema) string {
	switch {
	case schema.Items != nil:
		return "list of " + typeInWords(schema.Items)
	case schema.Enum != nil:
		return "`" + strings.ReplaceAll(strings.Trim(fmt.Sprint(schema.Enum), "[]"), " ", "`, `") + "`"
	case schema.Maximum != nil:
		return fmt.Sprintf("%.0f to %.0f", *schema.Minimum, *schema.Maximum)
	}
	return schema.Type
}
