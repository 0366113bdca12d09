package chat

import (
	"regexp"
	"strings"
	"unicode"
)

var internationalNumber = regexp.MustCompile(`^(?:\+|00)([1-9][0-9]{6,14})$`)

// PhoneNumber turns an international number as people type it, such as "+33 (0)6 12-34-56-78",
// into "+33612345678". It reports false for anything else, a number with no country code included.
func PhoneNumber(typed string) (string, bool) {
	compact := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Pd, unicode.Cf) || strings.ContainsRune("()./", r) {
			return -1
		}
		return r
	}, strings.Replace(strings.TrimPrefix(typed, "tel:"), "(0)", "", 1))
	match := internationalNumber.FindStringSubmatch(compact)
	if match == nil {
		return "", false
	}
	return "+" + match[1], true
}
