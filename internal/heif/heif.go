// Package heif reads the structure of HEIC and AVIF pictures, and rewraps their tiles as a plain
// video stream. ffmpeg opens such files only from version 7 and joins tiles only from 8.1, but
// every version decodes the stream.
package heif

import (
	"fmt"
	"image"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
)

// File is a HEIF file's main picture and what belongs to it.
type File struct {
	Picture Image
	// Alpha is the transparency of Picture, or nil.
	Alpha *Image
	// Premultiplied reports that Picture's colours are already multiplied by Alpha.
	Premultiplied bool
	// Metadata lists the EXIF and XMP items of every picture in the file.
	Metadata []*Item
}

// Image is a picture made of a grid of equal tiles; an untiled picture is a grid of one.
// To show it, join the tiles, cut out Crop, mirror it, and then turn it.
type Image struct {
	// Format is ffmpeg's name for what [Image.WriteStream] writes, or empty for an unknown codec.
	Format        string
	Columns, Rows int
	// TileSize is what each tile declares; its coded frame may be padded beyond that.
	TileSize image.Point
	Crop     image.Rectangle
	// Mirrored swaps left and right.
	Mirrored bool
	// Turns counts clockwise quarter turns, from 0 to 3.
	Turns int
	// Deep reports over 8 bits a sample.
	Deep bool
	ICC  []byte
	// Color is nil when the file leaves it to the stream.
	Color *Color

	tiles []*Item
}

// Color holds the code points of ITU-T H.273.
type Color struct {
	Primaries, Transfer, Matrix int
	FullRange                   bool
}

// Read reads a file's item tables. It fails if any item lies beyond the end of the file.
func Read(file io.ReaderAt, size int64) (File, error) {
	meta, err := bmff.Root(file, size).Find("meta").Skip(4).Load()
	if err != nil {
		return File{}, err
	}
	if meta.Len() == 0 {
		return File{}, fmt.Errorf("the \"meta\" %w or missing", bmff.ErrTruncated)
	}
	all, err := readItems(meta, size)
	if err != nil {
		return File{}, err
	}
	pitm := meta.Find("pitm").Fields()
	version, _ := pitm.Version()
	primary := pitm.Uint(idSize(version > 0))

	var read File
	if read.Picture, err = all.image(file, all.get(primary)); err != nil {
		return File{}, err
	}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		switch item := all[id]; {
		case item.Type == "Exif" || item.Type == "mime":
			read.Metadata = append(read.Metadata, item)
		case read.Alpha == nil && item.isAlphaOf(primary):
			alpha, err := all.image(file, item)
			if err != nil {
				return File{}, err
			}
			read.Alpha, read.Premultiplied = &alpha, slices.Contains(all.get(primary).references["prem"], id)
		}
	}
	return read, nil
}

// isAlphaOf tells transparency from the other auxiliary pictures: depth, gain maps and mattes.
func (it *Item) isAlphaOf(id uint64) bool {
	if !slices.Contains(it.references["auxl"], id) {
		return false
	}
	kind := it.property("auxC").Skip(4).Fields().Text()
	return kind == "urn:mpeg:hevc:2015:auxid:1" || kind == "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"
}

func (it *Item) size() image.Point {
	fields := it.property("ispe").Skip(4).Fields()
	return image.Pt(int(fields.Uint(4)), int(fields.Uint(4)))
}

func (it *Item) isDeep() bool {
	hevcExtraBits, av1HighDepth := it.property("hvcC").Skip(17).Fields().Uint(1)&7, it.property("av1C").Skip(2).Fields().Uint(1)&0x40
	return hevcExtraBits > 0 || av1HighDepth != 0
}

func (all items) image(file io.ReaderAt, item *Item) (Image, error) {
	img := Image{Columns: 1, Rows: 1, Crop: image.Rectangle{Max: item.size()}, tiles: []*Item{item}}
	if item.Type == "grid" {
		if err := all.readGrid(file, item, &img); err != nil {
			return Image{}, err
		}
	}
	first := img.tiles[0]
	img.TileSize, img.Deep = first.size(), first.isDeep()
	img.Format = map[string]string{"hvc1": formatHEVC, "av01": formatAV1}[first.Type]
	if img.Crop.Empty() || img.Crop.Max.X > img.Columns*img.TileSize.X || img.Crop.Max.Y > img.Rows*img.TileSize.Y {
		return Image{}, fmt.Errorf("%w: the picture has no size, or its tiles do not cover it", bmff.ErrMalformed)
	}
	// Phones put the colour on the grid, on its tiles, or on both.
	for _, box := range slices.Concat(first.properties, item.properties) {
		if box.Type == "colr" {
			img.readColor(box.Fields())
		}
	}
	for _, box := range item.properties {
		img.transform(box)
	}
	return img, nil
}

func (all items) readGrid(file io.ReaderAt, grid *Item, img *Image) error {
	data, err := grid.Read(file)
	if err != nil {
		return err
	}
	fields := bmff.NewFields(data)
	size := idSize(fields.Uint(2)&1 != 0)
	img.Rows, img.Columns = int(fields.Uint(1))+1, int(fields.Uint(1))+1
	img.Crop.Max = image.Pt(int(fields.Uint(size)), int(fields.Uint(size)))
	img.tiles = nil
	for _, id := range grid.references["dimg"] {
		img.tiles = append(img.tiles, all.get(id))
	}
	if len(img.tiles) != img.Rows*img.Columns {
		return fmt.Errorf("%w: a grid of %dx%d has %d tiles", bmff.ErrMalformed, img.Columns, img.Rows, len(img.tiles))
	}
	return fields.Err()
}

func (img *Image) readColor(fields *bmff.Fields) {
	switch fields.Code() {
	case "prof", "rICC":
		img.ICC = fields.Bytes(fields.Len())
	case "nclx":
		img.Color = &Color{int(fields.Uint(2)), int(fields.Uint(2)), int(fields.Uint(2)), fields.Uint(1)&0x80 != 0}
	}
}

// transform folds one more property into the crop, mirror and turns, in the order the file lists them.
func (img *Image) transform(box bmff.Box) {
	switch box.Type {
	case "irot": // anticlockwise
		img.Turns = (img.Turns - int(box.Fields().Uint(1))) & 3
	case "imir":
		img.Mirrored, img.Turns = !img.Mirrored, -img.Turns&3
		if topToBottom := box.Fields().Uint(1)&1 == 0; topToBottom {
			img.Turns = (img.Turns + 2) & 3
		}
	case "clap":
		img.cropToAperture(box.Fields())
	}
}

func (img *Image) cropToAperture(fields *bmff.Fields) {
	fraction := func() float64 { return float64(fields.Int(4)) / float64(max(fields.Uint(4), 1)) }
	width, height, right, down := fraction(), fraction(), fraction(), fraction()
	// The aperture is given in the picture as transformed so far, by its offset from the centre.
	for range img.Turns {
		width, height, right, down = height, width, down, -right
	}
	if img.Mirrored {
		right = -right
	}
	corner := img.Crop.Min.Add(image.Pt(
		int(math.Floor(right+(float64(img.Crop.Dx())-width)/2)),
		int(math.Floor(down+(float64(img.Crop.Dy())-height)/2)),
	))
	aperture := image.Rectangle{Min: corner, Max: corner.Add(image.Pt(int(width), int(height)))}
	if aperture = aperture.Intersect(img.Crop); !aperture.Empty() {
		img.Crop = aperture
	}
}
