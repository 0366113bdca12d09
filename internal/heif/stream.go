package heif

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/chatferry/chatferry/internal/bmff"
)

const (
	formatHEVC = "hevc"
	formatAV1  = "ivf"
)

// errEmptyTile is found here because a decoder passes over such a tile in silence, and leaves a hole.
var errEmptyTile = fmt.Errorf("%w: a tile holds no picture", bmff.ErrMalformed)

// WriteStream writes the tiles in reading order, one frame each, in [Image.Format].
func (img *Image) WriteStream(w io.Writer, file io.ReaderAt) error {
	for i, tile := range img.tiles {
		data, err := tile.Read(file)
		if err != nil {
			return err
		}
		if img.Format == formatAV1 {
			data, err = img.ivfFrame(i, tile.property("av1C").Fields(), data)
		} else {
			data, err = annexBFrame(tile.property("hvcC").Fields(), data)
		}
		if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// annexBFrame puts a tile's parameter sets before its data, with start codes in place of lengths.
func annexBFrame(config *bmff.Fields, data []byte) ([]byte, error) {
	frame := make([]byte, 0, config.Len()+len(data)+16)
	add := func(unit []byte) { frame = append(append(frame, 0, 0, 0, 1), unit...) }

	config.Skip(21)
	lengthSize := int(config.Uint(1)&3) + 1
	for range config.Count(1, 3) {
		config.Skip(1) // unit type
		for range config.Count(2, 2) {
			add(config.Bytes(int(config.Uint(2))))
		}
	}
	if err := config.Err(); err != nil {
		return nil, err
	}
	units := bmff.NewFields(data)
	hasSlice := false
	for units.Len() > 0 {
		const firstNonSlice = 32
		unit := units.Bytes(int(units.Uint(lengthSize)))
		hasSlice = hasSlice || len(unit) > 2 && unit[0]>>1 < firstNonSlice
		add(unit)
	}
	if !hasSlice {
		return nil, errEmptyTile
	}
	// Each tile is a sequence of its own; unless told, the decoder takes the next for a repeat.
	const endOfSequence = 36
	add([]byte{endOfSequence << 1, 1})
	return frame, units.Err()
}

// ivfFrame wraps a tile as one AV1 temporal unit, after the file header if it is the first.
func (img *Image) ivfFrame(index int, config *bmff.Fields, data []byte) ([]byte, error) {
	if !holdsAV1Frame(data) {
		return nil, errEmptyTile
	}
	le := binary.LittleEndian
	var frame []byte
	if index == 0 {
		frame = []byte("DKIF\x00\x00\x20\x00AV01")
		frame = le.AppendUint16(le.AppendUint16(frame, uint16(img.TileSize.X)), uint16(img.TileSize.Y))
		frame = le.AppendUint32(le.AppendUint32(frame, 25), 1) // any frame rate will do
		frame = le.AppendUint64(frame, uint64(len(img.tiles)))
	}
	const temporalDelimiter = "\x12\x00"
	config.Skip(4)
	headers := append([]byte(temporalDelimiter), config.Bytes(config.Len())...)
	frame = le.AppendUint64(le.AppendUint32(frame, uint32(len(headers)+len(data))), uint64(index))
	return append(append(frame, headers...), data...), nil
}

func holdsAV1Frame(units []byte) bool {
	const tileGroup, wholeFrame, hasExtension, hasSize = 4, 6, 4, 2
	for len(units) > 2 {
		header := units[0]
		if kind := header >> 3; kind == tileGroup || kind == wholeFrame {
			return true
		}
		if units = units[1:]; header&hasExtension != 0 {
			units = units[1:]
		}
		size, n := binary.Uvarint(units)
		if header&hasSize == 0 || n <= 0 || size > uint64(len(units)-n) {
			break
		}
		units = units[n+int(size):]
	}
	return false
}
