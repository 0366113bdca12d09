package probe

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// isCutShort reports a file, not of the MP4 family, that ends before it should.
// An MPEG program stream and a live recording promise nothing, so a cut in one cannot be told.
func (r *report) isCutShort(c *content) bool {
	promised, statedSize := r.Format.DurationSeconds, int64(0)
	switch r.demuxer() {
	case "mpegts":
		return timedPackets.endsMidPacket(c) // a camcorder finishes its files, where a capture just stops
	case "asf":
		// ffprobe discards the header's duration when the size is wrong.
		return c.size < statedASFSize(c.head)
	case "avi":
		// ffprobe scales an AVI's duration down to the bytes that are there.
		if stream := r.FirstVideoStream(); stream != nil {
			promised = fraction(stream.NbFrames) * fraction(stream.TimeBase)
		}
		statedSize = statedAVISize(c)
	case "matroska":
		statedSize = statedMatroskaSize(c.head)
	case "flv":
		statedSize = statedFLVSize(c.head)
	case "mxf":
	default:
		return false
	}
	const unnoticed, tail = 0.5, 64
	missing := promised - r.packetsEnd()
	switch {
	case r.packets == nil:
		return false
	case statedSize == 0:
		return missing > max(unnoticed, 0.03*(promised-r.Format.StartTimeSeconds))
	case statedSize > c.size, c.boxes().IsBlank(max(0, c.size-tail), tail):
		return missing > unnoticed
	}
	return false // every byte is there, so the last frame just stays up, as in a screen recording
}

func (r *report) packetsEnd() (end float64) {
	for _, log := range r.packets {
		end = max(end, log.end)
	}
	return end
}

// endsMidPacket is the one sign of a cut in a transport stream.
// A stream that also starts in mid-packet was taken out of a longer one on purpose.
func (l packetLayout) endsMidPacket(c *content) bool {
	var first [1]byte
	_, err := c.ReadAt(first[:], c.size-c.size%int64(l.size)+int64(l.syncAt))
	return l.fits(c.head) && err == nil && first[0] == syncByte
}

// The functions below return the size that a file's header states, or zero if it states none.

func statedMatroskaSize(head []byte) int64 {
	_, segment, _ := bytes.Cut(head, []byte("\x18\x53\x80\x67"))
	if len(segment) < 8 || segment[0] == 0 {
		return 0
	}
	// The leading zeros of a length count its bytes, and all ones stand for "unknown".
	width := bits.LeadingZeros8(segment[0]) + 1
	unknown := uint64(1)<<(7*width) - 1
	length := binary.BigEndian.Uint64(segment) >> (64 - 8*width) & unknown
	if length == unknown || length == 0 {
		return 0
	}
	return int64(len(head)-len(segment)+width) + int64(length)
}

// statedAVISize adds up the parts, of a gigabyte each, that a long file is written in.
func statedAVISize(c *content) (size int64) {
	for {
		var header [8]byte
		if _, err := c.ReadAt(header[:], size); err != nil || string(header[:4]) != "RIFF" {
			return size
		}
		length := binary.LittleEndian.Uint32(header[4:])
		if length == 0 || length == math.MaxUint32 {
			return 0
		}
		size += int64(len(header)) + int64(length)
	}
}

func statedFLVSize(head []byte) int64 {
	_, number, _ := bytes.Cut(head, []byte("\x00\x08filesize\x00"))
	if len(number) < 8 {
		return 0
	}
	return max(0, int64(math.Float64frombits(binary.BigEndian.Uint64(number))))
}

func statedASFSize(head []byte) int64 {
	const fileProperties = "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65"
	const sizeAt, flagsAt, live = 24, 72, 1
	_, fields, _ := bytes.Cut(head, []byte(fileProperties))
	if len(fields) <= flagsAt || fields[flagsAt]&live != 0 {
		return 0
	}
	// Some writers count an index that they never add.
	return max(0, int64(binary.LittleEndian.Uint64(fields[sizeAt:]))/100*97)
}
