package mp4

import (
	"cmp"
	"slices"
)

// describedBoxes are the top-level boxes that are searched for a location, or that hold only structure.
var describedBoxes = []string{"ftyp", "moov", "meta", "udta", "uuid", "free", "skip", "wide", "pdin", "moof", "mfra", "sidx", "ssix", "styp"}

// shortestStray leaves out box headers, alignment, and a marker of a few bytes.
const shortestStray = 32

// StrayData returns the stretches that belong to no track and to no known box, and are not blank.
// A dashcam writes its route between the frames and an action camera after the last box,
// in forms that no search could be sure to know.
func (m *Movie) StrayData() []Span {
	// Media is told from the rest of its box only by an index that gives the size of every sample.
	sized := !m.Fragmented && len(m.Tracks) > 0 && !slices.ContainsFunc(m.Tracks, func(track Track) bool { return !track.statesSizes() })
	if m.mediaIsCut && !sized {
		return nil
	}
	var known []Span
	left := m.root.End
	for box := range m.root.Children() {
		span := Span{box.Offset, box.Start - box.Offset}
		if slices.Contains(describedBoxes, box.Type) || box.Type == "mdat" && !sized {
			span.Len += box.Len()
		}
		known, left = append(known, span), left-span.Len
	}
	if sized {
		for i := range m.Tracks {
			left -= m.Tracks[i].Bytes()
		}
	}
	if 0 <= left && left < shortestStray {
		return nil // the usual case, which needs no list of chunks
	}
	for i := range m.Tracks {
		known = slices.AppendSeq(known, m.Tracks[i].chunkSpans())
	}
	return m.filledGaps(known)
}

// filledGaps returns what lies between the spans, less what is short or blank. It reorders them.
func (m *Movie) filledGaps(spans []Span) (gaps []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Offset, b.Offset) })
	var reached int64
	for _, next := range append(spans, Span{Offset: m.root.End}) {
		if gap := (Span{reached, min(next.Offset, m.root.End) - reached}); gap.Len >= shortestStray && !m.root.IsBlank(gap.Offset, gap.Len) {
			gaps = append(gaps, gap)
		}
		reached = max(reached, next.end())
	}
	return gaps
}
