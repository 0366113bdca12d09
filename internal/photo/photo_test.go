package photo_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/photo"
	. "github.com/chatferry/chatferry/internal/photo/phototest" //nolint:revive // the tests read as their vocabulary
)

var formats = map[string]string{
	"jpg": photo.JPEG, "png": photo.PNG, "gif": photo.GIF, "webp": photo.WebP,
	"bmp": photo.BMP, "tiff": photo.TIFF, "heic": photo.HEIC, "avif": photo.AVIF,
}

func readError(data []byte) error {
	_, err := photo.Read(bytes.NewReader(data), int64(len(data)))
	return err
}

func TestEveryFormatGivesItsTypeAndSize(t *testing.T) {
	for format, mime := range formats {
		info := read(t, Sample(t, format))
		if info.MIME != mime || info.Width != 128 || info.Height != 96 || info.Frames != 1 || info.Orientation != 1 || info.Original != "" {
			t.Errorf("%s: %+v", format, info)
		}
	}
	for _, text := range []string{"BMW,320i,2019,41000 km\n", "GIF files are old", "II", ""} {
		if mime := photo.Detect([]byte(text)); mime != "" {
			t.Errorf("%q is taken for %s", text, mime)
		}
	}
}

func TestAPictureCutAnywhereIsDamaged(t *testing.T) {
	for format := range formats {
		whole := Sample(t, format)
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			// The last bytes of some formats are a trailer, or a tag, that no viewer misses.
			spare := map[string]int{"gif": 1, "tiff": 200}[format]
			cut := whole[:rapid.IntRange(0, len(whole)-1-spare).Draw(t, "length")]
			if err := readError(cut); !errors.Is(err, photo.ErrDamaged) {
				t.Fatalf("got %v", err)
			}
		}))
	}
}

func TestCorruptPixelsAreNoticedWithoutDecoding(t *testing.T) {
	png, jpeg := Sample(t, "png"), Sample(t, "jpg")
	png[len(png)/2] ^= 1
	copy(jpeg[len(jpeg)-50:], "\xff\x13junk")
	for name, data := range map[string][]byte{"png": png, "jpeg": jpeg, "no frame": []byte("\xff\xd8\xff\xd9")} {
		if err := readError(data); !errors.Is(err, photo.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAHugePictureIsRefusedFromItsHeaderAlone(t *testing.T) {
	const side = 16000
	for name, header := range map[string][]byte{
		"jpeg": Pack("\xff\xd8\xff\xc0\x00\x0b\x08", uint16(side), uint16(side), "\x01\x01\x11\x00"),
		"png":  WithChunk(Pack("\x89PNG\r\n\x1a\n", Sample(t, "png")[8:33]), "IHDR", uint32(side), uint32(side), "\x08\x02\x00\x00\x00"),
		"gif":  []byte("GIF89a\x80\x3e\x80\x3e\x00\x00\x00"),
		"bmp":  Pack("BM", make([]byte, 12), "\x28\x00\x00\x00\x80\x3e\x00\x00\x80\x3e\x00\x00"),
		"tiff": Pack("MM\x00*", uint32(8), uint16(2), []uint16{256, 3, 0, 1, side, 0, 257, 3, 0, 1, side, 0}, uint32(0)),
	} {
		info, err := photo.Read(bytes.NewReader(header), int64(len(header)))
		if !errors.Is(err, photo.ErrTooManyPixels) || info.Width != side {
			t.Errorf("%s: width %d, %v", name, info.Width, err)
		}
	}
}

func TestWorkDoesNotOutgrowTheFile(t *testing.T) {
	// Together these unpack to more than is searched, and what cannot be searched is dropped.
	png := Sample(t, "png")
	packed := deflate(strings.Repeat("\x00", 33<<20))
	if patches := read(t, WithChunk(WithChunk(png, "zTXt", "a\x00\x00", packed), "zTXt", "b\x00\x00", packed)).Scrub; len(patches) != 1 {
		t.Errorf("%d chunks are dropped", len(patches))
	}

	const size, gpsAt, entries = 60_000, uint32(26), 1000
	wholeBlock := Pack(uint16(2), uint16(7), uint32(size), uint32(0))
	exif := Pack("MM\x00*", uint32(8), uint16(1), uint16(34853), uint16(4), uint32(1), gpsAt, uint32(0), uint16(entries), bytes.Repeat(wholeBlock, entries))
	if err := readError(WithSegment(Sample(t, "jpg"), 0xe1, "Exif\x00\x00", exif, make([]byte, size-len(exif)))); !errors.Is(err, photo.ErrDamaged) {
		t.Errorf("a block to be overwritten %d times: %v", entries, err)
	}
}

func TestAStaleSamsungIndexCutsNothingOff(t *testing.T) {
	trailer := SamsungTrailer(make([]byte, 100))
	if info := read(t, slices.Concat(Sample(t, "jpg"), trailer[100:])); info.UnmarkedEnd != 0 {
		t.Errorf("the picture ends at %d", info.UnmarkedEnd)
	}
}

func TestOrientationIsReadFromEXIF(t *testing.T) {
	exiftool := StartExiftool(t)
	for _, format := range []string{"jpg", "png", "webp", "tiff"} {
		for _, want := range []int{3, 6} {
			if got := read(t, exiftool.Tag(t, Sample(t, format), fmt.Sprintf("-EXIF:Orientation#=%d", want))).Orientation; got != want {
				t.Errorf("%s: got %d, want %d", format, got, want)
			}
		}
	}
	if got := read(t, exiftool.Tag(t, Sample(t, "heic"), "-EXIF:Orientation#=6")).Orientation; got != 1 {
		t.Errorf("a HEIC's EXIF turned it to %d, though only its boxes may", got)
	}
}

func TestAnimationsGiveTheirFramesAndLength(t *testing.T) {
	for name, c := range map[string]struct {
		data       []byte
		want, tick time.Duration
	}{
		"gif":               {AnimatedGIF(t, 8, 8, 30, 70), time.Second, 100 * time.Millisecond},
		"gif with no delay": {AnimatedGIF(t, 8, 8, 0, 1), 200 * time.Millisecond, 100 * time.Millisecond},
		"gif with rounding": {AnimatedGIF(t, 8, 8, 8, 9), 170 * time.Millisecond, 85 * time.Millisecond},
		"webp":              {Fixture(t, "animated.webp"), time.Second, time.Second / 2},
	} {
		if info := read(t, c.data); info.Frames != 2 || info.Duration != c.want || info.Tick != c.tick {
			t.Errorf("%s: %d frames in %v, on steps of %v", name, info.Frames, info.Duration, info.Tick)
		}
	}
}

func TestAnAnimatedWebPIsPlayedInItsTrueColours(t *testing.T) {
	data := Fixture(t, "animated.webp")
	var seen []string
	for frame, err := range photo.WebPFrames(bytes.NewReader(data), int64(len(data)), 128, 96) {
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, Look(frame))
	}
	if !slices.Equal(seen, []string{Upright, Shown[4]}) {
		t.Errorf("the frames look like %q", seen)
	}
}

func TestRestampKeepsOnlyTheProfile(t *testing.T) {
	exiftool := StartExiftool(t)
	profile := read(t, Tiled(t, "heic", 128, 96, DisplayP3)).ICC
	long := append(slices.Clone(profile), make([]byte, 150_000)...) // three JPEG segments
	for _, format := range []string{"jpg", "png"} {
		source := exiftool.Tag(t, Sample(t, format), append(slices.Clone(GPS), "-EXIF:Orientation#=6")...)
		for _, c := range []struct{ given, want []byte }{{profile, profile}, {long, long}, {bytes.Replace(profile, []byte("RGB "), []byte("CMYK"), 1), nil}} {
			stamped, err := photo.Restamp(source, c.given)
			if err != nil {
				t.Fatal(err)
			}
			if info := read(t, stamped); !bytes.Equal(info.ICC, c.want) || info.Orientation != 1 || len(info.Scrub) > 0 || Look(Decode(t, stamped)) != Upright {
				t.Errorf("%s: profile of %d bytes, orientation %d, %d patches", format, len(info.ICC), info.Orientation, len(info.Scrub))
			}
		}
		stamped, _ := photo.Restamp(source, profile)
		if got := exiftool.Ask(t, stamped, "-s3", "-ProfileDescription", "-warning"); got != "Display P3" {
			t.Errorf("%s: exiftool reads the profile as %q", format, got)
		}
	}
}

type bounded struct {
	testing.TB
	size int64
}

func (b bounded) WriteAt(p []byte, at int64) (int, error) {
	if at < 0 || at+int64(len(p)) > b.size {
		b.Fatalf("a patch of %d bytes at %d leaves a file of %d", len(p), at, b.size)
	}
	return len(p), nil
}

func FuzzRead(f *testing.F) {
	exiftool := StartExiftool(f)
	for format := range formats {
		data := Fixture(f, "alpha.webp")
		if format != "webp" {
			data = Sample(f, format)
		}
		if format == "tiff" || format == "bmp" {
			data = Encode(f, format, Card(Upright, 2, 2))
		}
		if format != "bmp" {
			data = exiftool.Tag(f, data, append(slices.Clone(GPS), "-City=Paris", "-XMP:Country=France")...)
		}
		f.Add(data)
	}
	f.Add(Fixture(f, "animated.webp"))
	f.Add(slices.Concat(Sample(f, "jpg"), SamsungTrailer([]byte("MCC_Data610"))))
	f.Add(Tiled(f, "heic", 120, 90))
	f.Add(slices.Concat(Sample(f, "jpg"), Fixture(f, "tiles-av1.mp4")))
	f.Fuzz(func(t *testing.T, data []byte) {
		info, err := photo.Read(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		if err := info.Scrub.Apply(bounded{t, int64(len(data))}); err != nil {
			t.Fatal(err)
		}
		if info.MIME == photo.WebP && info.Width*info.Height < 1<<16 {
			for frame, err := range photo.WebPFrames(bytes.NewReader(data), int64(len(data)), info.Width, info.Height) {
				if err == nil && frame.Delay <= 0 {
					t.Fatal("a frame is never shown")
				}
			}
		}
	})
}

func BenchmarkReadCleanJPEG(b *testing.B) {
	noise := image.NewGray(image.Rect(0, 0, 2700, 2000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	data := Encode(b, "jpg", noise)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		read(b, data)
	}
}
