package photo

import (
	"encoding/binary"
	"fmt"
	"iter"
	"time"
)

const riffHeaderSize = 12

// riffChunks yields the chunks of a view, and ends with an error if one is cut short.
func riffChunks(v view) iter.Seq2[chunk, error] {
	return func(yield func(chunk, error) bool) {
		for at := int64(0); v.holds(at, 8); {
			header := v.upTo(at, 8)
			if header == nil || !v.holds(at+8, int64(binary.LittleEndian.Uint32(header[4:]))) {
				yield(chunk{}, errCutShort)
				return
			}
			ch := chunk{string(header[:4]), v.part(at+8, int64(binary.LittleEndian.Uint32(header[4:])))}
			if !yield(ch, nil) {
				return
			}
			at += 8 + ch.size + ch.size&1
		}
	}
}

// webpBody returns the chunks of a WebP file, or an empty view if the file is shorter than it says.
func webpBody(file view) view {
	header := append(file.upTo(0, 8), make([]byte, 8)...)
	return file.part(riffHeaderSize, int64(binary.LittleEndian.Uint32(header[4:]))-4)
}

func uint24(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 }

// head returns the first bytes of a chunk, padded with zeros.
func (ch chunk) head() []byte { return append(ch.upTo(0, 16), make([]byte, 16)...) }

func (r *reader) webp(file view) error {
	body := webpBody(file)
	r.Frames = 0
	for ch, err := range riffChunks(body) {
		if err == nil {
			err = r.webpChunk(ch)
		}
		if err != nil {
			return err
		}
	}
	if r.Frames == 0 || r.Width == 0 {
		return errCutShort
	}
	r.found.sweep(file.from(riffHeaderSize + body.size))
	return nil
}

func (r *reader) webpChunk(ch chunk) error {
	const alphaFlag = 0x10
	switch head := ch.head(); ch.kind {
	case "VP8X":
		r.Alpha = head[0]&alphaFlag != 0
		return r.setSize(uint24(head[4:])+1, uint24(head[7:])+1)
	case "VP8 ":
		if string(head[3:6]) != "\x9d\x01\x2a" {
			return fmt.Errorf("%w: its WebP data is corrupt", ErrDamaged)
		}
		r.Frames++
		return r.setSize(int(binary.LittleEndian.Uint16(head[6:])&0x3fff), int(binary.LittleEndian.Uint16(head[8:])&0x3fff))
	case "VP8L":
		bits := binary.LittleEndian.Uint32(head[1:])
		r.Frames++
		r.Alpha = bits>>28&1 != 0
		return r.setSize(int(bits&0x3fff)+1, int(bits>>14&0x3fff)+1)
	case "ANMF":
		r.Misread = true // matters for an animation of one frame, which counts as a still
		r.addFrame(time.Duration(uint24(head[12:])) * time.Millisecond)
	case "ICCP":
		r.ICC = ch.bytes()
	case "ALPH", "ANIM":
	case "XMP ":
		r.found.xmp(ch.view)
	case "EXIF":
		r.ownEXIF(ch.view)
		r.found.exifBlock(ch.view)
	default:
		if r.found.holdsLocation(ch.bytes()) {
			r.found.erase(ch.view)
		}
	}
	return nil
}
