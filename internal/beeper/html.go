package beeper

import (
	"bytes"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

type tagRole int

const (
	notATag tagRole = iota
	inline
	line      // stands on lines of its own
	paragraph // has an empty line on each side
	void      // has no closing tag
)

// roleOf knows the tags that Matrix allows in a message.
func roleOf(tag string) tagRole {
	switch tag {
	case "a", "b", "i", "u", "s", "em", "strong", "del", "strike", "code", "span", "font", "sub", "sup",
		"td", "th", "thead", "tbody", "mx-reply":
		return inline
	case "div", "li", "ul", "ol", "tr", "table", "caption", "details", "summary":
		return line
	case "p", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6":
		return paragraph
	case "br", "hr", "img":
		return void
	}
	return notATag
}

// entity matches what a program writes when it escapes text.
var entity = regexp.MustCompile(`&(amp|lt|gt|quot|apos|nbsp|#\d+|#[xX][[:xdigit:]]+);`)

// plainText turns a message's text into plain text. Beeper does not say whether it is HTML,
// so it counts as HTML only with a closed pair of known tags, or with every "&" starting an entity.
func plainText(text string) string {
	if !strings.Contains(text, "<") {
		if count := strings.Count(text, "&"); count > 0 && count == len(entity.FindAllStringIndex(text, -1)) {
			return html.UnescapeString(text)
		}
		return text
	}
	page := flattener{opened: map[string]bool{}}
	tokens := html.NewTokenizer(strings.NewReader(text))
	for tokens.Next() != html.ErrorToken {
		raw := string(tokens.Raw())
		page.add(tokens.Token(), raw)
		tokens.NextIsNotRawText()
	}
	if !page.isHTML {
		return text
	}
	page.write(string(tokens.Raw())) // a "<" that never became a tag
	return strings.Trim(page.out.String(), "\n")
}

// flattener writes out a stream of HTML tokens as text.
type flattener struct {
	out    bytes.Buffer
	opened map[string]bool
	isHTML bool
	// newlines is how many must come before the next text.
	newlines int
	// afterBreak means that a newline in the source is only layout.
	afterBreak bool
	// inFallback is true inside the copy of an earlier message that heads a reply.
	inFallback bool
	// lists holds the next number of each open list, or 0 for one with bullets.
	lists     []int
	href      string
	linkStart int
}

func (f *flattener) add(token html.Token, raw string) {
	role := roleOf(token.Data)
	switch {
	case token.Type == html.TextToken:
		if f.afterBreak {
			token.Data = strings.TrimPrefix(token.Data, "\n")
		}
		f.write(token.Data)
		return
	case role == notATag, token.Type == html.CommentToken, token.Type == html.DoctypeToken:
		f.write(raw)
		return
	case role == line:
		f.newlines, f.afterBreak = max(f.newlines, 1), true
	case role == paragraph:
		f.newlines, f.afterBreak = 2, true
	}
	if token.Type == html.EndTagToken {
		f.isHTML = f.isHTML || f.opened[token.Data]
		f.close(token.Data)
	} else {
		f.isHTML = f.isHTML || role == void
		f.opened[token.Data] = true
		f.open(token)
	}
}

func (f *flattener) open(tag html.Token) {
	switch tag.Data {
	case "mx-reply":
		f.inFallback = true
	case "br", "hr":
		f.write("\n")
		f.afterBreak = true
	case "img":
		f.write(attribute(tag, "alt"))
	case "a":
		f.href, f.linkStart = attribute(tag, "href"), f.out.Len()
	case "ul":
		f.lists = append(f.lists, 0)
	case "ol":
		start, _ := strconv.Atoi(attribute(tag, "start"))
		f.lists = append(f.lists, max(start, 1))
	case "li":
		if last := len(f.lists) - 1; last >= 0 && f.lists[last] > 0 {
			f.write(strconv.Itoa(f.lists[last]) + ". ")
			f.lists[last]++
		} else {
			f.write("- ")
		}
	case "td", "th":
		if f.newlines == 0 {
			f.write("\t")
		}
	}
}

func (f *flattener) close(tag string) {
	switch tag {
	case "mx-reply":
		f.inFallback = false
	case "ul", "ol":
		f.lists = f.lists[:max(0, len(f.lists)-1)]
	case "a":
		// A link's address is kept unless its label already says it, or it is a mention.
		_, bare, isWeb := strings.Cut(strings.TrimSuffix(f.href, "/"), "://")
		if isWeb && !strings.HasPrefix(bare, "matrix.to/") && !strings.Contains(unescaped(string(f.out.Bytes()[f.linkStart:])), unescaped(bare)) {
			f.write(" (" + f.href + ")")
		}
		f.href = ""
	}
}

func (f *flattener) write(text string) {
	if text == "" || f.inFallback {
		return
	}
	for !bytes.HasSuffix(f.out.Bytes(), []byte("\n\n")[:f.newlines]) {
		f.out.WriteByte('\n')
	}
	f.newlines, f.afterBreak = 0, false
	f.out.WriteString(text)
}

func unescaped(address string) string {
	if readable, err := url.PathUnescape(address); err == nil {
		return readable
	}
	return address
}

func attribute(tag html.Token, name string) string {
	for _, attr := range tag.Attr {
		if attr.Key == name {
			return attr.Val
		}
	}
	return ""
}
