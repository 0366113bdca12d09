// Package atomicfile replaces a file so that readers, and a crash, see all of the old content or all of the new.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives the file at path this content and exactly this mode. Its folder must exist.
// When path is a symbolic link, the link stays and the file it points at is written.
func Write(path string, data []byte, perm fs.FileMode) error {
	if err := write(path, data, perm); err != nil {
		// The cause names the temporary file, which means nothing to the reader.
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func write(path string, data []byte, perm fs.FileMode) error {
	path, err := Target(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".chatferry-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := fill(temp, data, perm); err != nil {
		return err
	}
	return replace(temp.Name(), path)
}

func fill(file *os.File, data []byte, perm fs.FileMode) error {
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Chmod(perm); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}

// Target returns the file that Write would write for path. Unlike filepath.EvalSymlinks,
// it follows a link to a file that does not exist yet.
func Target(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		// Split leaves ".." for the system to resolve, where Dir would cancel it against a link.
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		if !isLink(path) {
			return path, nil
		}
		if path, err = os.Readlink(path); err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
	return "", fmt.Errorf("more than %d symbolic links in a row", maxLinks)
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
