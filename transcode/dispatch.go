package transcode

import (
	"cmp"
	"fmt"
	"strings"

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

// admit holds a plan to what the chat takes. What it refuses in its own form goes as a document, still cleaned.
func (l Limits) admit(plan Plan) (Plan, error) {
	// An encode aims at the limit of its form. Anything else keeps about the source's size.
	fits := func(form Form) bool {
		return plan.Action != ActionNone && !keepsSize(plan) || within(plan.Source.Size, l.MaxBytesFor(form))
	}
	taken := func(form Form) bool { return l.support(form, plan.MIME) >= Converted }
	switch {
	case taken(plan.Form) && fits(plan.Form):
		return plan, nil
	case taken(FormFile) && fits(FormFile):
		plan.warn(fmt.Sprintf("%s does not take this %s as %s, so it goes as a file", l.name(), plan.MIME, plan.Form))
		plan.Form = FormFile
		return plan, nil
	case !taken(plan.Form) && !taken(FormFile):
		return Plan{}, fmt.Errorf("%w: %s does not take %s attachments; share a link to the file", ErrUnsupported, l.name(), plan.MIME)
	case !taken(plan.Form):
		plan.Form = FormFile
	}
	advice := "share a link to it"
	if plan.Source.Unprobed {
		advice += ", or to have it shrunk " + probe.InstallHint()
	}
	return Plan{}, fmt.Errorf("%w: the file is %s and the limit is %s; %s",
		ErrTooLarge, sizeText(plan.Source.Size), sizeText(l.MaxBytesFor(plan.Form)), advice)
}

// keepsSize reports a fix that overwrites bytes and moves none.
func keepsSize(plan Plan) bool { return plan.fix == scrub{} || plan.fix == blankLocation{} }

// within reports a size that a limit allows, where zero is no limit.
func within(size, limit int64) bool { return limit == 0 || size <= limit }

// support is what the chat does with a type in a form. Where it does not say, it is taken to accept.
func (l Limits) support(form Form, mime string) Support {
	if rule, listed := l.Rules[form]; l.Rules != nil && (!listed || len(rule.MIMETypes) > 0) {
		return rule.Accepts(mime)
	}
	return Supported
}

// rule returns what to aim for in a form, with the transport's ceiling folded in.
// Where the chat names no types, or refuses the form, the aim is those that open anywhere.
func (l Limits) rule(form Form) Rule {
	rule, listed := l.Rules[form]
	if rule.MaxBytes = l.MaxBytesFor(form); !listed {
		rule.MaxBytes = l.MaxBytesFor(FormFile)
	}
	if len(rule.MIMETypes) == 0 {
		rule.MIMETypes = opensAnywhere()[form].MIMETypes
	}
	return rule
}

func opensAnywhere() map[Form]Rule {
	return map[Form]Rule{
		FormImage: takes(0, "image", "jpeg", "png", "gif"),
		FormGIF:   takes(0, "image", "gif"),
		FormAudio: takes(0, "audio", "mp4", "mpeg", "aac", "wav", "flac"),
		FormVoice: takes(0, "audio", "ogg; codecs=opus"),
	}
}

func (p *Plan) warn(warning string) {
	p.Warning = strings.TrimPrefix(p.Warning+"; "+warning, "; ")
}

// overLimit notes a file that is too large as it is.
func (f *faults) overLimit(size, limit int64) {
	f.note(!within(size, limit), codeTooLarge, "%s, over the limit of %s", sizeText(size), sizeText(limit))
}

// withoutFFmpeg is the warning for a file that goes unfixed.
func withoutFFmpeg(what string) string {
	return fmt.Sprintf("ffmpeg is not installed, so the %s was not converted; %s", what, probe.InstallHint())
}
