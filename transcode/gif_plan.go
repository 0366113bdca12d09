package transcode

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chatferry/chatferry/probe"
)

// A video made into a GIF file is many times larger, so it is kept small, slow and short.
const (
	gifSide      = 480
	gifRate      = 15
	longestAsGIF = time.Minute
	// longestAnimation is far beyond any real one. A GIF can ask for eleven minutes a frame.
	longestAnimation = 10 * time.Minute
)

// loop is a way in which a chat plays an animation.
type loop struct {
	form Form
	mime string
}

// loopsOf lists the ways in which a chat plays an animation, best first. There is always one.
func loopsOf(limits Limits) []loop {
	var loops []loop
	for _, way := range []struct {
		loop
		least Support
	}{
		{loop{FormGIF, mimeGIF}, Supported}, {loop{FormGIF, mimeMP4}, Converted}, {loop{FormGIF, mimeGIF}, Converted},
		{loop{FormImage, mimeGIF}, Supported}, {loop{FormVideo, mimeMP4}, Converted},
	} {
		if limits.support(way.form, way.mime) >= way.least && limits.rule(way.form).Accepts(way.mime) >= way.least {
			loops = append(loops, way.loop)
		}
	}
	return append(loops, loop{FormGIF, mimeGIF})
}

func planGIF(file probe.File, target Target) (Plan, error) {
	switch {
	case file.Kind == probe.KindImage && file.MIME == mimeGIF:
		return planPhoto(file, target.Limits)
	case file.Kind != probe.KindAnimation && file.Kind != probe.KindVideo:
		return Plan{}, fmt.Errorf("%w: this %s does not move, so it cannot be sent as a GIF", ErrUnsupported, file.MIME)
	case file.Unprobed && file.Kind == probe.KindVideo:
		return Plan{}, fmt.Errorf("%w, so the video cannot be made into a GIF; %s", probe.ErrNoFFmpeg, probe.InstallHint())
	}
	loops := loopsOf(target.Limits)
	way := loops[0]
	rule := target.Limits.rule(way.form)
	var reasons faults
	reasons.note(file.MIME != way.mime, "image-format", "%s, which this chat does not loop", file.MIME)
	reasons.note(boundedBy(file, rule) < 1, "resolution", "%dx%d, larger than this chat takes", file.Width, file.Height)
	reasons.overLimit(file.Size, rule.MaxBytes)
	if file.Kind == probe.KindAnimation && (len(reasons) == 0 || file.Unprobed) {
		plan := planLossless(file, way.form)
		if len(reasons) > 0 {
			plan.warn(withoutFFmpeg("animation"))
		}
		return plan, nil
	}
	// What has to be made anyway is smaller, and has more colours, as an MP4.
	if slices.Contains(loops, loop{FormGIF, mimeMP4}) {
		way = loop{FormGIF, mimeMP4}
	}
	if file.Kind == probe.KindVideo && way.mime == mimeMP4 {
		return planSilentVideo(file, videoRulesFor(target, way.form), way.form)
	}
	reasons.note(file.HasLocation, codeLocation, "location metadata")
	return planAnimationEncode(file, target, way, reasons)
}

func planAnimationEncode(file probe.File, target Target, way loop, reasons faults) (Plan, error) {
	rule := target.Limits.rule(way.form)
	encoded := animationEncode{mime: way.mime, maxBytes: rule.MaxBytes}
	longSide, longest := videoRulesFor(target, way.form).longSide, longestAnimation
	if file.Kind == probe.KindVideo {
		if err := checkDecodable(withoutSound(file)); err != nil {
			return Plan{}, err
		}
		longSide, longest = gifSide, longestAsGIF
		encoded.rate = cappedRate(file.Video.Timing)
		encoded.rate /= math.Ceil(encoded.rate/gifRate - 0.05)
	} else {
		encoded.rate = animationRate(file.Picture.Tick)
	}
	if longest = tighter(longest, rule.MaxDuration); file.Duration > longest {
		return Plan{}, fmt.Errorf("%w: it lasts %s, and a GIF for this chat at most %s; trim it, or send it as it is",
			ErrTooLarge, file.Duration.Round(time.Second), longest)
	}
	encoded.width, encoded.height = file.Width, file.Height
	encoded = encoded.scaledBy(min(boundedBy(file, rule), float64(longSide)/float64(max(file.Width, file.Height))))
	plan := Plan{Source: file, Action: ActionEncode, Reasons: reasons, Form: way.form, MIME: way.mime, Extension: ".mp4", fix: encoded}
	if way.mime == mimeGIF {
		plan.Extension = ".gif"
	}
	plan.heavy = file.Kind == probe.KindVideo || file.Duration.Seconds()*encoded.rate*float64(encoded.width*encoded.height) > 50e6
	return plan, nil
}

// animationRate finds a steady frame rate on which the frames' own times fall, where one exists.
func animationRate(tick time.Duration) float64 {
	const slowest = 10 // below it, players show no first frame or loop late
	rate := 1 / max(tick, time.Millisecond).Seconds()
	rate *= math.Ceil(slowest / rate)
	return cappedRate(probe.Timing{Rate: rate, UsualRate: rate})
}

// planSilentVideo plans a video as the MP4 that a chat loops.
func planSilentVideo(file probe.File, rules videoRules, form Form) (Plan, error) {
	rules.needsSound = false
	silent := withoutSound(file)
	if file.Audio != nil {
		silent.Container.ExtraTracks++
	}
	plan, err := planVideoFix(silent, rules)
	if err != nil {
		return Plan{}, err
	}
	plan.Source, plan.Form = file, form
	if file.Audio != nil {
		plan.Reasons = slices.DeleteFunc(plan.Reasons, func(r Reason) bool { return r.Code == codeExtraTracks && file.Container.ExtraTracks == 0 })
		plan.Reasons = append(plan.Reasons, Reason{"has-audio", "sound, which a GIF does not have"})
		plan.fix = silenced{plan.fix}
	}
	return plan, nil
}

func withoutSound(file probe.File) probe.File {
	file.Audio = nil
	return file
}

// silenced runs a video's fix as if the video had no sound.
type silenced struct{ fix }

func (s silenced) apply(ctx context.Context, job job) (probe.File, error) {
	job.source = withoutSound(job.source)
	return s.fix.apply(ctx, job)
}
