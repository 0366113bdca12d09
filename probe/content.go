package probe

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/chatferry/chatferry/internal/bmff"
)

// headSize is enough for filetype to tell an office document from any other zip.
const headSize = 8 << 10

// content is an open regular file that is not empty.
type content struct {
	*os.File
	path string // absolute
	size int64
	head []byte // the first headSize bytes, or all there are
}

func open(path string) (*content, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Opening a pipe would wait for a writer, so look first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%w: %s is a folder", ErrNotAFile, path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%w: %s is a pipe, socket or device; save its content to a file first", ErrNotAFile, path)
	case info.Size() == 0:
		return nil, fmt.Errorf("%w: %s is empty", ErrNotAFile, path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	head := make([]byte, min(headSize, info.Size()))
	if _, err := io.ReadFull(file, head); err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", path, err), file.Close())
	}
	return &content{File: file, path: path, size: info.Size(), head: head}, nil
}

func (c *content) boxes() bmff.Box { return bmff.Root(c.File, c.size) }

// damaged names the file and the cause in an [ErrBadMedia].
func (c *content) damaged(cause error) error {
	return fmt.Errorf("%w: %s: %w; get a whole copy of it and try again", ErrBadMedia, filepath.Base(c.path), cause)
}
