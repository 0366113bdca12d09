package photo

import (
	"bytes"
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/mp4"
)

// usualDataTracks record how the camera moved, a time code or chapters, not a place.
var usualDataTracks = []string{"mett", "mebx", "tmcd", "text"}

// embeddedMovie erases the location from a motion photo's video, which stays playable.
func (f *finder) embeddedMovie(v view) int64 {
	root := bmff.Root(v.reader(), v.size)
	// Stills and Canon's raw files start as movies do, but need the boxes that their EXIF is in.
	if brands := bmff.Brands(root); brands == nil || Detect(v.upTo(0, 512)) != "" && !isSequence(brands) {
		return 0
	}
	movie, err := mp4.Read(root)
	if err != nil {
		return 0
	}
	itemTables := root.Find("meta")
	for _, box := range movie.LocationBoxes() {
		if isTheFileItself := v.start == 0; !isTheFileItself || box.Offset != itemTables.Offset {
			f.free(v, box)
		}
	}
	for i := range movie.Tracks {
		if track := &movie.Tracks[i]; !slices.Contains([]string{mp4.Picture, mp4.Sound, "pict", "auxv"}, track.Kind) {
			f.dataTrack(v, track)
		}
	}
	return 0
}

func (f *finder) dataTrack(movie view, track *mp4.Track) {
	list := &f.located
	if slices.Contains(usualDataTracks, track.Format) {
		list = &f.opaque
	}
	for span := range track.Samples() {
		sample := movie.part(span.Offset, span.Len)
		if sample.size == 0 || movie.source.err != nil {
			return
		}
		if len(bytes.Trim(sample.bytes(), "\x00")) > 0 {
			*list = append(*list, replacement(sample, nil))
		}
	}
}
