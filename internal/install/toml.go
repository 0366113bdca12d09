package install

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	tomlTopKey = "mcp_servers"
	tomlHeader = "[" + tomlTopKey + "." + Name + "]"
)

// tomlFormat is Codex's config.toml.
type tomlFormat struct{}

// A statement is a table header or a key and its value. It spans whole lines.
type statement struct {
	path       []string // from the root of the document
	header     bool
	start, end int
}

func (s statement) under(path ...string) bool {
	return len(s.path) >= len(path) && slices.Equal(s.path[:len(path)], path)
}

// statements splits text, which must be valid. A parser does it, since a line inside a string can look like a header.
func statements(text string) []statement {
	body := strings.TrimPrefix(text, bom)
	skipped := len(text) - len(body)
	var (
		parser unstable.Parser
		list   []statement
		table  []string
	)
	parser.Reset([]byte(body))
	for parser.NextExpression() {
		node := parser.Expression()
		next := statement{header: node.Kind != unstable.KeyValue}
		if !next.header {
			next.path = slices.Clone(table)
		}
		var last unstable.Range
		for keys := node.Key(); keys.Next(); {
			next.path, last = append(next.path, string(keys.Node().Data)), keys.Node().Raw
		}
		next.start = skipped + lineStart(body, int(last.Offset))
		if next.header {
			table = next.path
		} else {
			last = node.Raw
		}
		end := int(last.Offset + last.Length)
		restOfLine, _, _ := strings.Cut(body[end:], "\n")
		next.end = skipped + min(end+len(restOfLine)+1, len(body))
		list = append(list, next)
	}
	return list
}

func (tomlFormat) read(text string) (map[string]string, Server, error) {
	var config struct {
		Servers map[string]Server `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(text, bom)), &config); err != nil {
		reason := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			reason = fmt.Sprintf("line %d, column %d: %s", line, column, reason)
		}
		return nil, Server{}, fmt.Errorf("it is not a valid TOML config (%s)", reason)
	}
	entries := map[string]string{}
	for name := range config.Servers {
		entries[name] = ""
	}
	for _, s := range statements(text) {
		if s.under(tomlTopKey) && len(s.path) > 1 {
			entries[s.path[1]] += text[s.start:s.end]
		}
	}
	return entries, config.Servers[Name], nil
}

func (f tomlFormat) put(text string, server Server) (string, error) {
	_, current, err := f.read(text)
	if err != nil {
		return "", err
	}
	env := map[string]string{}
	maps.Copy(env, current.Env)
	maps.Copy(env, server.Env)
	nl := newline(text)
	keys := "command = " + quote(server.Command) + nl + "args = " + quoteAll(server.Args) + nl
	replaced := []string{"command", "args"}
	if !maps.Equal(env, current.Env) {
		keys += "env = " + inlineTable(env) + nl
		replaced = append(replaced, "env")
	}

	text = endLine(cutStatements(text, func(s statement) bool {
		return s.under(tomlTopKey, Name) && len(s.path) > 2 && slices.Contains(replaced, s.path[2])
	}))
	for _, s := range statements(text) {
		if s.header && slices.Equal(s.path, []string{tomlTopKey, Name}) {
			return text[:s.end] + keys + text[s.end:], nil
		}
	}
	if strings.TrimPrefix(text, bom) != "" {
		text += nl
	}
	return text + tomlHeader + nl + keys, nil
}

// remove takes sub-tables such as [mcp_servers.chatferry.env] too, wherever in the file they are.
func (tomlFormat) remove(text string) (string, error) {
	return cutStatements(text, func(s statement) bool { return s.under(tomlTopKey, Name) }), nil
}

// cutStatements removes each chosen statement, and the blank line above a header. Lines of comment stay.
func cutStatements(text string, chosen func(statement) bool) string {
	for _, s := range slices.Backward(statements(text)) {
		if !chosen(s) {
			continue
		}
		if above := lineStart(text, max(s.start-1, 0)); s.header && isBlank(text[above:s.start]) {
			s.start = above
		}
		text = text[:s.start] + text[s.end:]
	}
	return text
}

func (tomlFormat) snippet(entry httpEntry) string {
	return tomlHeader + "\nurl = " + quote(entry.URL) + "\nhttp_headers = " + inlineTable(entry.Headers) + "\n"
}

func inlineTable(table map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(table)) {
		pairs = append(pairs, quote(key)+" = "+quote(table[key]))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}
