package photo

import (
	"bytes"
	"compress/zlib"
	"io"
	"slices"
)

// Patch overwrites part of a file: with Data, and then with Zeros zero bytes.
type Patch struct {
	Offset int64
	Data   []byte
	Zeros  int64
}

// Patches is a list of changes that leave a file's length as it is.
type Patches []Patch

// Apply makes the changes to a copy of the file they were found in.
func (patches Patches) Apply(file io.WriterAt) error {
	zeros := make([]byte, 32<<10)
	for _, patch := range patches {
		w := io.NewOffsetWriter(file, patch.Offset)
		if _, err := w.Write(patch.Data); err != nil {
			return err
		}
		for left := patch.Zeros; left > 0; left -= int64(len(zeros)) {
			if _, err := w.Write(zeros[:min(left, int64(len(zeros)))]); err != nil {
				return err
			}
		}
	}
	return nil
}

// memory lets patches be applied to a slice.
type memory []byte

func (m memory) WriteAt(p []byte, at int64) (int, error) { return copy(m[at:], p), nil }

// finder collects the changes that take the location out of a file.
type finder struct {
	// located erases what is known to be a location.
	located Patches
	// opaque erases vendor data that cannot be read. It is applied only to a file known to hold
	// a location, where a second copy is likely; a file without one must go byte for byte.
	opaque Patches
	depth  int
	// unpacked counts what inflate has given out.
	unpacked int64
}

// patches returns what was found. A raw converter needs the vendor data, so erasing it is optional.
func (f *finder) patches(eraseOpaque bool) Patches {
	if len(f.located) == 0 || !eraseOpaque {
		return f.located
	}
	return slices.Concat(f.located, f.opaque)
}

// replacement overwrites a view with data, and zeros the rest of it.
func replacement(v view, data []byte) Patch {
	return Patch{Offset: v.start, Data: data, Zeros: v.size - int64(len(data))}
}

func (f *finder) erase(v view) { f.replace(v, nil) }

func (f *finder) replace(v view, data []byte) {
	if v.size > 0 {
		f.located = append(f.located, replacement(v, data))
	}
}

// holdsLocation searches a block that cannot be patched where it lies, because it was packed or split.
func (f *finder) holdsLocation(block []byte) bool {
	inner := finder{depth: f.depth}
	v := viewOf(block)
	inner.sweep(v)
	return len(inner.located) > 0 || v.source.err != nil || mentionsLocation(block)
}

// inflate unpacks a zlib stream. It fails for a broken one, and once the file's streams add up to [maxBlock].
func (f *finder) inflate(packed []byte) ([]byte, bool) {
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(r, maxBlock-f.unpacked))
	if f.unpacked += int64(len(data)); err != nil || f.unpacked == maxBlock {
		return nil, false
	}
	return data, true
}
