package photo

import (
	"bytes"
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
)

// placeDatasets are IPTC's location code and name, city, sub-location, state, and country code and name.
var placeDatasets = []uint64{2<<8 | 26, 2<<8 | 27, 2<<8 | 90, 2<<8 | 92, 2<<8 | 95, 2<<8 | 100, 2<<8 | 101}

// iptc closes a block up over its places and coordinates, keeping the rest.
func (f *finder) iptc(block view) {
	const marker, longLength = 0x1c, 0x8000
	data := block.bytes()
	var kept []byte
	located := false
	for rest := data; len(rest) > 0 && rest[0] == marker; {
		fields := bmff.NewFields(rest[1:])
		dataset, length := fields.Uint(2), fields.Uint(2)
		if length >= longLength {
			length = fields.Uint(int(length - longLength))
		}
		value := fields.Bytes(int(length))
		size := len(rest) - fields.Len()
		if slices.Contains(placeDatasets, dataset) || spellsPosition(value) {
			located = true
		} else {
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	if located {
		f.replace(block, kept)
	}
}

// iptcResource reads the Photoshop resource that wraps IPTC in a JPEG, TIFF or PSD.
func (f *finder) iptcResource(v view) int64 {
	head := v.upTo(0, 300)
	fields := bmff.NewFields(bytes.TrimPrefix(head, []byte(iptcResourceStart)))
	fields.Skip(int(fields.Uint(1)) | 1) // a name, padded so that with its length byte it is even
	size := int64(fields.Uint(4))
	start := int64(len(head) - fields.Len())
	f.iptc(v.part(start, min(size, v.size-start)))
	return 0
}
