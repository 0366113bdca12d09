package mp4

import (
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
)

// Track is one track of a movie.
type Track struct {
	// Kind is [Picture], [Sound] or another handler type.
	Kind string
	// Format is the sample description's code, such as "avc1". It is empty unless there is exactly one.
	Format string
	Matrix Matrix
	// Width and Height are the size to show the track at, before its matrix.
	Width, Height int

	box, table, description bmff.Box
	timescale               float64
	edits                   []edit
}

// edit shows length seconds of the media, from the media's time from, at the movie's time at.
type edit struct{ at, from, length float64 }

func readTrack(box bmff.Box, movieTimescale float64) Track {
	track := Track{box: box, table: box.Find("mdia", "minf", "stbl")}
	track.Kind = KindOf(box)

	header := box.Find("tkhd").Fields()
	header.Skip(3*timeWidth(header) + 24) // times, ID, layer, group, volume
	track.Matrix = readMatrix(header)
	track.Width, track.Height = int(header.Uint(4)>>16), int(header.Uint(4)>>16)

	track.timescale = readTimescale(box.Find("mdia", "mdhd").Fields())
	track.readEdits(movieTimescale)

	if all := slices.Collect(track.table.Find("stsd").Skip(8).Children()); len(all) == 1 {
		track.Format, track.description = all[0].Type, all[0]
	}
	return track
}

func (t *Track) readEdits(movieTimescale float64) {
	list := t.box.Find("edts", "elst").Fields()
	width := timeWidth(list)
	at := 0.0
	for range list.Count(4, 2*width+4) {
		length, from := float64(list.Uint(width))/movieTimescale, list.Int(width)
		list.Skip(4) // rate
		// An edit from -1 shows nothing: it delays what follows.
		if from >= 0 && length > 0 {
			t.edits = append(t.edits, edit{at: at, from: float64(from) / t.timescale, length: length})
		}
		at += length
	}
}

// Plays reports a picture or a sound, as opposed to subtitles and data.
func (t *Track) Plays() bool { return t.Kind == Picture || t.Kind == Sound }

// Extent says, in seconds, when the track starts and ends, and how much of its media the edit list hides.
func (t *Track) Extent() (start, end, hidden float64) {
	stored := t.storedLength()
	if len(t.edits) == 0 {
		return 0, stored, 0
	}
	hidden = stored
	for _, edit := range t.edits {
		shown := max(0, min(edit.length, stored-edit.from))
		end, hidden = edit.at+shown, hidden-shown
	}
	return t.edits[0].at, end, max(0, hidden)
}

// storedLength is in seconds. A recorder may stretch a sound's last frame to the end of the picture, which adds no sound.
func (t *Track) storedLength() (length float64) {
	var previous, last run
	for run := range t.runs("stts") {
		length += float64(run.count) * float64(run.value) / t.timescale
		previous, last = last, run
	}
	const leastStretch = 0.25
	if stretch := float64(last.value-previous.value) / t.timescale; t.Kind == Sound && previous.count > 0 && last.count == 1 && stretch >= leastStretch {
		return length - stretch
	}
	return length
}

// Spliced reports an edit list that joins several pieces.
func (t *Track) Spliced() bool { return len(t.edits) > 1 }

// FrameTimes returns, in order, the second at which each frame is shown, and the number that are never shown.
func (t *Track) FrameTimes() (shown []float64, hidden int) {
	stored := t.StoredTimes()
	slices.Sort(stored)
	if len(t.edits) == 0 {
		return stored, 0
	}
	// Half a tick keeps rounding from moving a frame across the edge of an edit.
	slack := 0.5 / t.timescale
	for _, edit := range t.edits {
		first, _ := slices.BinarySearch(stored, edit.from-slack)
		last, _ := slices.BinarySearch(stored, edit.from+edit.length-slack)
		for _, time := range stored[first:min(max(first, last), first+maxSamples-len(shown))] {
			shown = append(shown, edit.at+time-edit.from)
		}
	}
	return shown, max(0, len(stored)-len(shown))
}

// StoredTimes returns each sample's time in the media, in seconds, in the order of decoding.
func (t *Track) StoredTimes() []float64 {
	count, _ := t.sizes()
	times := make([]float64, 0, min(count, maxSamples))
	var ticks int64
	for run := range t.runs("stts") {
		for range min(run.count, cap(times)-len(times)) {
			times = append(times, float64(ticks)/t.timescale)
			ticks += run.value
		}
	}
	rest := times
	for run := range t.runs("ctts") {
		n := min(run.count, len(rest))
		for i := range n {
			rest[i] += float64(run.value) / t.timescale
		}
		rest = rest[n:]
	}
	return times
}

// KindOf returns the handler type of a trak box.
func KindOf(track bmff.Box) string { return track.Find("mdia", "hdlr").Skip(8).Fields().Code() }
