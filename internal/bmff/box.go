// Package bmff reads the boxes of ISO base media files: MP4, QuickTime, 3GP, HEIF and AVIF.
//
// Nothing is read until it is asked for, so a box can describe gigabytes of media.
// Every size in a file is checked against its parent's before it is believed.
package bmff

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
)

// MaxPayload is the largest payload that is read into memory. It holds the index of a day of video.
const MaxPayload = 256 << 20

var (
	// ErrMalformed marks bytes that are not the box or the field they should be.
	ErrMalformed = errors.New("malformed box")
	// ErrTruncated marks a box that runs past the end of its parent or of the file.
	ErrTruncated = errors.New("box is cut short")
)

// Box is one box of a file. Its positions count from the start of the file.
// The zero Box stands for a missing one: it has no children and an empty payload.
type Box struct {
	Type string
	// Offset is where the header starts; the payload runs from Start up to End.
	Offset, Start, End int64

	source io.ReaderAt
	origin int64 // the position in the file of source's first byte
}

// Root returns a whole file as a box without a header, whose children are the top-level boxes.
func Root(file io.ReaderAt, size int64) Box {
	return Box{End: size, source: file}
}

// Exists reports whether the box was found.
func (b Box) Exists() bool { return b.source != nil }

// Len is the length of the payload.
func (b Box) Len() int64 { return b.End - b.Start }

// Skip returns the box without the first n bytes of its payload, for boxes whose children follow some fields.
func (b Box) Skip(n int64) Box {
	b.Start += min(n, b.Len())
	return b
}

// Walk yields the boxes in the payload, and ends with an error if they do not fill it.
// A box that is cut short comes with [ErrTruncated], and ends where its parent does.
func (b Box) Walk() iter.Seq2[Box, error] {
	return func(yield func(Box, error) bool) {
		// QuickTime ends some lists with four zero bytes, so less than a header is padding.
		for at := b.Start; b.End-at >= 8; {
			child, err := b.childAt(at)
			if !yield(child, err) || err != nil {
				return
			}
			at = child.End
		}
	}
}

func (b Box) childAt(at int64) (Box, error) {
	var header [16]byte
	if err := b.readAt(header[:min(16, b.End-at)], at); err != nil {
		return Box{}, err
	}
	child := Box{Type: string(header[4:8]), Offset: at, Start: at + 8, source: b.source, origin: b.origin}
	size := uint64(binary.BigEndian.Uint32(header[:]))
	switch size {
	case 0:
		size = uint64(b.End - at)
	case 1:
		size, child.Start = binary.BigEndian.Uint64(header[8:]), at+16
	}
	if size < uint64(child.Start-at) || child.Start > b.End {
		return Box{}, fmt.Errorf("%w at byte %d", ErrMalformed, at)
	}
	if size > uint64(b.End-at) {
		child.End = b.End
		return child, fmt.Errorf("%q %w", child.Type, ErrTruncated)
	}
	child.End = at + int64(size)
	return child, nil
}

// Children yields the whole boxes in the payload, up to the first damaged one.
func (b Box) Children() iter.Seq[Box] {
	return func(yield func(Box) bool) {
		for child, err := range b.Walk() {
			if err != nil || !yield(child) {
				return
			}
		}
	}
}

// Find follows a path of box types, taking the first match at each level. It returns the zero Box if there is none.
func (b Box) Find(path ...string) Box {
	if len(path) == 0 {
		return b
	}
	for child := range b.Children() {
		if child.Type == path[0] {
			return child.Find(path[1:]...)
		}
	}
	return Box{}
}

// Bytes reads the payload, which may be at most [MaxPayload] long.
func (b Box) Bytes() ([]byte, error) {
	if b.Len() > MaxPayload {
		return nil, fmt.Errorf("%w: %q holds %d bytes", ErrMalformed, b.Type, b.Len())
	}
	payload := make([]byte, b.Len())
	return payload, b.readAt(payload, b.Start)
}

// IsBlank reports whether a stretch of the file holds only zeros, as far as it lies in the payload.
func (b Box) IsBlank(offset, length int64) bool {
	var piece, zeros [4096]byte
	for at, end := max(offset, b.Start), min(offset+length, b.End); at < end; at += int64(len(piece)) {
		n := min(end-at, int64(len(piece)))
		if b.readAt(piece[:n], at) != nil || !bytes.Equal(piece[:n], zeros[:n]) {
			return false
		}
	}
	return true
}

// Load reads the payload once, so that looking into the box costs no more system calls.
func (b Box) Load() (Box, error) {
	payload, err := b.Bytes()
	if err != nil {
		return Box{}, err
	}
	b.source, b.origin = bytes.NewReader(payload), b.Start
	return b, nil
}

// Fields reads the payload for decoding. A failure to read shows in [Fields.Err].
func (b Box) Fields() *Fields {
	payload, err := b.Bytes()
	if err != nil {
		return &Fields{err: err}
	}
	return NewFields(payload)
}

func (b Box) readAt(p []byte, at int64) error {
	if len(p) == 0 {
		return nil
	}
	if n, err := b.source.ReadAt(p, at-b.origin); n < len(p) {
		return fmt.Errorf("read box at byte %d: %w", at, err)
	}
	return nil
}
