package mp4

import (
	"cmp"
	"slices"
)

// describedBoxes are the top-level boxes that are searched for a location, or that hold only structure.
var describedBoxes = []string{"ftyp", "moov", "meta", "udta", "uuid", "free", "skip", "wide", "pdin", "moof", "mfra", "sidx", "ssix", "styp"}

// StrayData returns the stretches that belong to no track and to no known box, and are not blank.
// A dashcam writes its route between the frames, an action camera after the last box,
// and a phone leaves earlier indexes behind, all in forms that no search could be sure to know.
func (m *Movie) StrayData() (stray []Span) {
	const shortest = 32 // box headers, alignment, and the marker that WhatsApp adds
	used, complete := m.usedSpans()
	for box := range m.root.Children() {
		if slices.Contains(describedBoxes, box.Type) || box.Type == "mdat" && !complete {
			used = append(used, Span{box.Offset, box.End - box.Offset})
		} else {
			used = append(used, Span{box.Offset, box.Start - box.Offset})
		}
	}
	if m.mediaIsCut && !complete {
		return nil
	}
	slices.SortFunc(used, func(a, b Span) int { return cmp.Compare(a.Offset, b.Offset) })
	var reached int64
	for _, next := range append(used, Span{Offset: m.root.End}) {
		if gap := (Span{reached, min(next.Offset, m.root.End) - reached}); gap.Len >= shortest && !m.root.IsBlank(gap.Offset, gap.Len) {
			stray = append(stray, gap)
		}
		reached = max(reached, next.end())
	}
	return stray
}

// usedSpans lists where the tracks' media lies. It is not complete unless the index gives the size of every sample.
func (m *Movie) usedSpans() (used []Span, complete bool) {
	complete = !m.Fragmented && len(m.Tracks) > 0
	for i := range m.Tracks {
		used = slices.AppendSeq(used, m.Tracks[i].chunkSpans())
		complete = complete && m.Tracks[i].statesSizes()
	}
	return used, complete
}
