package transcode

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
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

// explainDamage says what to do about a failure that is the input's fault, and leaves any other as it is.
func explainDamage(err error, what string) error {
	if errors.Is(err, bmff.ErrMalformed) || errors.Is(err, photo.ErrDamaged) {
		err = fmt.Errorf("%w: %w", probe.ErrBadMedia, err)
	}
	if !errors.Is(err, probe.ErrBadMedia) {
		return err
	}
	return fmt.Errorf("the %s cannot be decoded (%w); get a whole copy of it, or send it as a file", what, err)
}
