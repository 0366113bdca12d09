package photo

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// placeProperties are the XMP names, in any namespace, that say where without a coordinate.
var placeProperties = []string{
	"city", "state", "provincestate", "country", "countrycode", "countryname", "worldregion",
	"location", "sublocation", "locationname", "locationcreated", "locationshown", "shotlocation", "locality",
	"dctermslocation", "geolocation", "earthpose", "geopose", "lat", "lon", "lng", "long",
}

// opaqueProperties hold vendor data, or a whole second picture, as base64.
var opaqueProperties = []string{"hdrplusmakernote", "hdrp_makernote", "shot_log_data", "hasextendedxmp", "data"}

func isLocationProperty(name string) bool {
	return strings.HasPrefix(name, "gps") || slices.Contains(placeProperties, name) ||
		slices.ContainsFunc([]string{"latitude", "longitude", "longtitude", "altitude", "targetlat", "targetlon"},
			func(part string) bool { return strings.Contains(name, part) })
}

// xmpValue matches an element's text, or an attribute's, as one of its groups.
var xmpValue = regexp.MustCompile(`>([^<]+)|=\s*"([^"<]*)"|=\s*'([^'<]*)'`)

// xmp turns each location in a packet into spaces, and leaves the rest as it is:
// a gain map and a motion photo are both described here.
func (f *finder) xmp(packet view) {
	text := packet.bytes()
	f.xmpProperties(packet, text)
	if spellsPosition(text) {
		f.xmpCaptions(packet, text)
	}
}

func spaces(packet view, start, end int) Patch {
	return Patch{Offset: packet.start + int64(start), Data: bytes.Repeat([]byte{' '}, end-start)}
}

// xmpCaptions finds coordinates in keywords and captions, where geotagging programs repeat them.
func (f *finder) xmpCaptions(packet view, text []byte) {
	for _, match := range xmpValue.FindAllSubmatchIndex(text, -1) {
		// The groups that did not match lie at -1.
		if start, end := max(match[2], match[4], match[6]), max(match[3], match[5], match[7]); spellsPosition(text[start:end]) {
			f.located = append(f.located, spaces(packet, start, end))
		}
	}
}

func (f *finder) xmpProperties(packet view, text []byte) {
	for at := 0; at < len(text); {
		colon := bytes.IndexByte(text[at:], ':')
		if colon < 0 {
			return
		}
		start, end := nameAround(text, at+colon)
		name := strings.ToLower(string(text[at+colon+1 : end]))
		at = end

		list := &f.located
		if slices.Contains(opaqueProperties, name) {
			list = &f.opaque
		} else if !isLocationProperty(name) {
			continue
		}
		if start, end, ok := propertyAround(text, start, end); ok {
			*list = append(*list, spaces(packet, start, end))
			at = end
		}
	}
}

func isNameByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.'
}

// nameAround returns the bounds of the prefixed name whose colon is given.
func nameAround(text []byte, colon int) (start, end int) {
	start, end = colon, colon+1
	for start > 0 && isNameByte(text[start-1]) {
		start--
	}
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	return start, end
}

// propertyAround widens the bounds of a name to its whole element or attribute.
// One that never closes runs to the end of the packet.
func propertyAround(text []byte, start, end int) (int, int, bool) {
	const space = " \t\r\n"
	through := func(from int, closer []byte) int {
		if i := bytes.Index(text[from:], closer); i >= 0 {
			return from + i + len(closer)
		}
		return len(text)
	}
	name := text[start:end]
	if start > 0 && text[start-1] == '<' {
		end = through(end, []byte(">"))
		if text[end-2] != '/' {
			end = through(through(end, slices.Concat([]byte("</"), name)), []byte(">"))
		}
		return start - 1, end, true
	}
	value, isAttribute := bytes.CutPrefix(bytes.TrimLeft(text[end:], space), []byte("="))
	value = bytes.TrimLeft(value, space)
	if !isAttribute || bytes.HasPrefix(name, []byte("xmlns:")) || len(value) == 0 || value[0] != '"' && value[0] != '\'' {
		return 0, 0, false
	}
	return start, through(len(text)-len(value)+1, value[:1]), true
}
