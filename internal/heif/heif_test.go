package heif_test

import (
	"bytes"
	"errors"
	"image"
	"io"
	"testing"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/heif"
	"github.com/chatferry/chatferry/internal/photo/phototest"
)

func read(data []byte) (heif.File, error) { return heif.Read(bytes.NewReader(data), int64(len(data))) }

func TestTransformsFoldIntoOneCropMirrorAndTurn(t *testing.T) {
	turn := func(anticlockwise uint8) []byte { return phototest.Box("irot", anticlockwise) }
	flip, flop := phototest.Box("imir", uint8(0)), phototest.Box("imir", uint8(1))
	aperture := func(width, height, right, down int32) []byte {
		return phototest.Box("clap", []int32{width, 1, height, 1, right, 1, down, 1})
	}
	whole := image.Rect(0, 0, 120, 90)
	for name, c := range map[string]struct {
		properties [][]byte
		crop       image.Rectangle
		mirrored   bool
		turns      int
	}{
		"none":             {nil, whole, false, 0},
		"portrait":         {[][]byte{turn(3)}, whole, false, 1},
		"left to right":    {[][]byte{flop}, whole, true, 0},
		"top to bottom":    {[][]byte{flip}, whole, true, 2},
		"turn then mirror": {[][]byte{turn(3), flop}, whole, true, 3},
		"mirror then turn": {[][]byte{flop, turn(3)}, whole, true, 1},
		"crop then turn":   {[][]byte{aperture(100, 50, -10, 20), turn(3)}, image.Rect(0, 40, 100, 90), false, 1},
		"turn then crop":   {[][]byte{turn(3), aperture(50, 100, -20, -10)}, image.Rect(0, 40, 100, 90), false, 1},
	} {
		file, err := read(phototest.Tiled(t, "heic", 120, 90, c.properties...))
		if got := file.Picture; err != nil || got.Crop != c.crop || got.Mirrored != c.mirrored || got.Turns != c.turns || got.Columns != 2 || got.Rows != 2 {
			t.Errorf("%s: crop %v, mirrored %v, %d turns, %v", name, got.Crop, got.Mirrored, got.Turns, err)
		}
	}
}

func TestAlphaIsFoundWhereThereIsOne(t *testing.T) {
	for name, want := range map[string]bool{"alpha.heic": true, "alpha.avif": true, "card.heic": false} {
		if file, err := read(phototest.Fixture(t, name)); err != nil || (file.Alpha != nil) != want {
			t.Errorf("%s: alpha %v, %v", name, file.Alpha, err)
		}
	}
}

func TestTilesMustCoverThePicture(t *testing.T) {
	if _, err := read(phototest.Tiled(t, "heic", 129, 90)); !errors.Is(err, bmff.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(phototest.Fixture(f, "alpha.heic"))
	f.Add(phototest.Tiled(f, "avif", 120, 90, phototest.Box("irot", uint8(1))))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := read(data)
		if err != nil {
			return
		}
		img := file.Picture
		if img.Crop.Empty() || img.Crop.Max.X > img.Columns*img.TileSize.X || img.Turns&^3 != 0 {
			t.Fatalf("accepted %+v", img)
		}
		_ = img.WriteStream(io.Discard, bytes.NewReader(data))
	})
}
