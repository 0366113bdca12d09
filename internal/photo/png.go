package photo

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/bmff"
)

const pngSignatureSize = 8

// chunk is a PNG or RIFF chunk's type and payload.
type chunk struct {
	kind string
	view
}

// nextPNGChunk checks the chunk's CRC if it is picture data, as decoders do.
func nextPNGChunk(c cursor, file view) (chunk, error) {
	header := c.next(8)
	if header == nil || !file.holds(c.position(), int64(binary.BigEndian.Uint32(header))+4) {
		return chunk{}, errCutShort
	}
	ch := chunk{string(header[4:]), file.part(c.position(), int64(binary.BigEndian.Uint32(header)))}
	sum := crc32.ChecksumIEEE(header[4:])
	for left := int(ch.size); left > 0; left -= c.Size() {
		sum = crc32.Update(sum, crc32.IEEETable, c.next(min(left, c.Size())))
	}
	const ancillary = 0x20
	if stored := c.next(4); stored == nil || ch.kind[0]&ancillary == 0 && binary.BigEndian.Uint32(stored) != sum {
		return chunk{}, fmt.Errorf("%w: its PNG data fails its checksum", ErrDamaged)
	}
	return ch, nil
}

func (r *reader) png(file view) error {
	c := file.cursor(64 << 10)
	c.skip(pngSignatureSize)
	for hasPixels := false; ; {
		ch, err := nextPNGChunk(c, file)
		if err != nil {
			return err
		}
		switch ch.kind {
		case "IHDR":
			const withAlpha = 4
			header := append(ch.upTo(0, 10), make([]byte, 10)...)
			r.Alpha = header[9]&withAlpha != 0
			if err := r.setSize(int(binary.BigEndian.Uint32(header)), int(binary.BigEndian.Uint32(header[4:]))); err != nil {
				return err
			}
		case "IDAT":
			hasPixels = true
		case "IEND":
			if !hasPixels || r.Width == 0 {
				return fmt.Errorf("%w: it has no pixels", ErrDamaged)
			}
			r.found.sweep(file.from(c.position()))
			return nil
		default:
			r.pngMetadata(ch)
		}
	}
}

func (r *reader) pngMetadata(ch chunk) {
	switch ch.kind {
	case "PLTE", "fdAT":
	case "acTL":
		r.Frames = 0
	case "fcTL":
		control := bmff.NewFields(ch.upTo(20, 4))
		count, perSecond := control.Uint(2), cmp.Or(control.Uint(2), 100)
		r.addFrame((time.Duration(count) * time.Second / time.Duration(perSecond)).Round(time.Microsecond))
	case "tRNS":
		r.Alpha, r.Misread = true, r.Misread || ch.size == 2 // ffmpeg ignores a transparent grey below 8 bits
	case "iCCP":
		if _, packed, _ := bytes.Cut(ch.bytes(), []byte{0}); len(packed) > 0 {
			r.ICC, _ = r.found.inflate(packed[1:])
		}
		r.Misread = r.Misread || r.ICC == nil // viewers pass over a broken profile, and ffmpeg gives up
	case "cICP":
		if primaries := ch.upTo(0, 1); primaries != nil && r.ICC == nil {
			r.ICC = profileFor(int(primaries[0]))
		}
	case "eXIf":
		r.ownEXIF(ch.view)
		var inner finder
		block := ch.bytes()
		inner.exifBlock(viewOf(block))
		if patches := inner.patches(true); len(patches) > 0 {
			_ = patches.Apply(memory(block))
			r.found.replacePNGChunk(ch, ch.kind, block)
		}
	default:
		if r.found.pngChunkHoldsLocation(ch) {
			const skippedByReaders = "frEe"
			r.found.replacePNGChunk(ch, skippedByReaders, make([]byte, ch.size))
		}
	}
}

func (f *finder) replacePNGChunk(ch chunk, kind string, payload []byte) {
	f.located = append(f.located, Patch{Offset: ch.start - 8, Data: appendPNGChunk(nil, kind, payload)})
}

func appendPNGChunk(out []byte, kind string, payload []byte) []byte {
	body := append([]byte(kind), payload...)
	out = append(binary.BigEndian.AppendUint32(out, uint32(len(payload))), body...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(body))
}

func (f *finder) pngChunkHoldsLocation(ch chunk) bool {
	data := ch.bytes()
	if ch.kind != "tEXt" && ch.kind != "zTXt" && ch.kind != "iTXt" {
		return f.holdsLocation(data)
	}
	keyword, text, readable := f.pngText(ch.kind, data)
	if !readable {
		return true
	}
	// ImageMagick writes each tag as text, under a name such as "exif:GPSLatitude", and whole blocks as hex.
	if isLocationProperty(keyword[strings.LastIndexByte(keyword, ':')+1:]) {
		return true
	}
	if lines := bytes.SplitN(text, []byte("\n"), 4); strings.HasPrefix(keyword, "raw profile type") && len(lines) == 4 {
		text, _ = io.ReadAll(hex.NewDecoder(bytes.NewReader(slices.Concat(bytes.Fields(lines[3])...))))
		var inner finder
		if inner.iptc(viewOf(text)); len(inner.located) > 0 {
			return true
		}
	}
	return f.holdsLocation(text)
}

// pngText returns a text chunk's keyword in lower case, and its text unpacked.
func (f *finder) pngText(kind string, data []byte) (keyword string, text []byte, readable bool) {
	name, text, _ := bytes.Cut(data, []byte{0})
	keyword = strings.ToLower(string(name))
	switch {
	case kind == "zTXt" && len(text) > 0:
		text, readable = f.inflate(text[1:])
		return keyword, text, readable
	case kind == "iTXt" && len(text) > 2 && text[0] == 1:
		fields := bytes.SplitN(text[2:], []byte{0}, 3) // language, translated keyword, text
		text, readable = f.inflate(fields[len(fields)-1])
		return keyword, text, readable
	}
	return keyword, text, true
}
