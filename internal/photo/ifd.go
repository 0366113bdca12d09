package photo

import (
	"encoding/binary"
	"strings"
)

const exifPrefix = "Exif\x00\x00"

// The TIFF tags that are read.
const (
	tagInteropIndex    = 1
	tagSubfileType     = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagMake            = 271
	tagStripOffsets    = 273
	tagOrientation     = 274
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripByteCounts = 279
	tagPlanes          = 284
	tagTileWidth       = 322
	tagSubIFDs         = 330
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagIPTC            = 33723
	tagExifIFD         = 34665
	tagICC             = 34675
	tagGPSIFD          = 34853
	tagMakerNote       = 37500
	tagInteropIFD      = 40965
	tagDNGVersion      = 50706
)

// tiffFile is the structure that TIFF pictures, most raw files and every EXIF block share.
type tiffFile struct {
	view
	order binary.ByteOrder
	// word is the size of an offset: 4, or 8 in BigTIFF.
	word  int64
	first int64
}

// openTIFF ignores the magic number, which raw formats change at will.
func openTIFF(v view) (tiffFile, bool) {
	head := v.upTo(0, 16)
	if len(head) < 16 || head[0] != head[1] || head[0] != 'I' && head[0] != 'M' {
		return tiffFile{}, false
	}
	t := tiffFile{view: v, order: binary.LittleEndian, word: 4}
	if head[0] == 'M' {
		t.order = binary.BigEndian
	}
	if t.order.Uint16(head[2:]) == '+' {
		t.word = 8
	}
	t.first = t.integer(head[t.word : 2*t.word])
	return t, true
}

func (t tiffFile) integer(field []byte) int64 {
	switch len(field) {
	case 1:
		return int64(field[0])
	case 2:
		return int64(t.order.Uint16(field))
	case 4:
		return int64(t.order.Uint32(field))
	case 8:
		return int64(t.order.Uint64(field))
	}
	return 0
}

// entry is one tag of a directory. Its value is empty if it lies outside the file.
type entry struct {
	tag      int64
	unitSize int64
	value    view
	// inline reports a value short enough to lie in the entry itself.
	inline bool
	raw    []byte
}

type directory struct {
	file tiffFile
	// table spans the count, the entries and the link to the next directory.
	table   view
	entries []entry
	next    int64
}

// unitSizes holds the size of each TIFF field type.
var unitSizes = [...]int64{1: 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 16: 8, 8, 8}

func (t tiffFile) countSize() int64 {
	if t.word == 8 {
		return 8
	}
	return 2
}

// directory follows a link, in which zero means none.
func (t tiffFile) directory(at int64) directory {
	if at < 8 {
		return directory{file: t}
	}
	return t.entriesAt(at)
}

// entriesAt reads as much of a directory as lies inside the file. Bytes that are mostly not
// entries give none: a stray offset must not get picture data taken for tags and overwritten.
func (t tiffFile) entriesAt(at int64) directory {
	const mostEntries = 1000
	dir := directory{file: t}
	if !t.holds(at, t.countSize()) {
		return dir
	}
	entrySize, first := 4+2*t.word, at+t.countSize()
	count := min(max(t.integer(t.upTo(at, t.countSize())), 0), (t.size-first)/entrySize, mostEntries)
	dir.table = t.part(at, min(t.countSize()+count*entrySize+t.word, t.size-at))
	table := dir.table.from(t.countSize()).bytes()
	sound := 0
	for ; count > 0 && int64(len(table)) >= entrySize; count-- {
		e := t.entry(table[:entrySize], first)
		if dir.entries = append(dir.entries, e); e.unitSize > 0 {
			sound++
		}
		table, first = table[entrySize:], first+entrySize
	}
	if 2*sound < len(dir.entries) {
		return directory{file: t}
	}
	dir.next = t.integer(table)
	return dir
}

func (t tiffFile) entry(raw []byte, at int64) entry {
	e := entry{tag: t.integer(raw[:2]), raw: raw, value: t.part(0, 0)}
	kind, count := t.integer(raw[2:4]), t.integer(raw[4:4+t.word])
	if kind >= int64(len(unitSizes)) || count < 0 || count > t.size {
		return e
	}
	e.unitSize = unitSizes[kind]
	if e.inline = count*e.unitSize <= t.word; e.inline {
		e.value = t.part(at+4+t.word, count*e.unitSize)
	} else {
		e.value = t.part(t.integer(raw[4+t.word:]), count*e.unitSize)
	}
	return e
}

func (d directory) find(tag int64) (entry, bool) {
	for _, e := range d.entries {
		if e.tag == tag {
			return e, true
		}
	}
	return entry{}, false
}

func (d directory) has(tag int64) bool {
	_, ok := d.find(tag)
	return ok
}

func (d directory) bytes(tag int64) []byte {
	e, _ := d.find(tag)
	return e.value.bytes()
}

func (d directory) numbers(tag int64) []int64 {
	e, _ := d.find(tag)
	var numbers []int64
	for data := e.value.bytes(); len(data) > 0; data = data[e.unitSize:] {
		numbers = append(numbers, d.file.integer(data[:e.unitSize]))
	}
	return numbers
}

// number returns a tag's first value, or zero.
func (d directory) number(tag int64) int64 {
	if numbers := d.numbers(tag); len(numbers) > 0 {
		return numbers[0]
	}
	return 0
}

// child returns the directory that a tag points to, or an empty one.
func (d directory) child(tag int64) directory { return d.file.directory(d.number(tag)) }

func (d directory) maker() string { return strings.ToLower(string(d.bytes(tagMake))) }
