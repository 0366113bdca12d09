package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/userpath"
)

// File is a config file whose edits count without a restart.
type File struct {
	path string
	// Chosen is true when the user named the file, which must then exist.
	Chosen bool

	mu      sync.Mutex
	content []byte
	config  Config
}

// Locate returns the file that the user chose, or else the one in the state folder. It reads nothing.
func Locate(env Env, chosen string) (*File, error) {
	if chosen == "" {
		return &File{path: filepath.Join(env.Home, "config.json"), config: Defaults()}, nil
	}
	path, err := userpath.Expand(chosen)
	return &File{path: path, Chosen: true, config: Defaults()}, err
}

// Path is the file's absolute path.
func (f *File) Path() string { return f.path }

// Load returns the current settings. A broken file is an error, never the defaults.
func (f *File) Load() (Config, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	content, err := os.ReadFile(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && (!f.Chosen || f.content != nil):
		// Some editors remove a file to save it, and that moment must not open every chat.
		return f.config, nil
	case err != nil:
		return Config{}, f.broken(err)
	case f.content != nil && (bytes.Equal(content, f.content) || len(content) == 0 && f.justTouched()):
		return f.config, nil
	}
	tree, err := parseTree(content)
	if err != nil {
		return Config{}, f.broken(err)
	}
	config, err := decode(tree)
	if err != nil {
		return Config{}, f.broken(err)
	}
	f.content, f.config = content, config
	return config, nil
}

// justTouched tells a file that an editor has emptied on its way to saving it, which must not fail the jobs under way.
func (f *File) justTouched() bool {
	const longestSave = 2 * time.Second
	info, err := os.Stat(f.path)
	return err == nil && time.Since(info.ModTime()).Abs() < longestSave
}

func (f *File) broken(cause error) error {
	reason := strings.TrimPrefix(strings.TrimPrefix(cause.Error(), "hujson: "), "json: ")
	return chat.Errorf(chat.Validation, "the config file %s cannot be used: %s", f.path, reason)
}
