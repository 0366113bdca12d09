package probe

import (
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// OpeningText returns the start of a text file as at most maxBytes of UTF-8, ending at a line's end
// if the file is longer and that leaves anything. isText is false, and text empty, for any other file.
// The text is the file's own, so treat it as untrusted.
func OpeningText(path string, maxBytes int) (text string, isText bool, err error) {
	content, err := open(path)
	if err != nil {
		return "", false, err
	}
	defer content.Close()
	if !looksLikeText(content.head) || content.identify().MIME == "application/pdf" {
		return "", false, nil
	}
	maxBytes = max(maxBytes, 0)
	opening, err := io.ReadAll(io.LimitReader(transform.NewReader(io.NewSectionReader(content, 0, content.size), textDecoder()), int64(maxBytes)+1))
	if err != nil || len(opening) <= maxBytes {
		return string(opening), err == nil, err
	}
	text = strings.ToValidUTF8(string(opening[:maxBytes]), "")
	if end := strings.LastIndexByte(text, '\n'); end > 0 {
		text = text[:end+1]
	}
	return text, true, nil
}

// textDecoder reads UTF-8, or the UTF-16 that a byte order mark announces.
func textDecoder() transform.Transformer { return unicode.BOMOverride(unicode.UTF8.NewDecoder()) }

func looksLikeText(head []byte) bool {
	decoded, _, _ := transform.Bytes(textDecoder(), head)
	return !strings.ContainsFunc(string(decoded), func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1a\x1b", r) })
}
