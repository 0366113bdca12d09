package photo

import (
	"bytes"
	"slices"
	"strings"
)

// geoTIFFTags tie a picture's pixels to a map.
var geoTIFFTags = []int64{33550, 33922, 34264, 34735, 34736, 34737}

// panasonicPlaces are the maker note tags for a place, country, state, city, landmark and town.
var panasonicPlaces = []int64{0x67, 0x69, 0x6b, 0x6d, 0x6f, 0x80}

// exif finds the location in every directory of a TIFF structure.
func (f *finder) exif(block view) {
	t, ok := openTIFF(block)
	if !ok {
		return
	}
	maker := t.directory(t.first).maker()
	seen := map[int64]bool{}
	for queue := []int64{t.first}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		dir := t.directory(queue[0])
		queue = append(queue, slices.Concat(dir.numbers(tagExifIFD), dir.numbers(tagSubIFDs), []int64{dir.next})...)

		hasGPS := f.gps(dir.child(tagGPSIFD))
		isLocation := func(e entry) bool {
			return hasGPS && e.tag == tagGPSIFD || slices.Contains(geoTIFFTags, e.tag) || isLocatedComment(e)
		}
		f.located = append(f.located, dir.without(isLocation)...)
		if iptc, ok := dir.find(tagIPTC); ok {
			f.iptc(iptc.value)
		}
		// Apple's maker note holds no place, and does hold the brightness of the gain map.
		if note, ok := dir.find(tagMakerNote); ok && !note.value.hasPrefix("Apple iOS") {
			f.makerNote(t, note.value, maker)
			f.opaque = append(f.opaque, dir.without(func(e entry) bool { return e.tag == tagMakerNote || isLocation(e) })...)
		}
	}
}

// isLocatedComment reports a comment or a keyword in which an app has spelled the position out.
func isLocatedComment(e entry) bool {
	const description, userComment, windowsTitle, windowsSubject = 270, 37510, 40091, 40095
	if e.tag >= windowsTitle && e.tag <= windowsSubject {
		return spellsPosition(e.value.bytes())
	}
	return (e.tag == description || e.tag == userComment) && mentionsLocation(e.value.bytes())
}

// gps erases a GPS directory, and reports whether it said anything.
// Cameras without a fix write one that holds only its own version.
func (f *finder) gps(dir directory) bool {
	const version = 0
	if !slices.ContainsFunc(dir.entries, func(e entry) bool { return e.tag != version }) {
		return false
	}
	for _, e := range dir.entries {
		f.erase(e.value)
	}
	f.erase(dir.table)
	return true
}

// without erases some entries' values and closes up the table over them.
func (d directory) without(unwanted func(entry) bool) Patches {
	var patches Patches
	table, kept := make([]byte, d.file.countSize()), 0
	for _, e := range d.entries {
		switch {
		case !unwanted(e):
			table, kept = append(table, e.raw...), kept+1
		case !e.inline:
			patches = append(patches, replacement(e.value, nil))
		}
	}
	if kept == len(d.entries) {
		return nil
	}
	if d.file.word == 8 {
		d.file.order.PutUint64(table, uint64(kept))
	} else {
		d.file.order.PutUint16(table, uint16(kept))
	}
	link := d.table.from(d.file.countSize() + int64(len(d.entries)*len(d.entries[0].raw)))
	return append(patches, replacement(d.table, append(table, link.bytes()...)))
}

// makerNote erases the place names that some cameras look up and store in their own tags.
func (f *finder) makerNote(t tiffFile, note view, maker string) {
	start := note.start - t.start
	erasePlaces := func(dir directory, skip int64, tags ...int64) {
		for _, tag := range tags {
			e, _ := dir.find(tag)
			name := e.value.from(skip)
			if note.holds(name.start-note.start, name.size) && len(bytes.Trim(name.bytes(), "\x00- ")) > 0 {
				f.erase(name)
			}
		}
	}
	switch {
	case note.hasPrefix("Panasonic\x00"):
		erasePlaces(t.directory(start+12), 0, panasonicPlaces...)
	case note.hasPrefix("LEICA\x00\x00\x00"):
		erasePlaces(t.directory(start+8), 0, panasonicPlaces...)
	case note.hasPrefix("Nikon\x00\x02"):
		if own, ok := openTIFF(note.from(10)); ok {
			erasePlaces(own.directory(own.first), 5, 0x39) // after a version and an encoding
		}
	case strings.HasPrefix(maker, "samsung"):
		// Offsets count from the block on some models, and from the note on others.
		erasePlaces(t.directory(start), 0, 0x30, 0x31)
		t.view = note
		erasePlaces(t.entriesAt(0), 0, 0x30, 0x31)
	}
}
