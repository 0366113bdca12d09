// Package mp4 reads the index of an MP4 or QuickTime movie, and blanks boxes in place.
//
// The index gives exact frame times without reading the media, and without the cost of starting ffprobe.
package mp4

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/chatferry/chatferry/internal/bmff"
)

// The kinds of track, as a handler box names them.
const (
	Picture = "vide"
	Sound   = "soun"
)

var (
	// ErrNoIndex marks a movie without a whole moov box.
	ErrNoIndex = errors.New("it has no index, so it was cut short or is still being written")
	// ErrCutShort marks a movie that ends before its media does.
	ErrCutShort = errors.New("it is cut short, or is still being written")
)

// Movie is the structure of one file.
type Movie struct {
	Tracks []Track
	// IndexFirst reports that the index comes before the media, so playing can start at once.
	IndexFirst bool
	// Fragmented movies keep their samples outside the index: their tracks tell nothing of time or size.
	Fragmented bool
	// Matrix applies to every track, after the track's own.
	Matrix Matrix

	root, index bmff.Box
	mediaIsCut  bool
}

// Matrix is the part of a display matrix that turns, mirrors or stretches: a, b, c and d in 16.16 fixed point.
type Matrix [4]int32

// Identity leaves a picture as it is stored.
var Identity = Matrix{1 << 16, 0, 0, 1 << 16}

// Read reads a movie's index. The movie goes on reading from root's file.
func Read(root bmff.Box) (*Movie, error) {
	movie := &Movie{root: root}
	movie.readLayout()
	if !movie.index.Exists() {
		return nil, ErrNoIndex
	}
	var err error
	if movie.index, err = movie.index.Load(); err != nil {
		return nil, fmt.Errorf("read its index: %w", err)
	}
	header := movie.index.Find("mvhd").Fields()
	timescale := readTimescale(header)
	header.Skip(16) // rate, volume
	movie.Matrix = readMatrix(header)
	for box := range movie.index.Children() {
		if box.Type == "trak" {
			movie.Tracks = append(movie.Tracks, readTrack(box, timescale))
		}
	}
	return movie, nil
}

// View calls look with the movie at a path, which is closed afterwards.
func View(path string, look func(*Movie)) error {
	return withMovie(path, os.O_RDONLY, func(_ *os.File, movie *Movie) error {
		look(movie)
		return nil
	})
}

func withMovie(path string, mode int, use func(*os.File, *Movie) error) (err error) {
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	movie, err := Read(bmff.Root(file, size))
	if err != nil {
		return err
	}
	return use(file, movie)
}

func (m *Movie) readLayout() {
	sawMedia := false
	for box, err := range m.root.Walk() {
		switch {
		case err != nil:
			// Anything else that fails to parse is a trailer that a camera appended.
			m.mediaIsCut = box.Type == "mdat" || box.Type == "moof"
		case box.Type == "moov" && !m.index.Exists():
			m.index, m.IndexFirst = box, !sawMedia
		case box.Type == "mdat":
			sawMedia = true
		case box.Type == "moof":
			m.Fragmented = true
		}
	}
}

// CheckWhole fails with [ErrCutShort] if part of the picture or the sound is missing.
func (m *Movie) CheckWhole() error {
	if m.Fragmented && m.mediaIsCut {
		return ErrCutShort
	}
	for _, track := range m.Tracks {
		if track.Plays() && (track.mediaEnd() > m.root.End || m.hasBlankFrames(&track)) {
			return ErrCutShort
		}
	}
	return nil
}

// First returns the first track of a kind, or nil.
func (m *Movie) First(kind string) *Track {
	for i := range m.Tracks {
		if m.Tracks[i].Kind == kind {
			return &m.Tracks[i]
		}
	}
	return nil
}

// HasCoverArt reports a picture among the tags, which ffmpeg counts as a stream.
func (m *Movie) HasCoverArt() bool {
	return m.index.Find("udta", "meta").Skip(4).Find("ilst", "covr").Exists()
}

// readTimescale reads a movie or media header up to the end of its duration.
func readTimescale(header *bmff.Fields) float64 {
	width := timeWidth(header)
	header.Skip(2 * width) // created, modified
	ticks := header.Uint(4)
	header.Skip(width)
	return float64(max(1, ticks))
}

// timeWidth reads a box's version, which says how many bytes its times take.
func timeWidth(header *bmff.Fields) int {
	if version, _ := header.Version(); version == 1 {
		return 8
	}
	return 4
}

func readMatrix(header *bmff.Fields) Matrix {
	var cells [9]int32
	for i := range cells {
		cells[i] = int32(header.Int(4))
	}
	return Matrix{cells[0], cells[1], cells[3], cells[4]}
}

// Stretches reports a matrix that does more than turn by right angles and mirror.
func (m Matrix) Stretches() bool {
	for i := range m {
		m[i] = max(m[i], -m[i])
	}
	return m != Identity && m != Matrix{0, 1 << 16, 1 << 16, 0}
}
