package phototest

import (
	"encoding/binary"
	"hash/crc32"
)

// WithSegment inserts a segment after a JPEG's start.
func WithSegment(jpeg []byte, marker byte, fields ...any) []byte {
	payload := Pack(fields...)
	return Pack(jpeg[:2], uint8(0xff), marker, uint16(2+len(payload)), payload, jpeg[2:])
}

// WithChunk inserts a chunk after a PNG's header.
func WithChunk(png []byte, kind string, fields ...any) []byte {
	const afterHeader = 33
	body := Pack(kind, Pack(fields...))
	return Pack(png[:afterHeader], uint32(len(body)-4), body, crc32.ChecksumIEEE(body), png[afterHeader:])
}

// SamsungTrailer returns the block and the index that Samsung phones append to a picture.
func SamsungTrailer(content []byte) []byte {
	const kind, indexSize = "\x00\x00\x30\x0a", 24
	number := func(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
	block := Pack(kind, number(4), "Data", content)
	return Pack(block, "SEFH", number(106), number(1), kind, number(len(block)), number(len(block)), number(indexSize), "SEFT")
}
