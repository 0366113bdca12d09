// Package userpath turns paths as people and models type them into real ones.
package userpath

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Expand returns the absolute form of a path, which may start with "~/" or be a file:// URL.
func Expand(typed string) (string, error) {
	switch {
	case typed == "":
		return "", fmt.Errorf("the path is empty: %w", fs.ErrInvalid)
	case strings.HasPrefix(strings.ToLower(typed), "file://"):
		return fromURL(typed)
	case typed[0] == '~' && (len(typed) == 1 || os.IsPathSeparator(typed[1])):
		home, err := os.UserHomeDir()
		return filepath.Join(home, typed[1:]), err
	}
	return filepath.Abs(typed)
}

// fromURL keeps "#" and "?", which in a pasted URL are far likelier part of a name than a fragment or a query.
func fromURL(typed string) (string, error) {
	host, path, _ := strings.Cut(typed[len("file://"):], "/")
	if host != "" && host != "localhost" {
		return "", fmt.Errorf("%q names another machine; a local file starts with file:///: %w", typed, fs.ErrInvalid)
	}
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if filepath.VolumeName(path) == "" {
		path = "/" + path
	}
	return filepath.Abs(filepath.FromSlash(path))
}

// Existing is Expand for a file that should be there. It also finds a name that only looks the same:
// accents composed another way, or the narrow space that macOS puts in the names of screenshots.
func Existing(typed string) (string, error) {
	path, err := Expand(typed)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	folder, wanted := filepath.Dir(path), norm.NFKC.String(filepath.Base(path))
	entries, _ := os.ReadDir(folder) // whoever opens the path reports why it is missing
	var alike []string
	for _, entry := range entries {
		if norm.NFKC.String(entry.Name()) == wanted {
			alike = append(alike, entry.Name())
		}
	}
	if len(alike) == 1 {
		return filepath.Join(folder, alike[0]), nil
	}
	return path, nil
}

// Entry is a file or a folder met on a walk. Err says why a folder could not be read.
type Entry struct {
	Path     string
	IsFolder bool
	Err      error
}

// Skip is what a visitor returns to pass over the entry and all that is under it.
func (e Entry) Skip() error {
	if e.IsFolder {
		return fs.SkipDir
	}
	return nil
}

// Walk visits what is under a folder in name order, following links to files but not to folders.
// It returns how many hidden and special entries it passed over.
func Walk(folder string, visit func(Entry) error) (skipped int, err error) {
	root := folder + string(filepath.Separator) // the separator makes a linked root count as a folder
	err = filepath.WalkDir(root, func(path string, found fs.DirEntry, err error) error {
		if path == root {
			return err
		}
		entry := Entry{Path: path, IsFolder: found.IsDir(), Err: err}
		if isHidden(found.Name()) || !found.IsDir() && !found.Type().IsRegular() && !isRegular(path) {
			skipped++
			return entry.Skip()
		}
		return visit(entry)
	})
	return skipped, err
}

// isHidden includes what systems keep in folders without a dot to hide it.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{
		"thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "lost+found", "__macosx", "icon\r",
	}, strings.ToLower(name))
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsFolder reports whether path is an existing folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Stem is a file name without its extension.
func Stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// NamesFolder reports whether a typed path is an existing folder, or ends in a separator as a new one would.
func NamesFolder(typed string) bool {
	path, err := Expand(typed)
	return err == nil && (IsFolder(path) || os.IsPathSeparator(typed[len(typed)-1]))
}
