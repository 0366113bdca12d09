package probe

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// endsEarly reports that the packets stop well before the length that the header promises.
func (r *report) endsEarly() bool {
	promised, reached := r.Format.DurationSeconds, 0.0
	for _, log := range r.packets {
		reached = max(reached, log.end)
	}
	switch format, _, _ := strings.Cut(r.Format.FormatName, ","); format {
	case "avi":
		// ffprobe scales an AVI's duration down to the bytes that are there.
		if stream := r.FirstVideoStream(); stream != nil {
			promised = fraction(stream.NbFrames) * fraction(stream.TimeBase)
		}
	case "matroska", "flv", "mxf":
	default:
		return false
	}
	return r.packets != nil && promised-reached > max(0.5, 0.03*(promised-r.Format.StartTimeSeconds))
}

// promisedASFSize returns the size that a WMV or WMA file's header states, or zero.
// ffprobe discards the header's duration when the size is wrong, so [report.endsEarly] cannot tell.
func promisedASFSize(head []byte) int64 {
	const fileProperties = "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65"
	const sizeAt, flagsAt, live = 24, 72, 1
	_, fields, _ := bytes.Cut(head, []byte(fileProperties))
	if len(fields) <= flagsAt || fields[flagsAt]&live != 0 {
		return 0
	}
	// Some writers count an index that they never add.
	return int64(binary.LittleEndian.Uint64(fields[sizeAt:])) / 100 * 97
}
