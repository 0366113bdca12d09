package mp4

import "encoding/binary"

// HoldsFrames reports whether the first and last samples of an H.264 track begin as frames do.
// They do not in a download that was given its full size and never filled.
func (m *Movie) HoldsFrames(track *Track) bool {
	var first, last Span
	for sample := range track.Samples() {
		if last = sample; first.Len == 0 {
			first = sample
		}
	}
	_, _, firstOK := m.unitAt(first)
	_, _, lastOK := m.unitAt(last)
	return firstOK && lastOK
}

// unitAt returns the header of the NAL unit that starts a span, and the rest of the span.
// Units with a length of other than four bytes, which hardly exist, are not understood.
func (m *Movie) unitAt(span Span) (header [2]byte, rest Span, ok bool) {
	const prefix = 4
	box := m.root
	box.Start, box.End = span.Offset, span.Offset+prefix+int64(len(header))
	start, err := box.Bytes()
	if err != nil {
		return header, Span{}, false
	}
	size := prefix + int64(binary.BigEndian.Uint32(start))
	return [2]byte(start[prefix:]), Span{span.Offset + size, span.Len - size}, size > prefix && size <= span.Len
}
