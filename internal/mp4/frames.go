package mp4

import (
	"encoding/binary"
	"iter"
)

// classifiers understands the formats whose samples are NAL units, each after its length.
var classifiers = map[string]func([2]byte) (Frame, bool){"avc1": classifyH264, "hvc1": classifyHEVC, "hev1": classifyHEVC}

// HoldsFrames reports whether an H.264 or HEVC track begins as a frame does.
func (m *Movie) HoldsFrames(track *Track) bool {
	for sample := range track.Samples() {
		_, _, ok := m.unitAt(sample)
		return ok
	}
	return false
}

// hasBlankFrames recognises a download that was given its full size and never filled.
// Its pieces may have come in any order, so frames are looked at throughout, the last among them.
func (m *Movie) hasBlankFrames(track *Track) bool {
	const looks, opening = 8, 16
	if classifiers[track.Format] == nil {
		return false
	}
	left, _ := track.sizes()
	step := max(1, left/looks)
	for sample := range track.Samples() {
		if left--; left%step == 0 && sample.Len > 0 && m.root.IsBlank(sample.Offset, min(sample.Len, opening)) {
			return true
		}
	}
	return false
}

// Opening returns at most n bytes of the picture's first frame.
func (m *Movie) Opening(n int64) []byte {
	if track := m.First(Picture); track != nil {
		for first := range track.Samples() {
			opening, _ := m.read(Span{first.Offset, min(first.Len, n)})
			return opening
		}
	}
	return nil
}

func (m *Movie) read(span Span) ([]byte, error) {
	box := m.root
	box.Start, box.End = span.Offset, span.end()
	return box.Bytes()
}

// unitAt returns the header of the NAL unit that starts a span, and the rest of the span.
// Units with a length of other than four bytes, which hardly exist, are not understood.
func (m *Movie) unitAt(span Span) (header [2]byte, rest Span, ok bool) {
	const prefix = 4
	start, err := m.read(Span{span.Offset, prefix + int64(len(header))})
	if err != nil {
		return header, Span{}, false
	}
	size := prefix + int64(binary.BigEndian.Uint32(start))
	return [2]byte(start[prefix:]), Span{span.Offset + size, span.Len - size}, size > prefix && size <= span.Len
}

// Frame is what decoding needs to know of one sample.
type Frame struct {
	// Time is in seconds of the media.
	Time float64
	// Disposable frames predict no other in their own temporal Layer. They may in the layers above.
	Disposable bool
	Layer      int
}

// Frames reads the header of every frame of an H.264 or HEVC track, in the order of decoding.
// It stops early at a frame that it does not understand.
func (m *Movie) Frames(track *Track) iter.Seq[Frame] {
	classify := classifiers[track.Format]
	return func(yield func(Frame) bool) {
		times := track.StoredTimes()
		for sample := range track.Samples() {
			if classify == nil || len(times) == 0 {
				return
			}
			frame, ok := m.firstSlice(sample, classify)
			if frame.Time, times = times[0], times[1:]; !ok || !yield(frame) {
				return
			}
		}
	}
}

func (m *Movie) firstSlice(sample Span, classify func([2]byte) (Frame, bool)) (Frame, bool) {
	const mostUnits = 16 // parameter sets and messages come first
	for range mostUnits {
		header, rest, ok := m.unitAt(sample)
		if frame, isSlice := classify(header); !ok || isSlice {
			return frame, ok
		}
		sample = rest
	}
	return Frame{}, false
}

func classifyH264(header [2]byte) (frame Frame, isSlice bool) {
	const slice, keySlice = 1, 5
	importance, kind := header[0]>>5, header[0]&0x1f
	return Frame{Disposable: importance == 0}, kind == slice || kind == keySlice
}

func classifyHEVC(header [2]byte) (frame Frame, isSlice bool) {
	const firstKey, firstNonSlice = 16, 32
	kind := header[0] >> 1
	return Frame{Disposable: kind < firstKey && kind%2 == 0, Layer: int(header[1]&7) - 1}, kind < firstNonSlice
}
