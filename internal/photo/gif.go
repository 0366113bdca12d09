package photo

import (
	"encoding/binary"
	"fmt"
	"time"
)

func (r *reader) gif(file view) error {
	const extension, frame, trailer = 0x21, 0x2c, 0x3b
	c := file.cursor(64 << 10)
	header := c.next(13)
	if header == nil {
		return errCutShort
	}
	if err := r.setSize(int(binary.LittleEndian.Uint16(header[6:])), int(binary.LittleEndian.Uint16(header[8:]))); err != nil {
		return err
	}
	r.Frames = 0
	var delay time.Duration
	for whole := skipGIFPalette(c, header[10]); whole; {
		// Viewers do not miss the trailer, and some encoders leave it out.
		switch block, err := c.ReadByte(); {
		case (err != nil || block == trailer) && r.Frames > 0:
			r.found.sweep(file.from(c.position()))
			return nil
		case err != nil:
			whole = false
		case block == extension:
			whole = r.gifExtension(c, file, &delay)
		case block == frame:
			descriptor := c.next(9)
			whole = descriptor != nil && skipGIFPalette(c, descriptor[8]) && c.skip(1) && skipGIFData(c)
			r.addFrame(delay)
			delay = 0
		case block != 0:
			return fmt.Errorf("%w: its GIF data is corrupt", ErrDamaged)
		}
	}
	return errCutShort
}

func (r *reader) gifExtension(c cursor, file view, delay *time.Duration) (whole bool) {
	const frameControl, comment = 0xf9, 0xfe
	start := c.position()
	var head [6]byte
	peeked, _ := c.Peek(len(head))
	copy(head[:], peeked)
	if !c.skip(1) || !skipGIFData(c) {
		return false
	}
	block := file.part(start, c.position()-start)
	switch {
	case head[0] == frameControl:
		r.Alpha = r.Alpha || head[2]&1 != 0
		*delay = time.Duration(binary.LittleEndian.Uint16(head[3:])) * 10 * time.Millisecond
	case block.from(2).hasPrefix("XMP DataXMP"): // stored raw, not in sub-blocks
		r.found.xmp(block)
	default:
		r.gifSubBlocks(block, head[0] == comment)
	}
	return true
}

// gifSubBlocks takes the profile from an extension, or blanks one that holds a location.
func (r *reader) gifSubBlocks(block view, isComment bool) {
	var content []byte
	raw := block.bytes()
	for at := 1; at < len(raw); at += 1 + int(raw[at]) {
		piece := raw[at+1 : min(at+1+int(raw[at]), len(raw))]
		content = append(content, piece...)
		clear(piece)
	}
	const profile = "ICCRGBG1012"
	if !isComment && block.from(2).hasPrefix(profile) {
		r.ICC = content[min(len(profile), len(content)):]
	} else if r.found.holdsLocation(content) {
		r.found.replace(block, raw)
	}
}

func skipGIFPalette(c cursor, flags byte) bool {
	return flags&0x80 == 0 || c.skip(3<<(flags&7+1))
}

func skipGIFData(c cursor) bool {
	for {
		size, err := c.ReadByte()
		if err != nil || size == 0 || !c.skip(int(size)) {
			return err == nil && size == 0
		}
	}
}
