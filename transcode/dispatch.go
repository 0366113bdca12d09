package transcode

import (
	"cmp"
	"fmt"

	"github.com/chatferry/chatferry/probe"
)

// NewPlan finds the cheapest way to make an inspected file right for a target. It touches nothing.
// Under [Never], or as [FormFile], the facts from [probe.Sniff] are enough for anything but a video sent as one.
// The error wraps [ErrTooLarge], [ErrUnsupported] or [probe.ErrNoFFmpeg].
func NewPlan(file probe.File, target Target) (Plan, error) {
	plan, err := planContent(file, target)
	if err != nil {
		return Plan{}, err
	}
	if file.Container.StopsAbruptly {
		plan.warn("the recording stops abruptly; if the file was still being copied, its end is missing")
	}
	return target.Limits.admit(plan)
}

func planContent(file probe.File, target Target) (Plan, error) {
	isPicture := file.Kind == probe.KindImage || file.Kind == probe.KindAnimation
	switch {
	case target.As == FormFile || target.As == "" && file.Kind == probe.KindDocument:
		return planDocument(file), nil
	case target.As != "" && target.As != FormVoice && target.As != FormGIF:
		return Plan{}, fmt.Errorf("%w: a file can be sent as %s, %s or %s, not as %q", ErrUnsupported, FormVoice, FormGIF, FormFile, target.As)
	case target.As == "" && file.Kind == probe.KindVideo:
		return planVideo(file, target)
	case target.Convert == Never:
		return planUntouched(file, target)
	case isPicture && file.Picture == nil:
		return Plan{}, fmt.Errorf("%w: nothing is known of the picture; plan from probe.Inspect, not probe.Sniff", ErrUnsupported)
	case isPicture && float64(file.Width)*float64(file.Height) > probe.MaxPixels:
		return Plan{}, fmt.Errorf("%w: the picture is %dx%d, over the limit of %d megapixels; scale it down, or send it as a file",
			ErrTooLarge, file.Width, file.Height, probe.MaxPixels/1_000_000)
	case target.As == FormVoice:
		return planVoice(file, target.Limits)
	case target.As == FormGIF || file.Kind == probe.KindAnimation:
		return planGIF(file, target)
	case isPicture:
		return planPhoto(file, target.Limits)
	}
	return planAudio(file, target.Limits)
}

// untouched is the plan to send a file's exact bytes.
func untouched(file probe.File, form Form) Plan {
	return Plan{Source: file, Action: ActionNone, Form: form, MIME: file.MIME}
}

func planDocument(file probe.File) Plan {
	plan := untouched(file, FormFile)
	if file.HasLocation {
		plan.warn("sent as a file, it keeps its exact bytes, and they say where it was recorded")
	}
	return plan
}

// planUntouched picks the form for a picture or a sound that may not be converted.
func planUntouched(file probe.File, target Target) (Plan, error) {
	plan := untouched(file, target.As)
	switch {
	case file.Kind == probe.KindAudio:
		plan.Form, plan.MIME = cmp.Or(plan.Form, FormAudio), audioMIME(file)
	case file.Kind == probe.KindAnimation && target.Limits.support(FormGIF, file.MIME) >= Converted:
		plan.Form = cmp.Or(plan.Form, FormGIF)
	default:
		plan.Form = cmp.Or(plan.Form, FormImage)
	}
	suits := map[Form]bool{FormVoice: file.Kind == probe.KindAudio, FormGIF: file.MIME == mimeGIF || file.MIME == mimeMP4}
	if target.As != "" && (!suits[target.As] || target.Limits.support(target.As, plan.MIME) < Converted) {
		return Plan{}, fmt.Errorf("%w: %s does not take %s as %s; let it be converted", ErrUnsupported, target.Limits.name(), plan.MIME, target.As)
	}
	return plan, nil
}
