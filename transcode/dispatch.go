package transcode

import "github.com/chatferry/chatferry/probe"

// NewPlan finds the cheapest way to make an inspected file right for a target. It touches nothing.
// The error wraps [ErrTooLarge], [ErrUnsupported] or [probe.ErrNoFFmpeg].
func NewPlan(file probe.File, target Target) (Plan, error) {
	if file.Kind == probe.KindVideo {
		return planVideo(file, target)
	}
	return Plan{Source: file, Action: ActionNone, Form: FormFile, MIME: file.MIME}, nil
}
