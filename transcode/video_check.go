package transcode

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/probe"
)

// expectation is what the plan promised of a result, beyond its having no fault.
type expectation struct {
	width, height int
	sound         bool
}

// checkVideo finishes the MP4 that ffmpeg wrote, and holds it to the rules that its source was held to.
// ffmpeg can exit with success after writing half a video, or none.
func checkVideo(ctx context.Context, job job, want expectation) (probe.File, error) {
	if err := mp4.ResetPicture(job.output); err != nil {
		return probe.File{}, failedCheck("%w", err)
	}
	result, err := probe.Inspect(ctx, job.output)
	switch {
	case err != nil:
		return probe.File{}, err
	case result.Video == nil:
		return probe.File{}, failedCheck("no picture could be decoded")
	case result.Video.Width != want.width || result.Video.Height != want.height:
		return probe.File{}, failedCheck("it is %dx%d, not %dx%d", result.Video.Width, result.Video.Height, want.width, want.height)
	case want.sound != (result.Audio != nil):
		return probe.File{}, failedCheck("its sound could not be decoded")
	}
	for _, fault := range slices.Concat(pictureFaults(result.Video), soundFaults(result.Audio), containerFaults(result)) {
		// The average of a short clip with uneven frames can stay a little over.
		if fault.Code != codeFrameRate || result.Video.Timing.Rate > 1.2*maxRate {
			return probe.File{}, failedCheck("it has %s", fault.Text)
		}
	}
	return result, checkLength(job.source, result)
}

// checkLength compares how long the sounds last, and when the last frames are shown.
// ffmpeg moves the start of the earliest track to zero.
func checkLength(source, result probe.File) error {
	if source.Audio != nil && result.Audio != nil {
		if lost := lostSound(source.Audio.Duration, result.Audio.Duration); lost > 0 {
			return failedCheck("its sound ends %s early", lost)
		}
	}
	before, after := source.Video.Timing, result.Video.Timing
	lead := before.Start
	if source.Audio != nil {
		lead = min(lead, source.Audio.Start)
	}
	slack := 250*time.Millisecond + before.Span/100
	if before.Rate > 0 {
		slack += time.Duration(float64(time.Second) / before.Rate)
	}
	want, got := before.Start+before.Span, after.Start+after.Span
	if got < want-max(lead, 0)-slack || got > want+before.Hold-min(lead, 0)+slack {
		return failedCheck("its picture lasts %.1f s, not %.1f s", got.Seconds(), (want - lead).Seconds())
	}
	// A player holds the last frame for as long as any track lasts.
	if end := want + before.Hold - max(lead, 0); result.Duration < end-slack {
		return failedCheck("it ends at %.1f s, not %.1f s", result.Duration.Seconds(), end.Seconds())
	}
	return nil
}

func failedCheck(format string, args ...any) error {
	return fmt.Errorf("%w: the fixed video failed its check: %w; see whether the original plays to its end",
		probe.ErrBadMedia, fmt.Errorf(format, args...))
}
