// Package doctest keeps the generated parts of the docs equal to the code.
package doctest

import (
	"os"
	"strings"
	"testing"
)

const marker = "<!-- The rest of this page is generated: run `make docs`. -->\n"

// Match fails unless what follows a page's marker is the generated text. Under "make docs" it writes the text there.
func Match(tb testing.TB, page, generated string) {
	tb.Helper()
	content, err := os.ReadFile(page)
	if err != nil {
		tb.Fatal(err)
	}
	written, current, found := strings.Cut(string(content), marker)
	switch {
	case !found:
		tb.Errorf("%s lacks the line %s", page, marker)
	case current == generated:
	case os.Getenv("CHATFERRY_WRITE_DOCS") == "":
		tb.Errorf("%s is out of date; run make docs", page)
	default:
		if err := os.WriteFile(page, []byte(written+marker+generated), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
}
