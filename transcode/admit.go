package transcode

import (
	"fmt"

	"github.com/chatferry/chatferry/probe"
)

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
