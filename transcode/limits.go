package transcode

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf16"
)

// ErrCaptionLost means that the network would drop, cut or refuse a caption.
var ErrCaptionLost = errors.New("the caption would be lost")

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

// Accepts reports what the chat does with a MIME type in this form. It tries the exact
// type, the type without parameters, "type/*" and "*/*"; a type not listed is rejected.
func (r Rule) Accepts(mime string) Support {
	bare, _, _ := strings.Cut(mime, ";")
	family, _, _ := strings.Cut(bare, "/")
	for _, key := range []string{mime, strings.TrimSpace(bare), family + "/*", "*/*"} {
		if support, listed := r.MIMETypes[key]; listed {
			return support
		}
	}
	return Rejected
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

// MaxBytesFor returns the largest file the chat takes in a form, or zero when there is no bound.
func (l Limits) MaxBytesFor(form Form) int64 {
	return tighter(l.Rules[form].MaxBytes, l.MaxBytes)
}

// tighter returns the lower of two bounds, where zero is no bound.
func tighter[T cmp.Ordered](a, b T) T { return cmp.Or(min(a, b), a, b) }

// within reports a size that a limit allows, where zero is no limit.
func within(size, limit int64) bool { return limit == 0 || size <= limit }

// CheckCaption returns nil when the chat will show the caption whole on an attachment of
// this form, and otherwise an error that wraps [ErrCaptionLost] and says why.
func (l Limits) CheckCaption(form Form, caption string) error {
	if caption == "" || l.Rules == nil {
		return nil
	}
	rule := l.Rules[form]
	if rule.Caption <= Unsupported {
		return fmt.Errorf("%w: %s shows no caption on %s attachments", ErrCaptionLost, l.name(), form)
	}
	// Networks count UTF-16 units, so an emoji is two.
	if length := len(utf16.Encode([]rune(caption))); rule.MaxCaptionLength > 0 && length > rule.MaxCaptionLength {
		return fmt.Errorf("%w: it has %d characters, and %s allows %d", ErrCaptionLost, length, l.name(), rule.MaxCaptionLength)
	}
	return nil
}

// name is how a message to the user refers to the chat.
func (l Limits) name() string {
	if known, ok := findNetwork(l.Network); ok {
		return known.label
	}
	return "this chat"
}
