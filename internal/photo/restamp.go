package photo

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"slices"
)

// Restamp gives a freshly encoded RGB JPEG or PNG its colour profile, and no other metadata:
// what ffmpeg carries over from the source varies by version, and can include the old orientation.
// A grey or CMYK profile no longer describes the pixels, and is left out.
func Restamp(encoded, profile []byte) ([]byte, error) {
	if len(profile) < 20 || string(profile[16:20]) != "RGB " {
		profile = nil
	}
	if Detect(encoded) == PNG {
		return restampPNG(encoded, profile)
	}
	return restampJPEG(encoded, profile)
}

func restampJPEG(encoded, profile []byte) ([]byte, error) {
	const (
		jfif     = "\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x02\x00\x00\x01\x00\x01\x00\x00"
		maxPiece = 0xffff - 2 - len(iccPrefix) - 2
	)
	out := append(make([]byte, 0, len(encoded)+len(profile)+1024), jfif...)
	if pieces := slices.Collect(slices.Chunk(profile, maxPiece)); len(pieces) <= 0xff {
		for i, piece := range pieces {
			out = binary.BigEndian.AppendUint16(append(out, 0xff, markerAPP2), uint16(2+len(iccPrefix)+2+len(piece)))
			out = append(append(append(out, iccPrefix...), byte(i+1), byte(len(pieces))), piece...)
		}
	}
	file := viewOf(encoded)
	c := file.cursor(4 << 10)
	c.skip(2)
	for {
		s, err := nextSegment(c, file)
		switch {
		case err != nil:
			return nil, err
		case s.marker == markerEOI:
			return nil, errBadJPEG
		case s.marker == markerSOS:
			return append(out, encoded[s.start-4:]...), nil
		case !s.isMetadata():
			out = append(out, encoded[s.start-4:s.start+s.size]...)
		}
	}
}

func restampPNG(encoded, profile []byte) ([]byte, error) {
	out := append(make([]byte, 0, len(encoded)+len(profile)), encoded[:pngSignatureSize]...)
	file := viewOf(encoded)
	c := file.cursor(64 << 10)
	c.skip(pngSignatureSize)
	for {
		ch, err := nextPNGChunk(c, file)
		if err != nil {
			return nil, err
		}
		if slices.Contains([]string{"IHDR", "PLTE", "tRNS", "IDAT", "IEND"}, ch.kind) {
			out = append(out, encoded[ch.start-8:ch.start+ch.size+4]...)
		}
		if ch.kind == "IEND" {
			return out, nil
		}
		if ch.kind == "IHDR" && profile != nil {
			packed := bytes.NewBufferString("ICC\x00\x00")
			packer := zlib.NewWriter(packed)
			_, _ = packer.Write(profile) // a buffer takes everything
			_ = packer.Close()
			out = appendPNGChunk(out, "iCCP", packed.Bytes())
		}
	}
}
