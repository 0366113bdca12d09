// Package photo reads still and animated pictures without decoding them: their size,
// orientation and colour profile, whether they are whole, and where they hide a location.
//
// A location is removed by overwriting bytes, never by moving them. Every offset in the file
// stays true, so the pixels, a gain map and a camera's raw data all survive as they were.
package photo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/heif"
)

// MaxPixels is the size of the largest picture that is read beyond its header.
const MaxPixels = 250_000_000

// The MIME types of the pictures that can be converted.
const (
	JPEG = "image/jpeg"
	PNG  = "image/png"
	GIF  = "image/gif"
	WebP = "image/webp"
	BMP  = "image/bmp"
	TIFF = "image/tiff"
	HEIC = "image/heic"
	AVIF = "image/avif"
)

var (
	// ErrDamaged marks a picture that is cut short or corrupt.
	ErrDamaged = errors.New("the picture is damaged")
	// ErrTooManyPixels marks a picture over [MaxPixels]. Its size is known and nothing else.
	ErrTooManyPixels = errors.New("the picture has too many pixels")

	errCutShort = fmt.Errorf("%w: it is cut short", ErrDamaged)
)

// Info is what a picture's structure says about it.
type Info struct {
	MIME string
	// Width and Height are as stored, before Orientation.
	Width, Height int
	// Orientation is numbered as in EXIF, from 1 (upright) to 8.
	Orientation int
	// Alpha reports that the picture may have transparent parts.
	Alpha bool
	// Frames is over 1 for an animation, which lasts for Duration.
	Frames   int
	Duration time.Duration
	// Tick is the longest step on which the frames' times fall, give or take rounding.
	Tick time.Duration
	// Original says why no JPEG can stand in for the picture, as in "camera raw". It is empty when one can.
	Original string
	// Misread reports a variant that some ffmpeg decodes wrongly or not at all. [Decode] reads it.
	Misread bool
	// UnmarkedEnd is where a JPEG's data ends if no marker says so, as in a Samsung panorama. It is zero otherwise.
	UnmarkedEnd int64
	// ICC is the colour profile, or nil for sRGB.
	ICC []byte
	// HEIF is the structure of a HEIC or AVIF picture.
	HEIF *heif.File
	// Scrub removes the location. It is empty when there is none.
	Scrub Patches
}

type signature struct {
	at          int
	magic, mime string
}

var signatures = []signature{
	{0, "\xff\xd8\xff", JPEG},
	{0, "\x89PNG\r\n\x1a\n", PNG},
	{0, "GIF87a", GIF},
	{0, "GIF89a", GIF},
	{8, "WEBPVP8", WebP},
	{0, "II*\x00\x10\x00\x00\x00CR", "image/x-canon-cr2"},
	{0, "II*\x00", TIFF},
	{0, "MM\x00*", TIFF},
	{0, "II+\x00\x08\x00", TIFF},
	{0, "MM\x00+\x00\x08", TIFF},
	{0, "IIRO\x08\x00", "image/x-olympus-orf"},
	{0, "IIRS\x08\x00", "image/x-olympus-orf"},
	{0, "MMOR\x00\x00", "image/x-olympus-orf"},
	{0, "IIU\x00", "image/x-panasonic-rw2"},
	{0, "II\xbc\x01", "image/jxr"},
	{0, "FUJIFILMCCD-RAW", "image/x-fuji-raf"},
	{0, "\x00MRM", "image/x-minolta-mrw"},
	{0, "FOVb", "image/x-sigma-x3f"},
	{6, "HEAPCCDR", "image/x-canon-crw"},
	{4, "ftypcrx ", "image/x-canon-cr3"},
	{0, "8BPS\x00", "image/vnd.adobe.photoshop"},
	{0, "\x00\x00\x00\x0cJXL ", jpegXL},
	{0, "\x00\x00\x00\x0cjP  ", "image/jp2"},
}

const jpegXL = "image/jxl"

// Detect returns the MIME type of the picture that starts with head, or "" if it is no picture.
func Detect(head []byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(head[min(s.at, len(head)):], []byte(s.magic)) {
			return s.mime
		}
	}
	brands := bmff.Brands(bmff.Root(bytes.NewReader(head), int64(len(head))))
	switch {
	case hasAny(brands, "avif", "avis"):
		return AVIF
	case hasAny(brands, "heic", "heix", "heim", "heis", "mif1", "mif2", "msf1"):
		return HEIC
	case isBMP(head):
		return BMP
	}
	return ""
}

func hasAny(brands []string, wanted ...string) bool {
	return slices.ContainsFunc(brands, func(brand string) bool { return slices.Contains(wanted, brand) })
}

// Read walks a whole picture, holding only its metadata in memory. With [ErrTooManyPixels] it still returns the type and size.
func Read(file io.ReaderAt, size int64) (Info, error) {
	whole := newView(file, size)
	r := reader{Info: Info{MIME: Detect(whole.upTo(0, 512)), Orientation: 1, Frames: 1}}
	err := r.read(whole)
	r.evenOutTick()
	r.Scrub = r.found.patches(r.Original == "")
	for _, patch := range r.Scrub {
		whole.source.spend(patch.Zeros)
	}
	return r.Info, cmp.Or(whole.source.err, err)
}

// reader gathers one picture's facts.
type reader struct {
	Info
	found finder
	// shortest and longest bound the delays of the frames.
	shortest, longest time.Duration
}

func (r *reader) read(file view) error {
	switch r.MIME {
	case "":
		return fmt.Errorf("%w: its format is unknown", ErrDamaged)
	case JPEG:
		return r.jpeg(file)
	case PNG:
		return r.png(file)
	case GIF:
		return r.gif(file)
	case WebP:
		return r.webp(file)
	case BMP:
		return r.bmp(file)
	case TIFF:
		return r.tiff(file)
	case HEIC, AVIF:
		return r.heif(file)
	case jpegXL:
		r.found.compressedBoxes(file)
	}
	r.Original = "camera raw or editor's format"
	r.found.exif(file) // several raw formats are TIFF under another signature
	r.found.sweep(file)
	return nil
}

func (r *reader) setSize(width, height int) error {
	r.Width, r.Height = width, height
	if width <= 0 || height <= 0 {
		return fmt.Errorf("%w: its size is %dx%d", ErrDamaged, width, height)
	}
	if float64(width)*float64(height) > MaxPixels {
		return ErrTooManyPixels
	}
	return nil
}

// ownEXIF reads the block that describes the picture itself, and not a preview of it.
func (r *reader) ownEXIF(block view) {
	if t, ok := openTIFF(block.trimPrefix(exifPrefix)); ok {
		r.showAs(t.directory(t.first))
	}
}

// showAs takes the orientation from a picture's tags, and its colours too if it has no profile.
func (r *reader) showAs(dir directory) {
	if n := dir.number(tagOrientation); n >= 2 && n <= 8 {
		r.Orientation = int(n)
	}
	// A camera that is set to Adobe RGB embeds no profile, and names this rule instead.
	if rule, _ := dir.child(tagExifIFD).child(tagInteropIFD).find(tagInteropIndex); r.ICC == nil && rule.value.hasPrefix("R03") {
		r.ICC = adobeRGB.profile()
	}
}

// addFrame counts a frame of an animation, and how long it is shown.
func (r *reader) addFrame(delay time.Duration) {
	delay = shownFor(delay)
	r.Frames, r.Duration = r.Frames+1, r.Duration+delay
	r.shortest, r.longest = min(cmp.Or(r.shortest, delay), delay), max(r.longest, delay)
	for delay > 0 {
		r.Tick, delay = delay, r.Tick%delay
	}
}

// evenOutTick recognises a steady rate that the format could only store rounded, as 80, 90, 80 ms for 12 a second.
func (r *reader) evenOutTick() {
	if r.Frames > 1 && r.longest-r.shortest <= 10*time.Millisecond {
		r.Tick = r.Duration / time.Duration(r.Frames)
	}
}

// shownFor gives a frame with next to no delay the tenth of a second that browsers give it.
func shownFor(delay time.Duration) time.Duration {
	if delay <= 10*time.Millisecond {
		return 100 * time.Millisecond
	}
	return delay
}
