package beeper

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	anyWord = regexp.MustCompile(`\S+`)
	// webAddress matches a word that Markdown makes a link of, with nothing in it read as markup.
	webAddress = regexp.MustCompile(`^https?://[a-z\d.-]+\.[a-z]+[/?#][\w/?#=&%.:~+@-]*[A-Za-z\d/=][.,!?]?$`)
	// inlineMarkup matches underscores inside a word, which are not markup, and then whatever could be.
	inlineMarkup = regexp.MustCompile(`[\pL\pN]+(?:_+[\pL\pN]+)+|[*_~\x60]|\\(?:[[:punct:]]|$)|&#?\w+;|<|\][(:]`)
	startsTag    = regexp.MustCompile(`^<(?:[A-Za-z/!?]|[^<]+>)`)
	// blockMarkup matches a line that starts a heading, quote, list, rule or table. Its group is the mark.
	blockMarkup = regexp.MustCompile(`^(?:(#)#*(?:\s|$)|(>)|([-+*])(?:\s|$)|\d+([.)])(?:\s|$)|([-=|:])[-=|:\s]*$)`)
)

// escapeMarkdown makes text arrive as typed, although Beeper reads it as Markdown. It touches only
// what would be taken for markup, so ordinary text and web addresses go byte for byte.
func escapeMarkdown(text string) string {
	paired := map[byte]bool{}
	for _, mark := range []byte("*_~`") {
		paired[mark] = strings.Count(text, string(mark)) > 1
	}
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		indented := strings.TrimSpace(line) != "" && (line[0] == ' ' || line[0] == '\t')
		line = anyWord.ReplaceAllStringFunc(line, func(typed string) string {
			if !indented && webAddress.MatchString(typed) {
				return typed
			}
			return escapeWord(typed, paired)
		})
		if indented { // an indent would be dropped, or start code
			line = "&#" + strconv.Itoa(int(line[0])) + ";" + line[1:]
		}
		lines[i] = escapeBlock(line)
	}
	return strings.Join(lines, "\n")
}

func escapeWord(typed string, paired map[byte]bool) string {
	var out strings.Builder
	rest := typed
	for span := inlineMarkup.FindStringIndex(rest); span != nil; span = inlineMarkup.FindStringIndex(rest) {
		start, end := span[0], span[1]
		out.WriteString(rest[:start])
		switch mark := rest[start]; {
		case paired[mark], mark == '&', mark == ']', mark == '<' && startsTag.MatchString(rest[start:]):
			out.WriteByte('\\')
		case mark == '\\':
			out.WriteByte('\\')
			end = start + 1 // what follows may need its own escape
		}
		out.WriteString(rest[start:end])
		rest = rest[end:]
	}
	if out.WriteString(rest); out.Len() == len(typed) {
		return typed
	}
	// Inside an automatic link, a backslash would show.
	return strings.NewReplacer("://", `\://`, "www.", `www\.`).Replace(out.String())
}

func escapeBlock(line string) string {
	groups := blockMarkup.FindStringSubmatchIndex(line)
	for i := 2; i < len(groups); i += 2 {
		if at := groups[i]; at >= 0 {
			return line[:at] + `\` + line[at:]
		}
	}
	return line
}
