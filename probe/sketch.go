package probe

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/mp4"
)

// sketch fills in what can be told of a file without ffprobe.
func sketch(content *content, movie *mp4.Movie, file *File) {
	if movie == nil {
		searched := int64(len(content.head))
		if strings.HasSuffix(file.MIME, "webm") || strings.HasSuffix(file.MIME, "x-matroska") {
			// Its tags and subtitles are text, and can lie anywhere.
			file.Container.Format, searched = "matroska", content.size
		}
		file.HasLocation = mentionsLocation(io.NewSectionReader(content, 0, searched)) || holdsCameraData(content, nil)
		return
	}
	// With no [Video] to carry them, a camcorder's notes count as what they may hold.
	file.HasLocation = file.HasLocation || holdsCameraData(content, movie)
	file.Duration = movieLength(movie)
	for _, track := range movie.Tracks {
		if !track.Plays() {
			file.Container.ExtraTracks++
		}
	}
	if track := movie.First(mp4.Picture); track != nil {
		file.Width, file.Height = track.Width, track.Height
		if rotation, _ := orientation(track.Matrix); rotation%180 != 0 {
			file.Width, file.Height = file.Height, file.Width
		}
	}
}

// locationWords name a place in a tag or in a drone's subtitles. They are too long to turn up in media by chance.
var locationWords = []string{"location", "latitude", "gpscoord"}

// mentionsLocation ignores case. What cannot be read may hold anything.
func mentionsLocation(data *io.SectionReader) bool {
	const step, overlap = 1 << 20, 16
	window := make([]byte, min(step+overlap, data.Size()))
	for at := int64(0); at < data.Size(); at += step {
		n, err := data.ReadAt(window, at)
		for i, b := range window[:n] {
			if 'A' <= b && b <= 'Z' {
				window[i] = b - 'A' + 'a'
			}
		}
		if err != nil && err != io.EOF || slices.ContainsFunc(locationWords, func(word string) bool { return bytes.Contains(window[:n], []byte(word)) }) {
			return true
		}
	}
	return false
}
