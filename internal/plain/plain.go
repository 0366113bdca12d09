// Package plain makes other people's text safe to show to a model or on a terminal.
package plain

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Length limits, in characters, for text that other people wrote.
const (
	MaxName = 200
	MaxText = 4000
)

// Line returns s on one line, at most limit characters long, with nothing that steers a terminal.
func Line(s string, limit int) string {
	return Text(strings.Map(func(r rune) rune {
		if r != ' ' && unicode.IsSpace(r) && (unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp)) {
			return ' '
		}
		return r
	}, s), limit)
}

// Text is like Line but keeps newlines and tabs.
func Text(s string, limit int) string {
	s = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && steers(r) {
			return -1
		}
		return r
	}, s)
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit-1]) + "…"
}

// steers reports escapes, and the direction overrides that make "gpj.exe" read as "exe.jpg".
func steers(r rune) bool {
	return unicode.IsControl(r) || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}
