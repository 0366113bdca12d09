package workdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Partial is a file being written in the folder where it will stay, under a hidden name.
// If the process dies first, a later Sweep removes it.
type Partial struct {
	*os.File
	note string
}

// NewPartial starts a file in a folder, creating the folder if need be. The caller must Discard it.
func (d *Dir) NewPartial(folder string, perm fs.FileMode) (*Partial, error) {
	id, err := d.ID()
	if err != nil {
		return nil, err
	}
	name := rand.Text()
	path, note := filepath.Join(folder, partialPrefix+name), filepath.Join(d.root, id, name+noteSuffix)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	if err := os.WriteFile(note, []byte(path), 0o600); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, perm)
	if err != nil {
		return nil, errors.Join(cannotWrite(folder, err), os.Remove(note))
	}
	return &Partial{file, note}, nil
}

// Publish gives the finished file its name. Unless told to replace, it fails with fs.ErrExist
// when the name is taken, and can then be called again with another.
func (p *Partial) Publish(path string, replace bool) error {
	if err := p.Close(); err != nil && !errors.Is(err, fs.ErrClosed) {
		return err
	}
	if !replace {
		// A link is the one atomic way to refuse a taken name, but memory cards have no links.
		if err := os.Link(p.Name(), path); err == nil {
			return os.Remove(p.Name())
		}
		if _, err := os.Lstat(path); err == nil {
			return &fs.PathError{Op: "write", Path: path, Err: fs.ErrExist}
		}
	}
	return os.Rename(p.Name(), path)
}

// Discard removes whatever was not published.
func (p *Partial) Discard() {
	_ = p.Close()
	_ = os.Remove(p.Name())
	_ = os.Remove(p.note)
}

// Copy starts a Partial in a folder with the whole content of another file.
func (d *Dir) Copy(source, folder string, perm fs.FileMode) (*Partial, error) {
	content, err := os.Open(source)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	partial, err := d.NewPartial(folder, perm)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(partial.File, content); err != nil {
		partial.Discard()
		return nil, cannotWrite(folder, err)
	}
	return partial, nil
}

// cannotWrite leaves out the hidden name, which means nothing to the user.
func cannotWrite(folder string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot write in %s: %w", folder, err)
}
