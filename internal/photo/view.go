package photo

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// maxBlock bounds one block of metadata held in memory, and all that one file's packed blocks unpack to.
const maxBlock = 64 << 20

// source is a file that remembers its first failure, so that parsers need not check each read.
type source struct {
	file io.ReaderAt
	// budget is how much more may be read or overwritten. Offsets that loop or overlap run out of it.
	budget int64
	err    error
}

func (s *source) spend(bytes int64) {
	if s.budget -= bytes; s.budget < 0 && s.err == nil {
		s.err = fmt.Errorf("%w: its metadata refers to itself without end", ErrDamaged)
	}
}

func (s *source) ReadAt(p []byte, at int64) (int, error) {
	const costOfACall = 256
	if s.spend(int64(len(p)) + costOfACall); s.err != nil {
		return 0, s.err
	}
	n, err := s.file.ReadAt(p, at)
	if n < len(p) {
		s.err = fmt.Errorf("read the picture: %w", err)
	}
	return n, s.err
}

// view is a range of a file. Positions passed to its methods count from its own start.
type view struct {
	source      *source
	start, size int64
}

func newView(file io.ReaderAt, size int64) view {
	return view{source: &source{file: file, budget: 16*size + 4<<20}, size: size}
}

func viewOf(data []byte) view { return newView(bytes.NewReader(data), int64(len(data))) }

func (v view) holds(at, n int64) bool { return at >= 0 && n >= 0 && at <= v.size && n <= v.size-at }

// part returns n bytes from a position, or an empty view unless all of them are there.
func (v view) part(at, n int64) view {
	if !v.holds(at, n) {
		return view{source: v.source}
	}
	return view{v.source, v.start + at, n}
}

func (v view) from(at int64) view { return v.part(at, v.size-at) }

func (v view) reader() *io.SectionReader { return io.NewSectionReader(v.source, v.start, v.size) }

// bytes reads the whole view, or returns nil.
func (v view) bytes() []byte {
	if v.size == 0 {
		return nil
	}
	if v.size > maxBlock {
		v.source.err = fmt.Errorf("%w: it claims %d bytes of metadata", ErrDamaged, v.size)
		return nil
	}
	data := make([]byte, v.size)
	if _, err := v.source.ReadAt(data, v.start); err != nil {
		return nil
	}
	return data
}

// upTo reads n bytes from a position, or as many as there are.
func (v view) upTo(at, n int64) []byte { return v.part(at, min(n, v.size-at)).bytes() }

func (v view) hasPrefix(prefix string) bool { return string(v.upTo(0, int64(len(prefix)))) == prefix }

func (v view) trimPrefix(prefix string) view {
	if v.hasPrefix(prefix) {
		return v.from(int64(len(prefix)))
	}
	return v
}

// cursor reads a view from start to end through a buffer.
type cursor struct {
	*bufio.Reader
	section *io.SectionReader
}

func (v view) cursor(bufferSize int) cursor {
	section := v.reader()
	return cursor{bufio.NewReaderSize(section, bufferSize), section}
}

func (c cursor) position() int64 {
	ahead, _ := c.section.Seek(0, io.SeekCurrent)
	return ahead - int64(c.Buffered())
}

// next returns the coming n bytes, which last until the next read, or nil if there are fewer.
func (c cursor) next(n int) []byte {
	data, err := c.Peek(n)
	if err != nil {
		return nil
	}
	_, _ = c.Discard(n)
	return data
}

func (c cursor) skip(n int) bool {
	_, err := c.Discard(n)
	return err == nil
}
