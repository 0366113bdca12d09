package transcode

import (
	"bufio"
	"errors"
	"io"
	"os"
)

// scratch lists how to remove the files that one run of ffmpeg needs.
type scratch []func()

// write makes a file in a folder and returns its path.
func (s *scratch) write(dir string, fill func(io.Writer) error) (string, error) {
	file, err := os.CreateTemp(dir, "scratch-*")
	if err != nil {
		return "", err
	}
	*s = append(*s, func() { _ = os.Remove(file.Name()) })
	buffered := bufio.NewWriterSize(file, 256<<10)
	return file.Name(), errors.Join(fill(buffered), buffered.Flush(), file.Close())
}

func (s *scratch) remove() {
	for _, remove := range *s {
		remove()
	}
}
