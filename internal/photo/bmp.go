package photo

import (
	"encoding/binary"
	"slices"
)

// isBMP checks the size of the info header too, since plenty of text starts with "BM".
func isBMP(head []byte) bool {
	return len(head) >= 18 && string(head[:2]) == "BM" &&
		slices.Contains([]uint32{12, 40, 52, 56, 64, 108, 124}, binary.LittleEndian.Uint32(head[14:]))
}

func (r *reader) bmp(file view) error {
	const fileHeaderSize, coreHeader, v5Header, uncompressed, bitFields = 14, 12, 124, 0, 3
	header := append(file.upTo(0, fileHeaderSize+v5Header), make([]byte, fileHeaderSize+v5Header)...)
	short := func(at int) int64 { return int64(binary.LittleEndian.Uint16(header[at:])) }
	long := func(at int) int64 { return int64(int32(binary.LittleEndian.Uint32(header[at:]))) }

	// A negative height only means that the top row comes first.
	width, height, depth, compression := long(18), max(long(22), -long(22)), short(28), long(30)
	if long(14) == coreHeader {
		width, height, depth, compression = short(18), short(20), short(24), uncompressed
	}
	if err := r.setSize(int(width), int(height)); err != nil {
		return err
	}
	rowSize := (width*depth + 31) / 32 * 4
	if (compression == uncompressed || compression == bitFields) && !file.holds(long(10), rowSize*height) {
		return errCutShort
	}
	r.Alpha = depth == 32
	if long(14) == v5Header && string(header[70:74]) == "DEBM" {
		r.ICC = file.part(fileHeaderSize+long(126), long(130)).bytes()
	}
	return nil
}
