// Package install adds chatferry to the config files of MCP clients, and takes it out again.
//
// Those files belong to the user. They are edited as text, never decoded and written anew,
// so everything outside our entry stays as it was.
package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

// Name is the key of our entry in every client.
const Name = "chatferry"

// A Server is how a client starts chatferry.
type Server struct {
	Command string
	Args    []string
	Env     map[string]string // added to whatever the entry already sets
}

// A format reads and edits one kind of config file. Its methods accept a missing file as empty text.
type format interface {
	// read returns the text of every entry by name, and how ours is started.
	read(text string) (entries map[string]string, ours Server, err error)
	// put adds our entry, or changes only the keys of it that server gives.
	put(text string, server Server) (string, error)
	remove(text string) (string, error)
	snippet(entry httpEntry) string
}

// A Target is one config file of one client.
type Target struct {
	Client Client
	File   string
	sys    System
}

// State is what a config file holds.
type State struct {
	Installed bool
	Server    Server   // our entry; it has no Command if it connects over HTTP
	HasBeeper bool     // Beeper's own MCP server has an entry
	Replaced  []string // the entries of tools that chatferry replaces
}

// Starts reports whether the entry already starts this server.
func (s State) Starts(server Server) bool {
	for name, value := range server.Env {
		if s.Server.Env[name] != value {
			return false
		}
	}
	return s.Server.Command == server.Command && slices.Equal(s.Server.Args, server.Args)
}

// Inspect reads the file. One that is missing holds nothing; one that cannot be parsed is an error.
func (t Target) Inspect() (State, error) {
	_, state, err := t.load()
	return state, err
}

// A file is a config file as it was read.
type file struct {
	text   string
	mode   fs.FileMode
	exists bool
}

func (t Target) load() (file, State, error) {
	data, err := os.ReadFile(t.File)
	if errors.Is(err, fs.ErrNotExist) {
		return file{mode: 0o600}, State{}, nil
	} else if err != nil {
		return file{}, State{}, err
	}
	info, err := os.Stat(t.File)
	if err != nil {
		return file{}, State{}, err
	}
	loaded := file{text: string(data), mode: info.Mode().Perm(), exists: true}
	state, err := t.stateOf(loaded.text)
	if err != nil {
		return loaded, State{}, t.leftAlone(fmt.Errorf("%w; mend it and try again", err))
	}
	return loaded, state, nil
}

func (t Target) stateOf(text string) (State, error) {
	entries, ours, err := t.Client.format.read(text)
	state := State{Server: ours}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		mentions := func(signs ...string) bool {
			return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(name+" "+entries[name], sign) })
		}
		switch {
		case name == Name:
			state.Installed = true
		case mentions("beeper-mcp-addon", "beeper-mcp-file-proxy"):
			state.Replaced = append(state.Replaced, name)
		case mentions(":23373", "@beeper/"), mentions("beeper", "Beeper") && mentions("/v0/mcp", "/v0/sse"):
			state.HasBeeper = true
		}
	}
	return state, err
}

func (t Target) leftAlone(cause error) error {
	return fmt.Errorf("%s was left alone: %w", t.File, cause)
}

// A Change is an edit that has been worked out and checked, but not made.
type Change struct {
	target    Target
	before    file
	after     string
	installed bool // our entry is there before
	installs  bool // and after
}

// Needed reports whether applying the change would alter the file.
func (c Change) Needed() bool { return c.after != c.before.text }

// Install works out the edit that makes the client start server.
func (t Target) Install(server Server) (Change, error) {
	before, state, err := t.load()
	change := Change{target: t, before: before, after: before.text, installed: state.Installed, installs: true}
	if err != nil || state.Starts(server) {
		return change, err
	}
	if state.Installed && state.Server.Command == "" {
		return change, t.leftAlone(fmt.Errorf("its %s entry starts no program; to replace it, run `chatferry uninstall --client %s` first", Name, t.Client.ID))
	}
	change.after, err = t.Client.format.put(before.text, server)
	return change, change.check(err, func(after State) bool { return after.Starts(server) })
}

// Uninstall works out the edit that removes our entry.
func (t Target) Uninstall() (Change, error) {
	before, state, err := t.load()
	change := Change{target: t, before: before, after: before.text, installed: state.Installed}
	if before.exists && !strings.Contains(before.text, Name) {
		return change, nil // whether it parses is none of our business
	}
	if err != nil || !state.Installed {
		return change, err
	}
	change.after, err = t.Client.format.remove(before.text)
	return change, change.check(err, func(after State) bool { return !after.Installed })
}

// check reads the edited text back, so that a layout we did not foresee ends in a refusal, not a broken file.
func (c Change) check(editErr error, done func(State) bool) error {
	if editErr != nil {
		return c.target.leftAlone(editErr)
	}
	if state, err := c.target.stateOf(c.after); err != nil || !done(state) {
		return c.target.leftAlone(fmt.Errorf("its servers are laid out in a way that cannot be edited safely; change the %s entry by hand", Name))
	}
	if c.before.mode&0o200 == 0 {
		return c.target.leftAlone(errors.New("it is read-only; make it writable and try again"))
	}
	return nil
}

// Apply backs the file up and makes the change. It returns the backup's path, or "" if there was no file.
func (c Change) Apply(ctx context.Context) (backup string, err error) {
	t := c.target
	if !c.Needed() {
		return "", nil
	}
	if now, _, err := t.load(); err != nil || now != c.before {
		return "", t.leftAlone(errors.New("another program has just changed it; try again"))
	}
	if backup, err = t.backUp(c.before); err != nil {
		return "", t.leftAlone(err)
	}
	if claude := t.claudeCommand(); claude != "" && !c.entryHoldsToken() {
		return backup, c.applyThrough(ctx, claude)
	}
	if c.installs {
		return backup, c.install()
	}
	return backup, c.uninstall()
}

func (c Change) install() error {
	t := c.target
	undo := t.readUndo(c.before.text)
	if !c.installed {
		undo = newUndo(t.File, c.before)
	}
	if err := t.saveUndo(undo, c.after); err != nil {
		return t.leftAlone(err)
	}
	if err := os.MkdirAll(filepath.Dir(t.File), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(t.File, []byte(c.after), c.before.mode)
}

func (c Change) uninstall() error {
	t := c.target
	var err error
	if undo := t.readUndo(c.before.text); undo != nil {
		err = undo.restore(t.File, c.before.mode)
	} else {
		err = atomicfile.Write(t.File, []byte(c.after), c.before.mode)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(t.undoPath())
}
