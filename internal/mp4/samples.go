package mp4

import "iter"

// maxSamples bounds the work that a table can ask for. It is 19 hours at 60 frames a second.
const maxSamples = 1 << 22

// Span is a stretch of a file.
type Span struct{ Offset, Len int64 }

func (s Span) end() int64 { return s.Offset + s.Len }

// run is a value that holds for count samples in a row.
type run struct {
	count int
	value int64
}

func (t *Track) runs(table string) iter.Seq[run] {
	return func(yield func(run) bool) {
		fields := t.table.Find(table).Skip(4).Fields()
		for range fields.Count(4, 8) {
			if !yield(run{count: int(fields.Uint(4)), value: fields.Int(4)}) {
				return
			}
		}
	}
}

// sizes returns the number of samples, and a function that gives the total size of the next n.
func (t *Track) sizes() (count int, next func(n int) int64) {
	fields := t.table.Find("stsz").Skip(4).Fields()
	if each := int64(fields.Uint(4)); each != 0 {
		if each == 1 {
			each = max(1, t.pcmFrameSize())
		}
		return int(fields.Uint(4)), func(n int) int64 { return int64(n) * each }
	}
	return fields.Count(4, 4), func(n int) (total int64) {
		for ; n > 0 && fields.Len() > 0; n-- {
			total += int64(fields.Uint(4))
		}
		return total
	}
}

// statesSizes reports whether the table gives true sizes. QuickTime's old tables say 1 for sound of any kind.
func (t *Track) statesSizes() bool {
	table := t.table.Find("stsz")
	return table.Exists() && (t.Kind != Sound || t.pcmFrameSize() > 0 || table.Skip(4).Fields().Uint(4) != 1)
}

// Bytes is the size of the track's media.
func (t *Track) Bytes() int64 {
	count, next := t.sizes()
	return next(count)
}

// chunks yields where each run of adjacent samples starts, and how many it holds.
func (t *Track) chunks() iter.Seq2[int64, int] {
	return func(yield func(int64, int) bool) {
		box, width := t.table.Find("stco"), 4
		if !box.Exists() {
			box, width = t.table.Find("co64"), 8
		}
		offsets, layout := box.Skip(4).Fields(), t.table.Find("stsc").Skip(8).Fields()
		samples, change := 0, int(layout.Uint(4))
		for chunk := range offsets.Count(4, width) {
			if chunk+1 == change {
				samples = int(layout.Uint(4))
				layout.Skip(4) // description
				change = int(layout.Uint(4))
			}
			if !yield(int64(offsets.Uint(width)), samples) {
				return
			}
		}
	}
}

// Samples yields where each sample lies, in the order of decoding.
func (t *Track) Samples() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		left, next := t.sizes()
		left = min(left, maxSamples)
		for offset, samples := range t.chunks() {
			for range min(samples, left) {
				sample := Span{Offset: offset, Len: next(1)}
				if !yield(sample) {
					return
				}
				offset, left = sample.end(), left-1
			}
		}
	}
}

// chunkSpans yields where each run of adjacent samples lies.
func (t *Track) chunkSpans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		left, next := t.sizes()
		for offset, samples := range t.chunks() {
			samples = min(samples, left)
			if size := next(samples); size > 0 && !yield(Span{offset, size}) {
				return
			}
			left -= samples
		}
	}
}

func (t *Track) mediaEnd() (end int64) {
	for chunk := range t.chunkSpans() {
		end = max(end, chunk.end())
	}
	return end
}

// LongestKeyInterval is the most samples from one key frame to the next, or to the end.
func (t *Track) LongestKeyInterval() int {
	table := t.table.Find("stss")
	if !table.Exists() {
		return 1
	}
	keys, longest, previous := table.Skip(4).Fields(), 0, 1
	for range keys.Count(4, 4) {
		key := int(keys.Uint(4))
		longest, previous = max(longest, key-previous), key
	}
	count, _ := t.sizes()
	return max(longest, count+1-previous)
}
