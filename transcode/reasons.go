package transcode

import "fmt"

// Reason is one thing wrong with a file. Code is stable, for scripts; Text is for people.
type Reason struct{ Code, Text string }

// The reason codes that more than one rule gives or asks about.
const (
	codeFrameRate   = "frame-rate"
	codeTooLarge    = "too-large"
	codeLocation    = "location"
	codeExtraData   = "extra-data"
	codeExtraTracks = "extra-tracks"
)

// faults collects the reasons whose condition holds.
type faults []Reason

func (f *faults) note(holds bool, code, format string, args ...any) {
	if holds {
		*f = append(*f, Reason{Code: code, Text: fmt.Sprintf(format, args...)})
	}
}

// overLimit notes a file that is too large as it is.
func (f *faults) overLimit(size, limit int64) {
	f.note(!within(size, limit), codeTooLarge, "%s, over the limit of %s", sizeText(size), sizeText(limit))
}
