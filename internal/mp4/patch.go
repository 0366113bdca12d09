package mp4

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
)

// BlankLocation erases, in place, every box that holds a location, and the tracks and stray data that could.
// No byte moves, so the index stays true.
func BlankLocation(path string) error {
	return patch(path, func(file *os.File, movie *Movie) error {
		boxes := movie.LocationBoxes()
		for _, span := range movie.StrayData() {
			if err := zero(file, span, movie.root.End); err != nil {
				return err
			}
		}
		for _, track := range movie.Tracks {
			if track.Plays() {
				continue
			}
			if movie.Fragmented {
				return errors.New("a data track of a fragmented movie cannot be blanked")
			}
			for sample := range track.Samples() {
				if err := zero(file, sample, movie.root.End); err != nil {
					return err
				}
			}
			boxes = append(boxes, track.box)
		}
		return blank(file, boxes)
	})
}

// ResetPicture removes, in place, the display matrix and the HDR metadata of the picture track.
// Versions of ffmpeg differ in whether they carry these over from the source, and in how to stop them.
func ResetPicture(path string) error {
	return patchPicture(path, func(file *os.File, track *Track) error {
		if err := track.writeMatrix(file, Identity); err != nil {
			return err
		}
		return blank(file, slices.DeleteFunc(slices.Collect(track.extensions().Children()), func(box bmff.Box) bool {
			return !slices.Contains(hdrBoxes, box.Type)
		}))
	})
}

// SetMatrix replaces, in place, the display matrix of the picture track.
func SetMatrix(path string, matrix Matrix) error {
	return patchPicture(path, func(file *os.File, track *Track) error { return track.writeMatrix(file, matrix) })
}

func (t *Track) writeMatrix(file *os.File, m Matrix) error {
	cells, _ := binary.Append(nil, binary.BigEndian, [9]int32{m[0], m[1], 0, m[2], m[3], 0, 0, 0, 1 << 30})
	// Only the width and the height follow it in the header.
	_, err := file.WriteAt(cells, t.box.Find("tkhd").End-8-int64(len(cells)))
	return err
}

func patchPicture(path string, change func(*os.File, *Track) error) error {
	return patch(path, func(file *os.File, movie *Movie) error {
		track := movie.First(Picture)
		if track == nil {
			return errors.New("it has no picture")
		}
		return change(file, track)
	})
}

func patch(path string, change func(*os.File, *Movie) error) error {
	return withMovie(path, os.O_RDWR, change)
}

// blank turns boxes into free space full of zeros.
func blank(file *os.File, boxes []bmff.Box) error {
	for _, box := range boxes {
		if _, err := file.WriteAt([]byte("free"), box.Offset+4); err != nil {
			return err
		}
		if err := zero(file, Span{box.Start, box.Len()}, box.End); err != nil {
			return err
		}
	}
	return nil
}

// zero clears a span, as far as limit.
func zero(file *os.File, span Span, limit int64) error {
	var zeros [4096]byte
	end := min(span.end(), limit)
	for at := span.Offset; at < end; at += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(end-at, int64(len(zeros)))], at); err != nil {
			return err
		}
	}
	return nil
}
