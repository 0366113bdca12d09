package plain

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Equal compares names as people do: whatever their case, outer spaces and way of composing accents.
func Equal(a, b string) bool { return fold(a) == fold(b) }

// Contains reports whether part is in name, compared as Equal does.
func Contains(name, part string) bool { return strings.Contains(fold(name), fold(part)) }

func fold(s string) string { return strings.ToLower(norm.NFKC.String(strings.TrimSpace(s))) }
