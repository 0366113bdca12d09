package phototest

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/mp4"
)

// Pack joins strings, byte slices and fixed-size numbers, the numbers big-endian.
func Pack(fields ...any) []byte {
	var packed []byte
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = []byte(text)
		}
		var err error
		if packed, err = binary.Append(packed, binary.BigEndian, field); err != nil {
			panic(err)
		}
	}
	return packed
}

// Box builds an ISO base media box from fields as [Pack] takes them.
func Box(kind string, fields ...any) []byte {
	payload := Pack(fields...)
	return Pack(uint32(8+len(payload)), kind, payload)
}

// DisplayP3 is the property that names an iPhone's gamut by number, for [Tiled].
var DisplayP3 = Box("colr", "nclx", []uint16{12, 13, 1}, uint8(0))

// Tiled builds the card as phones store a photo: a grid of four 64x64 tiles, cut to a size.
// format is "heic" or "avif"; the properties, such as a turn, go on the grid in order.
func Tiled(tb testing.TB, format string, width, height uint32, properties ...[]byte) []byte {
	tb.Helper()
	const gridID, version0, bt709, sRGB = uint16(5), uint32(0), uint16(1), uint16(13)
	fixture, itemType, configType := "tiles-hevc.mp4", "hvc1", "hvcC"
	if format == "avif" {
		fixture, itemType, configType = "tiles-av1.mp4", "av01", "av1C"
	}
	config, items := codedTiles(tb, Fixture(tb, fixture), itemType, configType)
	items = append(items, Pack(uint16(1), uint8(1), uint8(1), width, height))

	properties = slices.Concat([][]byte{
		Box(configType, config), Box("ispe", version0, uint32(64), uint32(64)),
		Box("colr", "nclx", bt709, sRGB, bt709, uint8(0)), Box("ispe", version0, width, height),
	}, properties)
	var info, associations []byte
	for id := uint16(1); id < gridID; id++ {
		info = append(info, Box("infe", uint32(2<<24), id, uint16(0), itemType, "\x00")...)
		associations = append(associations, Pack(id, "\x03\x81\x02\x03")...)
	}
	info = append(info, Box("infe", uint32(2<<24), gridID, uint16(0), "grid\x00")...)
	associations = append(associations, Pack(gridID, uint8(len(properties)-3))...)
	for index := 4; index <= len(properties); index++ {
		associations = append(associations, byte(index))
	}

	header := func(dataStart int) []byte {
		var locations []byte
		for i, item := range items {
			locations = append(locations, Pack(uint16(i+1), uint16(0), uint16(1), uint32(dataStart), uint32(len(item)))...)
			dataStart += len(item)
		}
		return slices.Concat(Box("ftyp", format, version0, "mif1", format), Box("meta", version0,
			Box("hdlr", version0, version0, "pict", make([]byte, 13)),
			Box("pitm", version0, gridID),
			Box("iinf", version0, gridID, info),
			Box("iref", version0, Box("dimg", gridID, uint16(4), []uint16{1, 2, 3, 4})),
			Box("iprp", Box("ipco", slices.Concat(properties...)), Box("ipma", version0, uint32(gridID), associations)),
			Box("iloc", version0, "\x44\x00", gridID, locations),
		))
	}
	return slices.Concat(header(len(header(0))+8), Box("mdat", slices.Concat(items...)))
}

// codedTiles takes the decoder's configuration and the frames out of a movie.
func codedTiles(tb testing.TB, file []byte, entryType, configType string) (config []byte, tiles [][]byte) {
	tb.Helper()
	const pictureEntrySize = 78
	root := bmff.Root(bytes.NewReader(file), int64(len(file)))
	config, err := root.Find("moov", "trak", "mdia", "minf", "stbl", "stsd").Skip(8).Find(entryType).Skip(pictureEntrySize).Find(configType).Bytes()
	must(tb, err)
	movie, err := mp4.Read(root)
	must(tb, err)
	for sample := range movie.Tracks[0].Samples() {
		tiles = append(tiles, file[sample.Offset:sample.Offset+sample.Len])
	}
	return config, tiles
}
