// Package transcode decides what is wrong with a file for a given chat, and applies the cheapest fix.
//
// [NewPlan] is pure: it turns a probed file and a [Target] into a [Plan].
// [Runner.Run] carries the plan out with ffmpeg and checks the result.
package transcode

import "errors"

// Mode says when a file may be changed.
type Mode string

// The conversion modes. The zero value means Auto.
const (
	Auto   Mode = "auto"   // fix only what needs it
	Always Mode = "always" // encode even a fine video
	Never  Mode = "never"  // the exact bytes, location included
)

// Quality bounds the size of an encoded picture.
type Quality string

// The qualities. The zero value means Standard.
const (
	Standard Quality = "standard" // longer side at most 1280
	HD       Quality = "hd"       // longer side at most 1920
)

// Target describes where a file is going. The zero value asks for a file that plays on any phone.
type Target struct {
	Convert Mode
	Quality Quality
	// As asks for FormVoice, FormGIF or FormFile; when empty the content decides.
	As     Form
	Limits Limits
}

var (
	// ErrTooLarge means that no acceptable form of the file fits the target.
	ErrTooLarge = errors.New("too large")
	// ErrUnsupported means that the target, or this ffmpeg, cannot take the file.
	ErrUnsupported = errors.New("unsupported")
)
