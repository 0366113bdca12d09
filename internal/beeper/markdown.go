package beeper

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// inlineMarkup matches, in order of priority: a web address, a word with underscores inside it
	// (neither is markup), then whatever could be.
	inlineMarkup = regexp.MustCompile(`(?m)(?:^| )https?://[\w.-]+\.[a-z]+[/?#][\w/?#=&%.:~+@-]*|[\pL\pN]+(?:_+[\pL\pN]+)+|` +
		"[*_~`]" + `|\\(?:[[:punct:]]|$)|&#?\w+;|<|\][(:]`)
	// blockMarkup matches a line that starts a heading, quote, list, rule or table. Its group is the mark.
	blockMarkup = regexp.MustCompile(`^(?:(#)#*(?:\s|$)|(>)|([-+*])(?:\s|$)|\d+([.)])(?:\s|$)|([-=|:])[-=|:\s]*$)`)
	startsTag   = regexp.MustCompile(`^<(?:[A-Za-z/!?]|[^\s<]+>)`)
)

// escapeMarkdown makes text arrive as typed, although Beeper reads it as Markdown. It touches only
// what would be taken for markup, so ordinary text and web addresses go byte for byte.
func escapeMarkdown(text string) string {
	lines := strings.Split(escapeInline(strings.ReplaceAll(text, "\r\n", "\n")), "\n")
	for i, line := range lines {
		lines[i] = escapeBlock(line)
	}
	return strings.Join(lines, "\n")
}

func escapeInline(text string) string {
	paired := map[byte]bool{}
	for _, mark := range []byte("*_~`") {
		paired[mark] = strings.Count(text, string(mark)) > 1
	}
	var out strings.Builder
	for {
		span := inlineMarkup.FindStringIndex(text)
		if span == nil {
			return out.String() + text
		}
		start, end := span[0], span[1]
		out.WriteString(text[:start])
		switch mark := text[start]; {
		case paired[mark], mark == '&', mark == ']', mark == '<' && startsTag.MatchString(text[start:]):
			out.WriteByte('\\')
		case mark == '\\':
			out.WriteByte('\\')
			end = start + 1 // what follows may need its own escape
		}
		out.WriteString(text[start:end])
		text = text[end:]
	}
}

func escapeBlock(line string) string {
	if strings.TrimSpace(line) == "" {
		return line
	}
	if line[0] == ' ' || line[0] == '\t' {
		return "&#" + strconv.Itoa(int(line[0])) + ";" + line[1:] // an indent would be dropped, or start code
	}
	groups := blockMarkup.FindStringSubmatchIndex(line)
	for i := 2; i < len(groups); i += 2 {
		if at := groups[i]; at >= 0 {
			return line[:at] + `\` + line[at:]
		}
	}
	return line
}
