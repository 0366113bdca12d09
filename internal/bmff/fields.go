package bmff

import (
	"bytes"
	"fmt"
)

// Fields decodes big-endian fields in order. Past the end every field reads as zero,
// so a parser reads them all and asks [Fields.Err] once.
type Fields struct {
	rest []byte
	err  error
}

// NewFields decodes data.
func NewFields(data []byte) *Fields { return &Fields{rest: data} }

// Err is the first failure, if any.
func (f *Fields) Err() error { return f.err }

// Len is the number of bytes left.
func (f *Fields) Len() int { return len(f.rest) }

// Bytes returns the next n bytes, or nil if there are fewer.
func (f *Fields) Bytes(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.fail()
		return nil
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

// Skip passes over n bytes.
func (f *Fields) Skip(n int) { f.Bytes(n) }

// Uint reads an unsigned number of 0 to 8 bytes.
func (f *Fields) Uint(size int) uint64 {
	var n uint64
	for _, b := range f.Bytes(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// Int reads a signed number of 1 to 8 bytes.
func (f *Fields) Int(size int) int64 {
	unused := 64 - 8*size
	return int64(f.Uint(size)<<unused) >> unused
}

// Code reads a four-character code.
func (f *Fields) Code() string { return string(f.Bytes(4)) }

// Text reads up to a zero byte, or to the end.
func (f *Fields) Text() string {
	text, rest, _ := bytes.Cut(f.rest, []byte{0})
	f.rest = rest
	return string(text)
}

// Version reads the version and flags that start a full box.
func (f *Fields) Version() (version int, flags uint32) {
	return int(f.Uint(1)), uint32(f.Uint(3))
}

// Count reads a table's length from a field of size bytes. It fails, returning zero, unless
// that many entries of entrySize bytes follow, so the count is safe to allocate and to loop over.
func (f *Fields) Count(size, entrySize int) int {
	n := f.Uint(size)
	if n > uint64(len(f.rest)/max(entrySize, 1)) {
		f.fail()
		return 0
	}
	return int(n)
}

func (f *Fields) fail() {
	f.rest = nil
	if f.err == nil {
		f.err = fmt.Errorf("%w: its fields end early", ErrMalformed)
	}
}

// Brands returns a file's major brand followed by its compatible ones, or nil if it does not start with a file type box.
func Brands(root Box) []string {
	for first := range root.Children() {
		if first.Type != "ftyp" || first.Len() < 8 || first.Len() > 1024 {
			break
		}
		fields := first.Fields()
		brands := []string{fields.Code()}
		fields.Skip(4) // minor version
		for fields.Len() >= 4 {
			brands = append(brands, fields.Code())
		}
		return brands
	}
	return nil
}
