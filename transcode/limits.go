package transcode

import "time"

// Form is the way a chat shows an attachment.
type Form string

// The forms an attachment can take.
const (
	FormVideo Form = "video"
	FormImage Form = "image"
	FormAudio Form = "audio"
	FormVoice Form = "voice"
	FormGIF   Form = "gif"
	FormFile  Form = "file"
)

// Support says what a network does with a MIME type or a caption.
type Support int

// The levels of support, numbered as Matrix bridges publish them.
const (
	Rejected    Support = -2
	Dropped     Support = -1 // accepted, then lost
	Unsupported Support = 0
	Converted   Support = 1 // the bridge converts it first
	Supported   Support = 2
)

// Rule is what a chat accepts in one form. A zero bound is no bound.
type Rule struct {
	// MIMETypes is keyed by a full type, "type/*" or "*/*".
	MIMETypes           map[string]Support
	MaxBytes            int64
	MaxWidth, MaxHeight int
	MaxDuration         time.Duration
	Caption             Support
	MaxCaptionLength    int
}

// Limits is what one chat accepts. The zero value accepts anything.
type Limits struct {
	// Network is a lower-case name such as "whatsapp", or empty when unknown.
	Network string
	// Rules is nil when the chat's rules are unknown; otherwise a missing form is refused.
	Rules map[Form]Rule
	// MaxBytes caps every form: it is the transport's own ceiling.
	MaxBytes int64
}
