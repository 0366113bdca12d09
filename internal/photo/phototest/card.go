// Package phototest makes small pictures for tests, and judges results by eye and with exiftool.
package phototest

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"github.com/chatferry/chatferry/internal/mediatest"
)

// Upright is how [Look] describes the test card: red and green above blue and yellow.
const Upright = "RGBY"

// Shown lists how the card looks under each EXIF orientation.
var Shown = [...]string{1: Upright, 2: "GRYB", 3: "YBGR", 4: "BYRG", 5: "RBGY", 6: "BRYG", 7: "YGBR", 8: "GYRB"}

var colors = map[rune]color.NRGBA{
	'R': {255, 0, 0, 255}, 'G': {0, 255, 0, 255}, 'B': {0, 0, 255, 255}, 'Y': {255, 255, 0, 255},
	'W': {255, 255, 255, 255}, 'K': {0, 0, 0, 255}, '-': {128, 128, 128, 255}, ' ': {},
}

// Card draws four quarters, each named by a letter as [Look] names them.
func Card(quarters string, width, height int) *image.NRGBA {
	card := image.NewNRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			card.SetNRGBA(x, y, colors[rune(quarters[2*(2*y/height)+2*x/width])])
		}
	}
	return card
}

// Look names the colour at the centre of each quarter: R, G, B, Y, W for white, K for black,
// "-" for mid-grey, a space for transparent, and "?" for anything over 12 levels from those.
func Look(img image.Image) string {
	var seen strings.Builder
	area := img.Bounds()
	for quarter := range 4 {
		at := area.Min.Add(image.Pt(area.Dx()*(1+quarter%2*2)/4, area.Dy()*(1+quarter/2*2)/4))
		seen.WriteRune(nameOf(img.At(at.X, at.Y)))
	}
	return seen.String()
}

func nameOf(pixel color.Color) rune {
	near := func(a, b uint32) bool { return max(a, b)-min(a, b) <= 12*0x101 }
	r, g, b, a := pixel.RGBA()
	for name, known := range colors {
		if knownR, knownG, knownB, knownA := known.RGBA(); near(r, knownR) && near(g, knownG) && near(b, knownB) && near(a, knownA) {
			return name
		}
	}
	return '?'
}

// Encode saves a picture as "jpg", "png", "gif", "tiff" or "bmp".
func Encode(tb testing.TB, format string, img image.Image) []byte {
	tb.Helper()
	var out bytes.Buffer
	must(tb, map[string]func() error{
		"jpg":  func() error { return jpeg.Encode(&out, img, &jpeg.Options{Quality: 95}) },
		"png":  func() error { return png.Encode(&out, img) },
		"gif":  func() error { return gif.Encode(&out, img, nil) },
		"tiff": func() error { return tiff.Encode(&out, img, nil) },
		"bmp":  func() error { return bmp.Encode(&out, img) },
	}[format]())
	return out.Bytes()
}

// Decode reads a picture in one of the formats of [Encode], ignoring its orientation.
func Decode(tb testing.TB, data []byte) image.Image {
	tb.Helper()
	img, _, err := image.Decode(bytes.NewReader(data))
	must(tb, err)
	return img
}

// Sample returns the 128x96 test card in a format of [Encode], or as "webp", "heic" or "avif".
func Sample(tb testing.TB, format string) []byte {
	tb.Helper()
	if format == "webp" || format == "heic" || format == "avif" {
		return Fixture(tb, "card."+format)
	}
	return Encode(tb, format, Card(Upright, 128, 96))
}

// AnimatedGIF shows the card and then the card upside down, for the given hundredths of a second each.
func AnimatedGIF(tb testing.TB, width, height, firstDelay, secondDelay int) []byte {
	tb.Helper()
	animation := &gif.GIF{Delay: []int{firstDelay, secondDelay}}
	for _, quarters := range []string{Upright, Shown[4]} {
		frame, _ := Decode(tb, Encode(tb, "gif", Card(quarters, width, height))).(*image.Paletted)
		animation.Image = append(animation.Image, frame)
	}
	var out bytes.Buffer
	must(tb, gif.EncodeAll(&out, animation))
	return out.Bytes()
}

// Fixture reads a file of testdata/media/pictures.
func Fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	return mediatest.Read(tb, filepath.Join("pictures", name))
}

// Load reads a file.
func Load(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	must(tb, err)
	return data
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// CMYKTIFF returns the 128x96 test card as a print shop's file.
func CMYKTIFF() []byte {
	inks := image.NewCMYK(image.Rect(0, 0, 128, 96))
	draw.Draw(inks, inks.Rect, Card(Upright, 128, 96), image.Point{}, draw.Src)
	return plainTIFF(inks.Pix, [][2]uint16{{262, 5}, {273, tiffPixelsAt}, {277, 4}, {278, 96}, {279, uint16(len(inks.Pix))}})
}

// TiledTIFF returns the 128x96 test card as one tile, the way that maps and scans are stored.
func TiledTIFF() []byte {
	pixels := Card(Upright, 128, 96).Pix
	return plainTIFF(pixels, [][2]uint16{{262, 2}, {277, 4}, {322, 128}, {323, 96}, {324, tiffPixelsAt}, {325, uint16(len(pixels))}, {338, 2}})
}

// GreyGlassTIFF returns a grey picture that is multiplied by its alpha, as macOS saves one.
func GreyGlassTIFF() []byte {
	pixels := bytes.Repeat([]byte{64, 128}, 128*96)
	return plainTIFF(pixels, [][2]uint16{{262, 1}, {273, tiffPixelsAt}, {277, 2}, {278, 96}, {279, uint16(len(pixels))}, {338, 1}})
}

const tiffPixelsAt = 256

// plainTIFF builds a file of up to four 8-bit channels from tags that each hold one number.
func plainTIFF(pixels []byte, tags [][2]uint16) []byte {
	const short, depthsAt = uint16(3), tiffPixelsAt - 8
	file := Pack("MM\x00*", uint32(8), uint16(3+len(tags)), []uint16{256, short, 0, 1, 128, 0, 257, short, 0, 1, 96, 0, 258, short, 0, 4, 0, depthsAt})
	for _, tag := range tags {
		file = Pack(file, tag[0], short, uint32(1), tag[1], uint16(0))
	}
	return Pack(file, make([]byte, depthsAt-len(file)), []uint16{8, 8, 8, 8}, pixels)
}
