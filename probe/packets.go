package probe

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// packet is one entry of ffprobe's list. A time is nil where the container gives none.
type packet struct {
	Stream  int      `json:"stream_index"`
	Shown   *float64 `json:"pts_time,string"`
	Decoded *float64 `json:"dts_time,string"`
	Length  float64  `json:"duration_time,string"`
	Size    int64    `json:"size,string"`
	Flags   string   `json:"flags"`
}

// packetLog gathers the timing of one stream whose container has no index to read it from.
type packetLog struct {
	// clockJumps is set for MPEG streams, whose clock may start again where recordings were joined.
	clockJumps bool

	times           []float64
	hidden, untimed int
	bytes           int64
	// next is when the following packet is due to be shown, and nextDecoded when to be decoded.
	next, nextDecoded float64
	// end is the latest moment reached, and shift the sum of the jumps.
	end, shift float64
}

func (l *packetLog) add(p packet) {
	l.bytes += p.Size
	if strings.Contains(p.Flags, "D") {
		l.hidden++
		return
	}
	shown, decoded := l.next, l.nextDecoded
	if stated := cmp.Or(p.Shown, p.Decoded); stated != nil {
		shown, decoded = *stated+l.shift, *cmp.Or(p.Decoded, p.Shown)+l.shift
	}
	if p.Shown == nil {
		l.untimed++
	}
	// ffmpeg closes the same jumps when it converts. Only the time of decoding is sure to rise otherwise.
	const back, forward = -0.5, 10
	if jump := decoded - l.nextDecoded; l.clockJumps && len(l.times) > 0 && (jump < back || jump > forward) {
		closing := l.end - shown
		l.shift, shown, decoded = l.shift+closing, l.end, decoded+closing
	}
	l.times = append(l.times, shown)
	l.next, l.nextDecoded = shown+p.Length, decoded+p.Length
	l.end = math.Max(l.end, l.next)
}

// since returns the times in order, counted from origin.
func (l *packetLog) since(origin float64) []float64 {
	times := slices.Sorted(slices.Values(l.times))
	for i := range times {
		times[i] -= origin
	}
	return times
}

// hasGaps reports sound that pauses or overlaps by more than a listener would miss.
func (l *packetLog) hasGaps() bool {
	const noticeable = 0.04
	if len(l.times) < 2 {
		return false
	}
	usual := (l.times[len(l.times)-1] - l.times[0]) / float64(len(l.times)-1)
	for i, time := range l.times {
		if math.Abs(time-l.times[0]-float64(i)*usual) > noticeable {
			return true
		}
	}
	return false
}
