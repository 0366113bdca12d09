package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	bom    = "\ufeff"
	blanks = " \t\r\n"
)

// parseJSON accepts comments and trailing commas. The offsets in its result are offsets into text.
func parseJSON(text string) (*hujson.Value, error) {
	if rest, ok := strings.CutPrefix(text, bom); ok {
		text = strings.Repeat(" ", len(bom)) + rest
	}
	root, err := hujson.Parse([]byte(endLine(text))) // hujson wants a newline after every line comment
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return &root, nil
}

// withRoot gives an empty object to a file that holds nothing, or only comments.
func withRoot(text string) string {
	rooted := endLine(text) + "{}" + newline(text)
	if _, err := parseJSON(rooted); err != nil {
		return text
	}
	return rooted
}

// member returns the index of a key in an object, or -1. Of two with one name, clients take the last.
func member(object *hujson.Object, key string) int {
	for i, m := range slices.Backward(object.Members) {
		if m.Name.Value.(hujson.Literal).String() == key {
			return i
		}
	}
	return -1
}

// descend follows path as far as it exists, and returns the value reached with the keys that are left.
func descend(value *hujson.Value, path []string) (*hujson.Value, []string) {
	for len(path) > 0 {
		object, ok := value.Value.(*hujson.Object)
		if !ok || member(object, path[0]) < 0 {
			break
		}
		value, path = &object.Members[member(object, path[0])].Value, path[1:]
	}
	return value, path
}

// setJSON makes literal the value at path, adding the objects on the way that are missing or null.
func setJSON(text string, path []string, literal string) (string, error) {
	for {
		root, err := parseJSON(text)
		if err != nil {
			return "", err
		}
		value, missing := descend(root, path)
		switch {
		case len(missing) == 0:
			return text[:value.StartOffset] + literal + text[value.EndOffset:], nil
		case value.Value.Kind() == 'n':
			text = text[:value.StartOffset] + "{}" + text[value.EndOffset:]
		case value.Value.Kind() == '{':
			text = appendNull(text, value, missing[0], indentStep(text, root))
		default:
			return "", fmt.Errorf("%q has no object to go in; mend the file and try again", missing[0])
		}
	}
}

// appendNull adds a last member to an object, below any closing comments and in the style of the others.
func appendNull(text string, value *hujson.Value, key, step string) string {
	members := value.Value.(*hujson.Object).Members
	brace := value.EndOffset - 1
	at := len(strings.TrimRight(text[:brace], blanks))
	outer := indentAt(text, value.StartOffset)
	line := func(indent string) string { return newline(text) + indent + quote(key) + ": null" }

	if len(members) == 0 {
		if !strings.Contains(text[at:brace], "\n") {
			return text[:at] + line(outer+step) + newline(text) + outer + text[brace:]
		}
		return text[:at] + line(outer+step) + text[at:]
	}
	last := members[len(members)-1]
	added := line(outer + step)
	if strings.Contains(string(last.Name.BeforeExtra), "\n") {
		added = line(indentAt(text, last.Name.StartOffset))
	}
	if hasTrailingComma := last.Value.AfterExtra != nil; hasTrailingComma {
		return text[:at] + added + "," + text[at:]
	}
	return text[:last.Value.EndOffset] + "," + text[last.Value.EndOffset:at] + added + text[at:]
}

// cutMember is the reverse of appendNull, for a member in any position. Comments around it stay.
func cutMember(text string, object *hujson.Object, i int) string {
	cutComma := func(after hujson.Value) {
		at := after.EndOffset + len(after.AfterExtra)
		text = text[:at] + text[at+1:]
	}
	m := object.Members[i]
	ownComma := i < len(object.Members)-1 || m.Value.AfterExtra != nil
	if ownComma {
		cutComma(m.Value)
	}
	head, tail := text[:m.Name.StartOffset], text[m.Value.EndOffset:]
	// The line break before the member goes too, unless a comment needs it to end.
	endsInLineComment := !hujson.Extra(strings.TrimRight(string(m.Name.BeforeExtra), blanks)).IsValid()
	restOfLine, _, _ := strings.Cut(tail, "\n")
	if isBlank(restOfLine) || !endsInLineComment {
		head = strings.TrimRight(head, blanks)
	}
	text = head + tail
	if !ownComma && i > 0 {
		cutComma(object.Members[i-1].Value)
	}
	return text
}

// indentStep is the indentation of the file's first key, or two spaces.
func indentStep(text string, root *hujson.Value) string {
	if object, ok := root.Value.(*hujson.Object); ok && len(object.Members) > 0 {
		if step := indentAt(text, object.Members[0].Name.StartOffset); step != "" {
			return step
		}
	}
	return "  "
}

func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

func isBlank(text string) bool { return strings.Trim(text, blanks) == "" }

// newline returns the line ending that text uses.
func newline(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// endLine finishes text's last line, if it has an unfinished one.
func endLine(text string) string {
	if text == "" || text == bom || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + newline(text)
}
