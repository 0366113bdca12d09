package beeper

import (
	"html"
	"strings"
	"testing"
	"unicode/utf8"
)

var htmlCases = map[string]string{
	"<p>Hi <strong>there</strong></p>\n<p>a<br>\nb<br/>c</p>":                       "Hi there\n\na\nb\nc",
	"Tom &amp; Jerry&#39;s &lt;b&gt;":                                               "Tom & Jerry's <b>",
	`<a href="https://matrix.to/#/@al:beeper.local">Alice</a> look`:                 "Alice look",
	`<a href="https://example.com/">example.com</a>`:                                "example.com",
	`<a href="https://example.com/?a=1&amp;b=2">your bank</a>`:                      "your bank (https://example.com/?a=1&b=2)",
	"<ul>\n<li>a</li>\n<li>b</li>\n</ul>\n<ol start=3><li>c</li><li>d</li></ol>":    "- a\n- b\n3. c\n4. d",
	"<mx-reply><blockquote>earlier<br>words</blockquote></mx-reply>yes":             "yes",
	"<pre><code>if a &lt; b {\n  c()\n}\n</code></pre>":                             "if a < b {\n  c()\n}",
	`<table><tr><td>a</td><td>b</td></tr><tr><td><img alt=":c:"></td></tr></table>`: "a\tb\n:c:",
	"<b>bold</b> <script>and <i>more</i> a<b":                                       "bold <script>and more a<b",
}

var plainCases = []string{
	"1 < 2 & 3 > 2", "a<b and c>d", "I <3 you", "use <b> for bold", "<name>Bob</name>", "Bob <bob@example.com>", "x<y",
	"R&D &amp; co", "https://example.com/?a=1&copy=2&lt=3", "&notanentity; &ltx;", "List<String> a\r\n", "</b>", "<!-- a -->",
}

func TestHTMLBecomesPlainText(t *testing.T) {
	for source, want := range htmlCases {
		if got := plainText(source); got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
	}
}

func TestPlainTextSurvives(t *testing.T) {
	for _, text := range plainCases {
		if got := plainText(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzPlainText(f *testing.F) {
	for source := range htmlCases {
		f.Add(source)
	}
	for _, text := range plainCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := plainText(text)
		if utf8.ValidString(text) && !utf8.ValidString(got) || !strings.ContainsAny(text, "<&") && got != text {
			t.Errorf("%q became %q", text, got)
		}
		if strings.ContainsAny(text, "\r\x00") {
			return // HTML itself cannot carry these
		}
		if got, want := plainText("<b>"+html.EscapeString(text)+"</b>"), strings.Trim(text, "\n"); got != want {
			t.Errorf("escaped, %q came back as %q", want, got)
		}
	})
}
