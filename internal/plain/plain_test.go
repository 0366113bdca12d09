package plain_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/plain"
)

func TestLineKeepsWordsAndDropsEscapes(t *testing.T) {
	for in, want := range map[string]string{
		"Été 👩‍👧 clip.mov":   "Été 👩‍👧 clip.mov",
		"a\x1b[2Jb\nc":       "a[2Jb c",
		"photo\u202egpj.exe": "photogpj.exe",
	} {
		if got := plain.Line(in, plain.MaxName); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLineIsShortAndFreeOfControls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 20).Draw(t, "limit")
		got := plain.Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")), limit)
		if !utf8.ValidString(got) || utf8.RuneCountInString(got) > limit || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}
