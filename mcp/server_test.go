package mcp_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/mcp"
)

var everything = setup{server: mcp.Options{Toolsets: mcp.AllToolsets, Channel: true}}

func schemaOf(t *testing.T, tool *sdk.Tool) (schema jsonschema.Schema) {
	t.Helper()
	encoded, _ := json.Marshal(tool.InputSchema)
	if err := json.Unmarshal(encoded, &schema); err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestSchemasSuitEveryClient(t *testing.T) {
	plainName := regexp.MustCompile(`^[a-z0-9_]{1,40}$`)
	for _, tool := range connect(t, apptest.New(t), everything).tools() {
		schema := schemaOf(t, tool)
		if !plainName.MatchString(tool.Name) || tool.Description == "" || len(tool.Description) > 2000 || tool.OutputSchema != nil || tool.Annotations == nil ||
			schema.Type != "object" || len(schema.OneOf)+len(schema.AnyOf)+len(schema.AllOf) > 0 {
			t.Errorf("%s: %+v", tool.Name, tool)
		}
		for name, property := range schema.Properties {
			if property.Type == "" || property.Type == "object" || property.Type == "array" && (property.Items == nil || property.Items.Type == "") {
				t.Errorf("%s.%s is not flat with one type", tool.Name, name)
			}
		}
	}
}

func TestTheToolListAndInstructionsStaySmall(t *testing.T) {
	w := apptest.New(t)
	for limit, s := range map[int]setup{12_000: {}, 36_000: everything} {
		c := connect(t, w, s)
		encoded, _ := json.Marshal(c.tools())
		t.Logf("%d tools take %d bytes", len(c.tools()), len(encoded))
		if instructions := c.InitializeResult().Instructions; len(encoded) >= limit || instructions == "" || len(instructions) > 2000 {
			t.Errorf("%d bytes of tools, over %d, or %d of instructions", len(encoded), limit, len(instructions))
		}
	}
}

func TestReadOnlyKeepsOnlyWhatChangesNoChat(t *testing.T) {
	readOnly := everything
	readOnly.server.ReadOnly = true
	var names []string
	for _, tool := range connect(t, apptest.New(t), readOnly).tools() {
		if names = append(names, tool.Name); !tool.Annotations.ReadOnlyHint && *tool.Annotations.OpenWorldHint {
			t.Errorf("%s is still there", tool.Name)
		}
	}
	if !slices.Contains(names, "download_attachment") || slices.Contains(names, "send_file") {
		t.Errorf("got %q", names)
	}
}
