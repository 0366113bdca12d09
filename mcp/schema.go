package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chatferry/chatferry/internal/chat"
)

// input is a tool's arguments. Its schema comes from In's fields: one is required unless its JSON tag says
// omitempty, and the tags jsonschema (a description), enum ("a,b") and range ("1,100") say the rest.
type input[In any] struct {
	schema   *jsonschema.Schema
	resolved func() (*jsonschema.Resolved, error)
}

func newInput[In any]() input[In] {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err) // a mistake in a tool's declaration
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[In]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if property := schema.Properties[name]; property != nil {
			refine(property, field.Tag)
		}
	}
	return input[In]{schema, sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) })}
}

func refine(property *jsonschema.Schema, tag reflect.StructTag) {
	if len(property.Types) > 0 {
		// Gemini refuses a list of types, such as ["null","array"].
		property.Type, property.Types = property.Types[len(property.Types)-1], nil
	}
	if property.Items != nil {
		property = property.Items
	}
	if words, ok := tag.Lookup("enum"); ok {
		for word := range strings.SplitSeq(words, ",") {
			property.Enum = append(property.Enum, word)
		}
	}
	if bounds, ok := tag.Lookup("range"); ok {
		property.Minimum, property.Maximum = new(float64), new(float64)
		if _, err := fmt.Sscanf(bounds, "%g,%g", property.Minimum, property.Maximum); err != nil {
			panic(err)
		}
	}
}

var schemaPath = regexp.MustCompile(`validating (root: |/properties/)`)

// decode validates arguments.
func (i input[In]) decode(arguments json.RawMessage) (in In, err error) {
	resolved, err := i.resolved()
	if err != nil {
		return in, err
	}
	given, err := givenArguments(arguments)
	if err != nil {
		return in, err
	}
	cleaned, _ := json.Marshal(given) // it was JSON a moment ago
	var instance any
	if err = json.Unmarshal(cleaned, &instance); err == nil {
		err = resolved.Validate(instance)
	}
	if err == nil {
		err = json.Unmarshal(cleaned, &in)
	}
	if err != nil {
		return in, chat.Errorf(chat.Validation, "%s; the arguments are %s", schemaPath.ReplaceAllString(err.Error(), ""), cmp.Or(strings.Join(i.schema.PropertyOrder, ", "), "none"))
	}
	return in, nil
}

// givenArguments reads a call's arguments. Models often send null for what they mean to leave out, so that is how it counts.
func givenArguments(raw json.RawMessage) (map[string]json.RawMessage, error) {
	given := map[string]json.RawMessage{}
	if len(raw) > 0 && string(raw) != "null" && json.Unmarshal(raw, &given) != nil {
		return nil, chat.Errorf(chat.Validation, "the arguments must be one JSON object")
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return given, nil
}
