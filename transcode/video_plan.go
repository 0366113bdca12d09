package transcode

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chatferry/chatferry/probe"
)

// videoRules is what a target asks of a video.
type videoRules struct {
	Rule     // MaxBytes includes the transport's ceiling
	longSide int
	// always asks for an encode even if nothing is wrong.
	always bool
	// needsSound asks for silence where there is no sound track.
	needsSound bool
}

func videoRulesFor(target Target, form Form) videoRules {
	rules := videoRules{Rule: target.Limits.Rules[form], longSide: 1280, always: target.Convert == Always}
	rules.MaxBytes = target.Limits.MaxBytesFor(form)
	if target.Quality == HD {
		rules.longSide = maxSide
	}
	// Telegram shows a video without sound as a looping GIF, with no controls.
	rules.needsSound = form == FormVideo && target.Limits.Network == "telegram"
	return rules
}

func (r videoRules) fits(size int64) bool { return within(size, r.MaxBytes) }

// planVideo plans a video that is sent as a video.
func planVideo(file probe.File, target Target) (Plan, error) {
	rules := videoRulesFor(target, FormVideo)
	switch {
	case rules.MaxDuration > 0 && file.Duration > rules.MaxDuration:
		return Plan{}, fmt.Errorf("%w: the video lasts %s and this chat takes %s; trim it, or send it as a file",
			ErrTooLarge, file.Duration.Round(time.Second), rules.MaxDuration)
	case target.Convert == Never:
		return planUntouchedVideo(file, rules, "let it be converted")
	case file.Unprobed:
		return planUnprobedVideo(file, rules)
	}
	return planVideoFix(file, rules)
}

func planUntouchedVideo(file probe.File, rules videoRules, advice string) (Plan, error) {
	if !rules.fits(file.Size) {
		return Plan{}, fmt.Errorf("%w: the video is %s and the limit is %s; to shrink it, %s",
			ErrTooLarge, sizeText(file.Size), sizeText(rules.MaxBytes), advice)
	}
	plan := untouched(file, FormVideo)
	if file.MIME == mimeMP4 {
		plan.Extension = ".mp4"
	}
	return plan, nil
}

// planVideoFix chooses between leaving a video alone, copying its picture and encoding it.
func planVideoFix(file probe.File, rules videoRules) (Plan, error) {
	if err := checkDecodable(file); err != nil {
		return Plan{}, err
	}
	picture := pictureFaults(file.Video)
	picture.note(boundedBy(file, rules.Rule) < 1, "resolution", "larger than this chat takes")
	picture.note(rules.always && len(picture) == 0, "requested", "encoding was requested")
	reasons := slices.Concat(picture, soundFaults(file.Audio), containerFaults(file))
	reasons.note(rules.needsSound && file.Audio == nil, "no-audio", "no audio track")
	reasons.overLimit(file.Size, rules.MaxBytes)

	plan := Plan{Source: file, Action: ActionNone, Reasons: reasons, Form: FormVideo, MIME: mimeMP4, Extension: ".mp4"}
	if len(reasons) == 0 {
		return plan, nil
	}
	if file.Video.Timing.Rate >= slowMotionRate && tooFast(file.Video.Timing) {
		plan.Warning = "this looks like slow motion, and will play at real speed; export it from the camera's app to keep the effect"
	}
	if copied := newRemux(file, rules); len(picture) == 0 && rules.fits(copied.size) {
		plan.Action, plan.fix = ActionRemux, copied
		return plan, nil
	}
	if len(picture) == 0 && rules.fits(file.Size) {
		plan.Reasons = append(plan.Reasons, Reason{codeTooLarge, "over the limit of " + sizeText(rules.MaxBytes) + " once repaired"})
	}
	encoded, err := newEncode(file, rules)
	if err != nil {
		return Plan{}, err
	}
	plan.Action, plan.fix, plan.heavy = ActionEncode, encoded, true
	return plan, nil
}

// slowMotionRate is below the 120 frames a second at which cameras start to record for slow motion.
const slowMotionRate = 110

func checkDecodable(file probe.File) error {
	switch {
	case file.Video == nil:
		return fmt.Errorf("%w: nothing is known of the picture; plan from probe.Inspect, not probe.Sniff", ErrUnsupported)
	case file.Video.Color.DolbyVisionOnly:
		return fmt.Errorf("%w: this Dolby Vision video has no HDR10 or HLG layer and would turn green and purple; export it as SDR, or send it as a file", ErrUnsupported)
	case file.Audio != nil && file.Audio.Codec == "":
		return fmt.Errorf("%w: ffmpeg cannot decode the video's only sound track; export it with AAC sound, or send it as a file", ErrUnsupported)
	}
	return nil
}

// boundedBy returns the scale, at most 1, at which a file fits a rule's width and height.
func boundedBy(file probe.File, rule Rule) float64 {
	return min(1,
		float64(cmp.Or(rule.MaxWidth, math.MaxInt32))/float64(file.Width),
		float64(cmp.Or(rule.MaxHeight, math.MaxInt32))/float64(file.Height))
}

func sizeText(size int64) string { return humanize.Bytes(uint64(size)) }
