package transcode

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/probe"
)

// holdLastFrame shows a held last frame once more where it ends, since an encode would give it only the usual time.
// The hold becomes a pause like any other, in the timing that is returned.
func holdLastFrame(timing probe.Timing) (probe.Timing, []string) {
	if timing.Hold == 0 {
		return timing, nil
	}
	filters := []string{"tpad=stop=1:stop_mode=clone", fmt.Sprintf("setpts=if(eq(N,%d),PREV_INPTS+%f/TB,PTS)", timing.Frames, timing.Hold.Seconds())}
	timing.Stills = append(slices.Clone(timing.Stills), timing.Frames-1)
	timing.Frames, timing.Steady = timing.Frames+1, false
	return timing, filters
}

// dropFrames lowers the rate. The fps filter alone would repeat frames to fill pauses,
// and where the rate is halved the slightest jitter would make it choose unevenly.
func dropFrames(timing probe.Timing, rate float64) []string {
	if !tooFast(timing) {
		return nil
	}
	onGrid := fmt.Sprintf("fps=%f:eof_action=pass", rate)
	if step := wholeStep(timing, rate); step > 0 {
		return []string{fmt.Sprintf("select=not(mod(round((t-start_t)*%f),%d))", timing.Rate, step), onGrid}
	}
	if timing.Steady {
		return []string{onGrid}
	}
	// Keep a frame whenever one is due, or nearly. Register 0 holds when that is.
	nearly := min(0.5/timing.UsualRate, 0.5/rate)
	var keep strings.Builder
	fmt.Fprintf(&keep, "select=if(not(n)+gte(t+%f,ld(0)),1+0*st(0,if(n,max(ld(0),t),t)+%f),0)", nearly, 1/rate)
	// The frame before a pause is the one that is looked at, and the last one sets the length.
	for _, frame := range timing.Stills {
		fmt.Fprintf(&keep, "+eq(n,%d)", frame)
	}
	fmt.Fprintf(&keep, "+eq(n,%d)*gt(t-prev_selected_t,0.1)", timing.Frames-1)
	return []string{keep.String()}
}

// wholeStep returns n if a rate takes every nth frame of a steady source, and otherwise zero.
func wholeStep(timing probe.Timing, rate float64) int {
	step := timing.Rate / rate
	if !timing.Steady || math.Abs(step-math.Round(step)) > 1e-6 {
		return 0
	}
	return int(math.Round(step))
}
