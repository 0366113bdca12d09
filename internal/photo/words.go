package photo

import (
	"bytes"
	"regexp"
	"slices"
)

// labelledCoordinate matches text that starts as "geo:lat=48.8584", "GPS 48.8584" or "Lat: N 48° 51" do.
// A pattern reads a degree sign that is not in UTF-8 as U+FFFD.
var labelledCoordinate = regexp.MustCompile(`^(geo|gps|lat(itude)?|lon(gitude)?|lng)[ :="]{1,4}[-+nsew ]{0,2}\d{1,3}([.,]\d{3}|[°\x{FFFD}] ?\d)`)

// searchable returns text in lower case, and without the zero bytes that UTF-16 has.
func searchable(data []byte) []byte {
	text := make([]byte, 0, len(data))
	for _, b := range data {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		if b != 0 {
			text = append(text, b)
		}
	}
	return text
}

// mentionsLocation looks for any sign of a position in data of no known structure.
func mentionsLocation(data []byte) bool {
	text := searchable(data)
	return hasCoordinate(text) || hasLocationWord(text)
}

func hasLocationWord(text []byte, words ...string) bool {
	return slices.ContainsFunc(append(words, "latitude", "gpslat", "gpspos", "gpscoord"), func(word string) bool {
		return bytes.Contains(text, []byte(word))
	})
}

// spellsPosition asks for a number as well, so that a caption may speak of the Latitude Festival.
func spellsPosition(caption []byte) bool { return hasCoordinate(searchable(caption)) }

// hasCoordinate tries the pattern only where a word starts as a label does, which is far quicker than a search with it.
func hasCoordinate(text []byte) bool {
	const longestMatch = 24
	for _, label := range []string{"geo", "gps", "lat", "lon", "lng"} {
		for at := 0; ; at++ {
			i := bytes.Index(text[at:], []byte(label))
			if i < 0 {
				break
			}
			at += i
			insideWord := at > 0 && 'a' <= text[at-1] && text[at-1] <= 'z'
			if !insideWord && labelledCoordinate.Match(text[at:min(at+longestMatch, len(text))]) {
				return true
			}
		}
	}
	return false
}
