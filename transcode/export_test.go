package transcode

import "time"

// PictureFacts is what a plan will encode.
type PictureFacts struct {
	Width, Height, MaxBitrate, BufferBits int
	Rate                                  float64
}

func PlannedPicture(plan Plan) (PictureFacts, bool) {
	encoded, ok := plan.fix.(encode)
	p := encoded.picture
	return PictureFacts{p.width, p.height, p.maxBitrate, p.bufferBits, p.rate}, ok
}

// NewRunnerOn returns a Runner that sees the devices of another system under root, and uses them even for a tiny clip.
func NewRunnerOn(system, root, stateDir string, patience time.Duration) *Runner {
	runner := NewRunner(RunnerOptions{StateDir: stateDir})
	runner.hardware = &hardware{candidates: func() []encoder { return findHardware(system, root) }, patience: patience}
	return runner
}
