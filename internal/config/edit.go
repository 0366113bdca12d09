package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/chatferry/chatferry/internal/atomicfile"
	"github.com/chatferry/chatferry/internal/chat"
)

// operation is one step of a JSON Patch, which edits the file and keeps its comments.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// SetBackendOnce makes backend the default, unless the file already names one.
func (f *File) SetBackendOnce(backend string) error {
	return f.edit(func(config Config) []operation {
		if config.Backend != "" {
			return nil
		}
		return []operation{{"add", "/backend", backend}}
	})
}

// Allow stores entry in place of the entries that replaces selects, and leaves the other backend's rights as they are.
func (f *File) Allow(entry Entry, replaces func(Entry) bool) error {
	return f.edit(func(config Config) []operation {
		return append(withdraw(config, entry.Backend, replaces), operation{"add", "/allowed/-", entry})
	})
}

// Disallow removes the selected entries from one backend.
func (f *File) Disallow(backend string, selected func(Entry) bool) error {
	return f.edit(func(config Config) []operation { return withdraw(config, backend, selected) })
}

func withdraw(config Config, backend string, selected func(Entry) bool) []operation {
	if config.Allowed == nil {
		list := []Entry{}
		if backend != chat.Beeper {
			// Beeper allows everything until there is a list, and this list is not about Beeper.
			list = append(list, Entry{ID: Everyone, Backend: chat.Beeper, CanSend: true, CanRead: true, CanDelete: true, CanLeave: true})
		}
		return []operation{{"add", "/allowed", list}}
	}
	var steps []operation
	for i, entry := range slices.Backward(config.Allowed) {
		at := fmt.Sprint("/allowed/", i)
		switch {
		case !entry.AppliesTo(backend) || !selected(entry):
		case entry.ID == Everyone && entry.Backend == "":
			steps = append(steps, operation{"add", at + "/backend", otherBackend(backend)})
		default:
			steps = append(steps, operation{Op: "remove", Path: at})
		}
	}
	return steps
}

func otherBackend(backend string) string {
	if backend == chat.Beeper {
		return chat.WhatsApp
	}
	return chat.Beeper
}

func (f *File) edit(change func(Config) []operation) error {
	content, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		content, err = []byte("{\n}\n"), os.MkdirAll(filepath.Dir(f.path), 0o700)
	}
	if err != nil {
		return err
	}
	tree, err := parseTree(content)
	if err != nil {
		return f.broken(err)
	}
	config, err := decode(tree)
	if err != nil {
		return f.broken(err)
	}
	steps := change(config)
	if len(steps) == 0 {
		return nil
	}
	patch, err := json.Marshal(steps)
	if err != nil {
		return err
	}
	if err := tree.Patch(patch); err != nil {
		return err
	}
	if _, err := decode(tree); err != nil {
		return f.broken(err)
	}
	breakLines(&tree)
	return atomicfile.Write(f.path, tree.Pack(), 0o600)
}

// breakLines puts each key and each allowed chat on a line of its own.
func breakLines(tree *hujson.Value) {
	members := tree.Value.(*hujson.Object).Members
	for i := range members {
		if len(members[i].Name.BeforeExtra) == 0 {
			members[i].Name.BeforeExtra = hujson.Extra("\n")
		}
	}
	if list := tree.Find("/allowed"); list != nil {
		entries := list.Value.(*hujson.Array).Elements
		for i := range entries {
			if len(entries[i].BeforeExtra) == 0 {
				entries[i].BeforeExtra = hujson.Extra("\n")
			}
		}
	}
	tree.Format()
}
