package photo

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/heif"
)

// orientations gives the EXIF number for a mirror, or none, followed by 0 to 3 clockwise turns.
var orientations = [2][4]int{{1, 6, 3, 8}, {2, 7, 4, 5}}

func isSequence(brands []string) bool { return hasAny(brands, "msf1", "avis") }

func (r *reader) heif(file view) error {
	if root := bmff.Root(file.reader(), file.size); isSequence(bmff.Brands(root)) && root.Find("moov").Exists() {
		r.Original = "a sequence of pictures"
		r.found.sweep(file)
		return nil
	}
	read, err := heif.Read(file.reader(), file.size)
	if errors.Is(err, bmff.ErrTruncated) {
		return errCutShort
	} else if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	img := read.Picture
	if err := r.setSize(img.Crop.Dx(), img.Crop.Dy()); err != nil {
		return err
	}
	if float64(img.Columns*img.TileSize.X)*float64(img.Rows*img.TileSize.Y) > 2*MaxPixels {
		return fmt.Errorf("%w: its tiles are far larger than the picture", ErrDamaged)
	}
	r.HEIF, r.ICC, r.Alpha = &read, img.ICC, read.Alpha != nil
	// The boxes alone turn the picture. EXIF usually repeats them, and viewers ignore it.
	r.Orientation = orientations[0][img.Turns]
	if img.Mirrored {
		r.Orientation = orientations[1][img.Turns]
	}
	if img.Format == "" {
		r.Original = "a rare kind of HEIF"
	}
	if r.ICC == nil && img.Color != nil {
		r.ICC = profileFor(img.Color.Primaries)
	}
	for _, item := range read.Metadata {
		if len(item.Extents) > 1 || item.Compressed {
			r.found.scatteredItem(file, item)
		}
	}
	r.found.sweep(file)
	return nil
}

// scatteredItem erases an item that holds a location where a sweep would not see it.
func (f *finder) scatteredItem(file view, item *heif.Item) {
	content, err := item.Read(file.reader())
	readable := err == nil
	if isErased := len(bytes.Trim(content, "\x00")) == 0; readable && item.Compressed && !isErased {
		content, readable = f.inflate(content)
	}
	if !readable || f.holdsLocation(content) {
		for _, extent := range item.Extents {
			f.erase(file.part(extent.Offset, extent.Length))
		}
	}
}
