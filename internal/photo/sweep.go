package photo

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
)

const (
	iptcResourceStart = "8BIM\x04\x04"
	sweepChunk        = 256 << 10
	// landmarkSize is enough of a landmark to know it by. Chunks overlap by as much.
	landmarkSize = 11
)

// landmark is the start of something that can hold a location, wherever in a file it lies.
type landmark struct {
	magic string
	// lead is how far before the magic the thing starts.
	lead int64
	// likely tells the thing from chance bytes by the few after the magic, if that is needed:
	// a patch of one colour, or of near silence, can repeat a short magic a million times.
	likely func(start []byte) bool
	// search looks at a view that starts with the thing, and returns how much of it needs no more sweeping.
	search func(view) int64
}

func (f *finder) landmarks() []landmark {
	exif := func(v view) int64 { f.exif(v); return 0 }
	return []landmark{
		{magic: "II*\x00", search: exif, likely: func(start []byte) bool { return start[6]|start[7] == 0 }},
		{magic: "MM\x00*", search: exif, likely: func(start []byte) bool { return start[4]|start[5] == 0 }},
		{magic: "\xff\xd8\xff", search: f.embeddedJPEG, likely: startsWithNamedSegment},
		{magic: "<rdf:RDF", search: f.embeddedXMP},
		{magic: iptcResourceStart, search: f.iptcResource},
		{magic: "ftyp", search: f.embeddedMovie, lead: 4},
		{magic: "CMT4", search: f.canonGPS},
		{magic: "MCC_Data", search: f.mobileCountryCode},
	}
}

func startsWithNamedSegment(start []byte) bool {
	return start[3]&0xf0 == markerAPP0 && isNameByte(start[6]) && isNameByte(start[7]) && isNameByte(start[8])
}

// exifBlock searches what is known to be EXIF, and the thumbnail in it.
func (f *finder) exifBlock(block view) {
	block = block.trimPrefix(exifPrefix)
	f.exif(block)
	f.sweep(block.from(1))
}

// sweep searches bytes of unknown or vendor-specific structure: what follows a picture's end,
// a raw file, a HEIF file's data. It knows the blocks by how they start.
func (f *finder) sweep(v view) {
	const maxDepth = 4
	if f.depth >= maxDepth {
		return
	}
	f.depth++
	defer func() { f.depth-- }()

	landmarks := f.landmarks()
	buffer := make([]byte, min(sweepChunk+landmarkSize, v.size))
	for base, done := int64(0), int64(0); base < v.size; base += sweepChunk {
		chunk := buffer[:min(int64(len(buffer)), v.size-base)]
		if _, err := v.source.ReadAt(chunk, v.start+base); err != nil {
			return
		}
		for _, hit := range findLandmarks(chunk, landmarks) {
			if at := base + hit.at - hit.lead; hit.at < sweepChunk && at >= done {
				done = at + hit.search(v.from(at))
			}
		}
	}
}

type hit struct {
	landmark
	at int64
}

func findLandmarks(chunk []byte, landmarks []landmark) []hit {
	var hits []hit
	for _, mark := range landmarks {
		for at := 0; ; at++ {
			i := bytes.Index(chunk[at:], []byte(mark.magic))
			if i < 0 {
				break
			}
			at += i
			if mark.likely == nil || len(chunk)-at >= landmarkSize && mark.likely(chunk[at:]) {
				hits = append(hits, hit{mark, int64(at)})
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(a.at, b.at) })
	return hits
}

func (f *finder) embeddedXMP(v view) int64 {
	const closer = "</rdf:RDF>"
	for size := int64(16 << 10); ; size *= 4 {
		text := v.upTo(0, min(size, maxBlock))
		end := bytes.Index(text, []byte(closer))
		if nul := bytes.IndexByte(text, 0); end < 0 || nul >= 0 && nul < end {
			end = nul // a packet that breaks off ends where the binary data starts
		}
		if end < 0 && (int64(len(text)) < size || size >= maxBlock) {
			end = len(text)
		}
		if end >= 0 {
			f.xmp(v.part(0, int64(end)))
			return int64(end)
		}
	}
}

// canonGPS reads the box in which a CR3 file keeps its GPS directory.
func (f *finder) canonGPS(v view) int64 {
	if t, ok := openTIFF(v.from(4)); ok && (t.hasPrefix("II*\x00") || t.hasPrefix("MM\x00*")) {
		f.gps(t.directory(t.first))
	}
	return 0
}

// compressedBoxes frees JPEG XL's metadata boxes that are packed with Brotli, and so cannot be searched.
func (f *finder) compressedBoxes(file view) {
	for box := range bmff.Root(file.reader(), file.size).Children() {
		if inner := file.from(box.Start); box.Type == "brob" && !inner.hasPrefix("jbrd") {
			f.free(file, box)
		}
	}
}

// free empties a box and renames it to the type that every reader skips.
func (f *finder) free(file view, box bmff.Box) {
	f.replace(file.part(box.Offset+4, 4), []byte("free"))
	f.erase(file.part(box.Start, box.Len()))
}

// TagsHoldLocation searches the two ends of a sound file, where its tags and its cover lie.
func TagsHoldLocation(file io.ReaderAt, size int64) (bool, error) {
	const coverReach, textReach = 8 << 20, 64 << 10
	var found finder
	whole := newView(file, size)
	found.embeddedMovie(whole)
	found.sweep(whole.part(0, min(size, coverReach)))
	found.sweep(whole.from(max(size-coverReach, coverReach)))
	text := append(whole.upTo(0, textReach), whole.upTo(max(size-textReach, textReach), textReach)...)
	// Field recorders write "LOCATION_GPS" in iXML, and "Loc Position" in GUANO.
	// An Ogg's cover is base64 cut into pages, which cannot be searched, so it counts too.
	return len(found.located) > 0 || hasLocationWord(searchable(text), "location_gps", "loc position", "location=", "metadata_block_picture="), whole.source.err
}
