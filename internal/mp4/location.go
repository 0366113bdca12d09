package mp4

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
)

// locationBoxes hold nothing but a place.
var locationBoxes = []string{"\xa9xyz", "loci", "gps ", "gps0", "GPS_", "\xa9gpt"}

// locationMarks betray a place inside a box of any other kind.
var locationMarks = [][]byte{
	[]byte("\xa9xyz"), []byte("loci\x00\x00\x00\x00"), // tag lists, and an old index left in free space
	[]byte("ISO6709"), []byte("quicktime.location"), // QuickTime keys
	[]byte("$GPRMC"), []byte("$GNRMC"), []byte("$GPGGA"), []byte("$GNGGA"), // a dashcam's log of its receiver
	[]byte("GPSLatitude"), []byte("GPSCoordinates"), []byte("GpsLatitude"), []byte(`"Latitude"`), // XMP and camera XML
	{0x88, 0x25, 0, 4, 0, 0, 0, 1}, {0x25, 0x88, 4, 0, 1, 0, 0, 0}, // the GPS pointer of Exif, in either byte order
}

// locationKey matches the name of a QuickTime tag, which each app is free to choose.
var locationKey = regexp.MustCompile(`mdta[\w.-]*(?i:location|gps|latitude)`)

// searchLimit is how much of one box is searched for marks. Metadata is small; padding and media are not.
const searchLimit = 4 << 20

// LocationBoxes returns the boxes that say where the movie was recorded. It does not look into tracks' samples.
func (m *Movie) LocationBoxes() []bmff.Box {
	found := findLocations(m.index, 0)
	for box := range m.root.Children() {
		if box.Offset != m.index.Offset && box.Type != "mdat" && box.Type != "moof" && holdsLocation(box) {
			found = append(found, box)
		}
	}
	return found
}

func findLocations(parent bmff.Box, depth int) (found []bmff.Box) {
	const deepest = 4 // moov, trak, mdia, udta
	for box := range parent.Children() {
		switch {
		case box.Type == "minf":
			// Sample tables are long and hold only numbers.
		case depth < deepest && (box.Type == "trak" || box.Type == "mdia" || box.Type == "udta"):
			found = append(found, findLocations(box, depth+1)...)
		case holdsLocation(box):
			found = append(found, box)
		}
	}
	return found
}

func holdsLocation(box bmff.Box) bool {
	if slices.Contains(locationBoxes, box.Type) {
		return true
	}
	box.End = min(box.End, box.Start+searchLimit)
	payload, err := box.Bytes()
	holds := func(mark []byte) bool { return bytes.Contains(payload, mark) }
	return err == nil && (slices.ContainsFunc(locationMarks, holds) || locationKey.Match(payload))
}
