package photo

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// JPEG markers.
const (
	markerSOF0  = 0xc0
	markerDHT   = 0xc4
	markerRST0  = 0xd0
	markerSOI   = 0xd8
	markerEOI   = 0xd9
	markerSOS   = 0xda
	markerAPP0  = 0xe0
	markerAPP1  = 0xe1
	markerAPP2  = 0xe2
	markerAPP13 = 0xed
	markerAPP14 = 0xee
	markerAPP15 = 0xef
	markerCOM   = 0xfe
)

const (
	xmpPrefix         = "http://ns.adobe.com/xap/1.0/\x00"
	extendedXMPPrefix = "http://ns.adobe.com/xmp/extension/\x00"
	photoshopPrefix   = "Photoshop 3.0\x00"
	iccPrefix         = "ICC_PROFILE\x00"
)

var errBadJPEG = fmt.Errorf("%w: its JPEG data is corrupt", ErrDamaged)

// segment is a marker and what follows its length.
type segment struct {
	marker byte
	view
}

func (s segment) is(marker byte, prefix string) bool {
	return s.marker == marker && s.hasPrefix(prefix)
}

func (s segment) isEXIF() bool { return s.is(markerAPP1, "Exif\x00") }

func (s segment) isMetadata() bool {
	return s.marker >= markerAPP0 && s.marker <= markerAPP15 || s.marker == markerCOM
}

func (s segment) isFrameHeader() bool {
	const reserved, arithmeticTable = 0xc8, 0xcc
	return s.marker&0xf0 == markerSOF0 && s.marker != markerDHT && s.marker != reserved && s.marker != arithmeticTable
}

// nextSegment passes over picture data to the next marker that is not part of it.
func nextSegment(c cursor, file view) (segment, error) {
	marker, err := nextMarker(c)
	if err != nil {
		return segment{}, errCutShort
	}
	if marker == markerEOI {
		return segment{marker, file.part(c.position(), 0)}, nil
	}
	length := c.next(2)
	if length == nil {
		return segment{}, errCutShort
	}
	start, size := c.position(), int(binary.BigEndian.Uint16(length))-2
	if marker < markerSOF0 || marker == markerSOI || size < 0 {
		return segment{}, errBadJPEG
	}
	if !c.skip(size) {
		return segment{}, errCutShort
	}
	return segment{marker, file.part(start, int64(size))}, nil
}

func nextMarker(c cursor) (byte, error) {
	for {
		if _, err := c.ReadSlice(0xff); errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return 0, err
		}
		marker, err := c.ReadByte()
		for err == nil && marker == 0xff {
			marker, err = c.ReadByte()
		}
		if isPictureData := marker == 0 || marker&^7 == markerRST0; err != nil || !isPictureData {
			return marker, err
		}
	}
}

func (r *reader) jpeg(file view) error {
	picture := beforeSamsungTrailer(file)
	c := picture.cursor(64 << 10)
	c.skip(2)
	var metadata []segment
	for scanned := false; ; {
		s, err := nextSegment(c, picture)
		// A panorama runs straight into its trailer, whose index shows that nothing was cut off.
		if errors.Is(err, errCutShort) && picture.size < file.size {
			s, err, r.UnmarkedEnd = segment{marker: markerEOI}, nil, picture.size
		}
		switch {
		case err != nil:
			return err
		case s.isMetadata():
			metadata = append(metadata, s)
		case s.marker == markerSOS:
			scanned = true
		case s.isFrameHeader() && r.Width == 0:
			if err := r.jpegFrame(s); err != nil {
				return err
			}
		case s.marker == markerEOI && (!scanned || r.Width == 0):
			return errBadJPEG
		case s.marker == markerEOI:
			r.jpegMetadata(metadata)
			// Gain maps, depth maps, large previews and a motion photo's video all follow the end.
			r.found.sweep(file.from(c.position()))
			return nil
		}
	}
}

func (r *reader) jpegFrame(s segment) error {
	const progressive = markerSOF0 + 2
	header := append(s.upTo(0, 15), make([]byte, 15)...)
	// Phones show no lossless, arithmetic-coded or 12-bit JPEG.
	if depth := header[0]; s.marker > progressive || depth != 8 {
		r.Original = "a rare kind of JPEG"
	}
	// Each component has a name, a sampling and a table. ffmpeg takes RGB that is sampled unevenly for YCbCr.
	r.Misread = header[6] == 'R' && header[7] != header[10]
	return r.setSize(int(binary.BigEndian.Uint16(header[3:])), int(binary.BigEndian.Uint16(header[1:])))
}

func (r *reader) jpegMetadata(segments []segment) {
	profile := slices.DeleteFunc(slices.Clone(segments), func(s segment) bool { return !s.is(markerAPP2, iccPrefix) })
	r.ICC = join(profile, len(iccPrefix)+2)
	if i := slices.IndexFunc(segments, segment.isEXIF); i >= 0 {
		r.ownEXIF(segments[i].from(int64(len(exifPrefix))))
	}
	r.found.jpegMetadata(segments)
}

// embeddedJPEG searches the metadata of a picture inside another file, if that is what the bytes are.
func (f *finder) embeddedJPEG(v view) int64 {
	c := v.cursor(4 << 10)
	c.skip(2)
	var metadata []segment
	for hasFrame := false; ; {
		// Chance bytes look like a start of picture; an unbroken chain of segments is no chance.
		if next, _ := c.Peek(1); len(next) == 0 || next[0] != 0xff {
			return 0
		}
		s, err := nextSegment(c, v)
		switch {
		case err != nil || s.marker == markerEOI || s.marker == markerSOS && !hasFrame:
			return 0
		case s.marker == markerSOS:
			f.jpegMetadata(metadata)
			return c.position()
		case s.isMetadata():
			metadata = append(metadata, s)
		}
		hasFrame = hasFrame || s.isFrameHeader()
	}
}

func (f *finder) jpegMetadata(segments []segment) {
	var extendedXMP, photoshop []segment
	for _, s := range segments {
		switch {
		case s.isEXIF():
			f.exifBlock(s.view)
		case s.is(markerAPP1, xmpPrefix):
			f.xmp(s.view)
		case s.is(markerAPP1, extendedXMPPrefix):
			extendedXMP = append(extendedXMP, s)
		case s.is(markerAPP13, photoshopPrefix):
			photoshop = append(photoshop, s)
		case !s.shapesThePicture():
			f.unreadSegments([]segment{s}, 0)
		}
	}
	const guidAndOffsets = 40
	f.unreadSegments(extendedXMP, len(extendedXMPPrefix)+guidAndOffsets)
	if len(photoshop) == 1 {
		f.sweep(photoshop[0].view)
	} else {
		f.unreadSegments(photoshop, len(photoshopPrefix))
	}
}

// shapesThePicture reports metadata that a viewer needs: density, colour, and the index and curve of a gain map.
func (s segment) shapesThePicture() bool {
	const markerAPP10 = 0xea
	return s.is(markerAPP0, "JF") || s.is(markerAPP14, "Adobe") || s.is(markerAPP10, "AROT") ||
		s.is(markerAPP2, iccPrefix) || s.is(markerAPP2, "MPF\x00") || s.is(markerAPP2, "urn:iso:std:iso:ts:21496")
}

// join puts together a block that was split over segments, each with a header that gives its place.
func join(segments []segment, headerSize int) []byte {
	pieces := make([][]byte, 0, len(segments))
	for _, s := range segments {
		if piece := s.bytes(); len(piece) >= headerSize {
			pieces = append(pieces, piece)
		}
	}
	slices.SortStableFunc(pieces, func(a, b []byte) int { return bytes.Compare(a[:headerSize], b[:headerSize]) })
	var block []byte
	for _, piece := range pieces {
		block = append(block, piece[headerSize:]...)
	}
	return block
}

// unreadSegments handles a block that is dropped whole or not at all.
func (f *finder) unreadSegments(segments []segment, headerSize int) {
	var blanked Patches
	for _, s := range segments {
		blanked = append(blanked, Patch{Offset: s.start - 3, Data: []byte{markerAPP15}}, replacement(s.view, nil))
	}
	if f.holdsLocation(join(segments, headerSize)) {
		f.located = append(f.located, blanked...)
	} else {
		f.opaque = append(f.opaque, blanked...)
	}
}
