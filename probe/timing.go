package probe

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Timing says when a track's frames are shown. It is measured, since the rates that files declare are often wrong.
type Timing struct {
	// Frames are shown; Hidden ones are stored, but cut out by an edit list.
	Frames, Hidden int
	// Start is when the first frame appears, and Span the time from then until the last one does.
	Start, Span time.Duration
	// Hold is how much longer than the others the last frame stays, as when a screen recording ends on a still.
	// It is zero for a single frame.
	Hold time.Duration `json:",omitzero"`
	// Rate is the average number of frames a second; UsualRate leaves pauses and bursts out.
	// Both are zero for a single frame.
	Rate, UsualRate float64
	// Steady reports that every frame keeps to Rate.
	Steady bool
	// Stills numbers the frames that stay up longest, as in a screen recording when nothing moves.
	Stills []int `json:",omitzero"`
	// Unordered reports frames that are stored out of order, in a container that does not say when to show them.
	Unordered bool
}

const (
	stillSeconds = 0.2
	maxStills    = 64
	shortestHold = time.Second / 2
)

// measure summarises the seconds at which frames are shown, which must be in order, and at which the last one ends.
func measure(times []float64, end float64, hidden int) Timing {
	timing := measureStarts(times, hidden)
	if hold := seconds(end) - timing.End(); timing.Frames > 1 && hold >= shortestHold && !repeatsLastGap(times, end) {
		timing.Hold = hold
	}
	return timing
}

// repeatsLastGap reports a last frame that lasts just as long as the one before. Recorders write that when they do not know.
func repeatsLastGap(times []float64, end float64) bool {
	const rounding = 0.002
	last, before := times[len(times)-1], times[len(times)-2]
	return math.Abs((end-last)-(last-before)) < rounding
}

func measureStarts(times []float64, hidden int) Timing {
	timing := Timing{Frames: len(times), Hidden: hidden}
	if len(times) == 0 {
		return timing
	}
	span := times[len(times)-1] - times[0]
	timing.Start, timing.Span = seconds(times[0]), seconds(span)
	if timing.Span <= 0 {
		return timing
	}
	timing.Rate, timing.Steady = float64(len(times)-1)/span, true
	gaps := make([]float64, len(times)-1)
	for i := range gaps {
		gaps[i] = times[i+1] - times[i]
		if drift := (times[i]-times[0])*timing.Rate - float64(i); math.Abs(drift) > 0.25 {
			timing.Steady = false
		}
	}
	timing.UsualRate = timing.Rate
	if !timing.Steady {
		timing.Stills = stills(gaps)
		timing.UsualRate = cmp.Or(usualRate(gaps), timing.Rate)
	}
	return timing
}

func stills(gaps []float64) (frames []int) {
	for frame, gap := range gaps {
		if gap >= stillSeconds {
			frames = append(frames, frame)
		}
	}
	slices.SortStableFunc(frames, func(a, b int) int { return cmp.Compare(gaps[b], gaps[a]) })
	frames = frames[:min(len(frames), maxStills)]
	slices.Sort(frames)
	return frames
}

// usualRate averages the gaps near the median, since a coarse clock rounds each single one. It reorders gaps.
func usualRate(gaps []float64) float64 {
	slices.Sort(gaps)
	median := gaps[len(gaps)/2]
	var count, total float64
	for _, gap := range gaps {
		if math.Abs(gap-median) < 0.45*median {
			count, total = count+1, total+gap
		}
	}
	if count == 0 {
		return 0
	}
	return count / total
}

// End is when the last frame has had its time.
func (t Timing) End() time.Duration {
	end := t.Start + t.Span + t.Hold
	if t.UsualRate > 0 {
		end += seconds(1 / t.UsualRate)
	}
	return end
}

func seconds(s float64) time.Duration {
	return time.Duration(math.Round(s*1e6)) * time.Microsecond
}
