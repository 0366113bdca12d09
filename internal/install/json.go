package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// openCodeKind marks OpenCode's entries, whose program and arguments are one array.
const openCodeKind = "local"

// jsonFormat is a JSON file, perhaps with comments, that lists its servers under one key.
type jsonFormat struct {
	topKey string
	kind   string // the entry's "type", where the client wants one
}

// servers returns the object under the top key, which is empty if the file has none.
func (f jsonFormat) servers(text string) (*hujson.Object, error) {
	root, err := parseJSON(withRoot(text))
	if err != nil {
		return nil, err
	}
	if root.Value.Kind() != '{' {
		return nil, errors.New("it does not hold a JSON object")
	}
	value, missing := descend(root, []string{f.topKey})
	if len(missing) > 0 || value.Value.Kind() == 'n' {
		return &hujson.Object{}, nil
	}
	if object, ok := value.Value.(*hujson.Object); ok {
		return object, nil
	}
	return nil, fmt.Errorf("its %q is not an object", f.topKey)
}

func (f jsonFormat) read(text string) (map[string]string, Server, error) {
	servers, err := f.servers(text)
	if err != nil {
		return nil, Server{}, err
	}
	entries := map[string]string{}
	for _, m := range servers.Members {
		m.Value.Minimize()
		entries[m.Name.Value.(hujson.Literal).String()] = m.Value.String()
	}
	return entries, f.decode(entries[Name]), nil
}

// decode takes what it can use: a value of some other type is the client's to complain about.
func (f jsonFormat) decode(entry string) Server {
	var server Server
	if f.kind != openCodeKind {
		_ = json.Unmarshal([]byte(entry), &server)
		return server
	}
	var local struct {
		Command     []string
		Environment map[string]string
	}
	if _ = json.Unmarshal([]byte(entry), &local); len(local.Command) > 0 {
		server = Server{Command: local.Command[0], Args: local.Command[1:], Env: local.Environment}
	}
	return server
}

func (f jsonFormat) put(text string, server Server) (string, error) {
	text = withRoot(text)
	var err error
	set := func(literal string, keys ...string) {
		if err == nil {
			text, err = setJSON(text, append([]string{f.topKey, Name}, keys...), literal)
		}
	}
	if f.kind != "" {
		set(quote(f.kind), "type")
	}
	envKey := "env"
	if f.kind == openCodeKind {
		envKey = "environment"
		set(quoteAll(append([]string{server.Command}, server.Args...)), "command")
	} else {
		set(quote(server.Command), "command")
		set(quoteAll(server.Args), "args")
	}
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		set(quote(server.Env[name]), envKey, name)
	}
	return text, err
}

func (f jsonFormat) remove(text string) (string, error) {
	for {
		servers, err := f.servers(text)
		if err != nil || member(servers, Name) < 0 {
			return text, err
		}
		text = cutMember(text, servers, member(servers, Name))
	}
}

func (f jsonFormat) snippet(entry httpEntry) string {
	text, _ := json.MarshalIndent(map[string]map[string]httpEntry{f.topKey: {Name: entry}}, "", "  ")
	return string(text) + "\n"
}

// quote returns a string literal that is right in both JSON and TOML.
func quote(text string) string {
	return strings.ReplaceAll(string(hujson.String(text)), "\x7f", `\u007f`)
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
