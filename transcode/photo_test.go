package transcode_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/internal/photo/phototest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func (d delivery) looks(tb testing.TB, want string, width, height int) {
	tb.Helper()
	img := phototest.Decode(tb, d.data)
	if got, size := phototest.Look(img), img.Bounds().Size(); got != want || size != image.Pt(width, height) || size != image.Pt(d.file.Width, d.file.Height) {
		tb.Errorf("looks like %q at %v, reported as %dx%d; want %q at %dx%d", got, size, d.file.Width, d.file.Height, want, width, height)
	}
}

func profileOf(tb testing.TB, data []byte) []byte {
	tb.Helper()
	info, err := photo.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		tb.Fatal(err)
	}
	return info.ICC
}

func noise(width, height int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix)
	for i := 3; i < len(img.Pix); i += 4 {
		img.Pix[i] = 255
	}
	return img
}

func TestACleanPhotoGoesByteForByteWithoutFFmpeg(t *testing.T) {
	mediatest.HideFFmpeg(t)
	for _, format := range []string{"jpg", "png"} {
		for _, network := range transcode.Networks() {
			source := phototest.Sample(t, format)
			got := deliverBytes(t, source, toNetwork(t, network))
			if got.Action != transcode.ActionNone || got.Form != transcode.FormImage || got.Warning != "" || got.Extension != "."+format || !bytes.Equal(got.data, source) {
				t.Errorf("%s to %s: %+v", format, network, got.Plan)
			}
		}
	}
}

func TestEveryOrientationIsAppliedOnce(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	check := func(format string, orientation int, want string) {
		t.Run(fmt.Sprint(format, orientation), func(t *testing.T) {
			source := exiftool.Tag(t, phototest.Sample(t, format), append(slices.Clone(phototest.GPS), fmt.Sprintf("-EXIF:Orientation#=%d", orientation))...)
			got := deliverBytes(t, source, transcode.Target{})
			got.is(t, want)
			if orientation < 5 {
				got.looks(t, phototest.Shown[orientation], 128, 96)
			} else {
				got.looks(t, phototest.Shown[orientation], 96, 128)
			}
			if left := exiftool.Location(t, got.data) + strings.Trim(exiftool.Ask(t, got.data, "-s3", "-Orientation#"), "1"); left != "" {
				t.Errorf("exiftool still finds %s", left)
			}
		})
	}
	check("jpg", 1, "remux image image/jpeg")
	for orientation := 2; orientation <= 8; orientation++ {
		check("jpg", orientation, "encode image image/jpeg")
	}
	check("png", 6, "encode image image/png")
	check("webp", 8, "encode image image/jpeg")
	check("tiff", 5, "encode image image/jpeg")
}

func TestEveryFormatBecomesAJPEGOfItsFullSizeAndColours(t *testing.T) {
	card := phototest.Card(phototest.Upright, 128, 96)
	deep, grey := image.NewRGBA64(card.Rect), image.NewGray16(card.Rect)
	for y := range 96 {
		for x := range 128 {
			deep.Set(x, y, card.At(x, y))
			grey.Set(x, y, color.Gray{Y: []uint8{0, 255, 128, 128}[y/48*2+x/64]})
		}
	}
	glass := phototest.Card("RGB ", 128, 96)
	veiled := image.NewRGBA(card.Rect)
	draw.Draw(veiled, card.Rect, card, image.Point{}, draw.Src)
	draw.Draw(veiled, image.Rect(64, 48, 128, 96), image.NewUniform(color.Alpha{A: 128}), image.Point{}, draw.Src)
	onlyJPEG := transcode.Target{Limits: transcode.Limits{Rules: map[transcode.Form]transcode.Rule{
		transcode.FormImage: {MIMETypes: map[string]transcode.Support{"image/jpeg": transcode.Supported}},
	}}}
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"heic":                {phototest.Sample(t, "heic"), "RGBY"},
		"10-bit heic":         {phototest.Fixture(t, "10bit.heic"), "RGBY"},
		"avif":                {phototest.Sample(t, "avif"), "RGBY"},
		"webp":                {phototest.Sample(t, "webp"), "RGBY"},
		"bmp":                 {phototest.Sample(t, "bmp"), "RGBY"},
		"gif":                 {phototest.Sample(t, "gif"), "RGBY"},
		"16-bit tiff":         {phototest.Encode(t, "tiff", deep), "RGBY"},
		"16-bit grey png":     {phototest.Encode(t, "png", grey), "KW--"},
		"cmyk tiff":           {phototest.CMYKTIFF(), "RGBY"},
		"tiled tiff":          {phototest.TiledTIFF(), "RGBY"},
		"transparent png":     {phototest.Encode(t, "png", glass), "RGBW"},
		"transparent tiff":    {phototest.Encode(t, "tiff", glass), "RGBW"},
		"transparent webp":    {phototest.Fixture(t, "alpha.webp"), "RGBW"},
		"transparent heic":    {phototest.Fixture(t, "alpha.heic"), "RGBW"},
		"premultiplied tiff":  {phototest.Encode(t, "tiff", veiled), "RGBW"},
		"premultiplied heic":  {phototest.Fixture(t, "premultiplied.heic"), "RGBW"},
		"webp of one frame":   {firstFrameOnly(phototest.Fixture(t, "animated.webp")), "RGBY"},
		"png, broken profile": {phototest.WithChunk(phototest.Sample(t, "png"), "iCCP", "ICC\x00\x00junk"), "RGBY"},
		"transparent avif":    {phototest.Fixture(t, "alpha.avif"), "RGBW"},
	} {
		t.Run(name, func(t *testing.T) {
			got := deliverBytes(t, c.data, onlyJPEG)
			got.is(t, "encode image image/jpeg")
			got.looks(t, c.want, 128, 96)
		})
	}
}

func firstFrameOnly(webp []byte) []byte {
	webp = webp[:bytes.LastIndex(webp, []byte("ANMF"))]
	binary.LittleEndian.PutUint32(webp[4:], uint32(len(webp)-8))
	return webp
}

func TestATurnedPNGKeepsItsPalettesTransparency(t *testing.T) {
	card := phototest.Card("RGB ", 128, 96)
	indexed := image.NewPaletted(card.Rect, color.Palette{card.At(0, 0), card.At(127, 0), card.At(0, 95), card.At(127, 95)})
	draw.Draw(indexed, card.Rect, card, image.Point{}, draw.Src)
	source := phototest.StartExiftool(t).Tag(t, phototest.Encode(t, "png", indexed), "-EXIF:Orientation#=3")
	deliverBytes(t, source, transcode.Target{}).looks(t, " BGR", 128, 96)
}

func TestASamsungPanoramaNeedsNoEndMarker(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	video := exiftool.Tag(t, phototest.Fixture(t, "tiles-hevc.mp4"), "-UserData:GPSCoordinates=48.8584 N, 2.2945 E")
	panorama := func(jpeg []byte) []byte { return slices.Concat(jpeg[:len(jpeg)-2], phototest.SamsungTrailer(video)) }

	upright := deliverBytes(t, panorama(phototest.Sample(t, "jpg")), transcode.Target{})
	if upright.is(t, "remux image image/jpeg"); bytes.Contains(upright.data, []byte("48.858")) {
		t.Error("the video still holds its location")
	}
	turned := exiftool.Tag(t, phototest.Sample(t, "jpg"), "-EXIF:Orientation#=6")
	deliverBytes(t, panorama(turned), transcode.Target{}).looks(t, phototest.Shown[6], 96, 128)
}

func TestTiledPicturesAreJoinedCutAndTurned(t *testing.T) {
	turn, mirror := phototest.Box("irot", uint8(3)), phototest.Box("imir", uint8(1))
	for _, format := range []string{"heic", "avif"} {
		deliverBytes(t, phototest.Tiled(t, format, 121, 97), transcode.Target{}).looks(t, phototest.Upright, 121, 97)
		deliverBytes(t, phototest.Tiled(t, format, 120, 96, turn), transcode.Target{}).looks(t, phototest.Shown[6], 96, 120)
	}
	deliverBytes(t, phototest.Tiled(t, "heic", 120, 96, turn, mirror), transcode.Target{}).looks(t, phototest.Shown[5], 96, 120)
}

func TestTheColourProfileIsKept(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	numbered := deliverBytes(t, phototest.Tiled(t, "heic", 128, 96, phototest.DisplayP3), transcode.Target{})
	if got := exiftool.Ask(t, numbered.data, "-s3", "-ProfileDescription"); got != "Display P3" {
		t.Fatalf("a gamut given by number became the profile %q", got)
	}
	profile := profileOf(t, numbered.data)
	embed := []string{"-ICC_Profile<=" + mediatest.Write(t, "p3.icc", profile), "-EXIF:Orientation#=3"}
	for format, source := range map[string][]byte{
		"heic": phototest.Tiled(t, "heic", 128, 96, phototest.Box("colr", "prof", profile)),
		"jpg":  exiftool.Tag(t, phototest.Sample(t, "jpg"), embed...),
		"png":  exiftool.Tag(t, phototest.Sample(t, "png"), embed...),
		"tiff": exiftool.Tag(t, phototest.Sample(t, "tiff"), embed...),
	} {
		if got := deliverBytes(t, source, transcode.Target{}); got.Action != transcode.ActionEncode || !bytes.Equal(profileOf(t, got.data), profile) {
			t.Errorf("%s: after %s the profile has %d bytes", format, got.Action, len(profileOf(t, got.data)))
		}
	}
}

func TestColoursThatAreOnlyNamedBecomeAProfile(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	for want, source := range map[string][]byte{
		"Compatible with Adobe RGB": exiftool.Tag(t, phototest.Sample(t, "jpg"), "-InteropIndex#=R03"),
		"Display P3":                phototest.WithChunk(phototest.Sample(t, "png"), "cICP", []uint8{12, 13, 0, 1}),
		"":                          exiftool.Tag(t, phototest.Sample(t, "jpg"), "-InteropIndex#=R98"),
	} {
		got := deliverBytes(t, exiftool.Tag(t, source, "-EXIF:Orientation#=6"), transcode.Target{})
		if name := exiftool.Ask(t, got.data, "-s3", "-ProfileDescription", "-warning"); name != want {
			t.Errorf("got the profile %q, want %q", name, want)
		}
	}
}

func TestAnHDRPhotoIsToneMapped(t *testing.T) {
	hlg := phototest.Box("colr", "nclx", []uint16{1, 18, 1}, uint8(0))
	got := deliverBytes(t, phototest.Tiled(t, "heic", 121, 96, hlg), transcode.Target{})
	img := phototest.Decode(t, got.data)
	if r, g, b, _ := img.At(20, 20).RGBA(); img.Bounds().Dx() != 121 || r < 0xc000 || g > r/2 || b > r/2 {
		t.Errorf("red became %x %x %x in %v", r, g, b, img.Bounds())
	}
}

func TestAPictureThatTheChatTakesIsOnlyCleaned(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	for format, network := range map[string]string{"heic": "imessage", "avif": "signal", "webp": "discord", "png": "whatsapp"} {
		source := exiftool.Tag(t, phototest.Sample(t, format), phototest.GPS...)
		got := deliverBytes(t, source, toNetwork(t, network))
		got.is(t, "remux image image/"+format)
		if left := exiftool.Location(t, got.data); left != "" || len(got.data) != len(source) {
			t.Errorf("%s: %d bytes became %d, with %s", format, len(source), len(got.data), left)
		}
	}
}

func TestAPhotoOverTheLimitIsShrunkToFit(t *testing.T) {
	for _, format := range []string{"jpg", "png"} {
		const limit = 20_000
		got := deliverBytes(t, phototest.Encode(t, format, noise(400, 200)), transcode.Target{Limits: transcode.Limits{MaxBytes: limit}})
		got.is(t, "encode image image/jpeg")
		if size := len(got.data); size > limit || size < limit/3 || got.file.Width/2-got.file.Height > 1 {
			t.Errorf("%s: %d bytes at %dx%d", format, size, got.file.Width, got.file.Height)
		}
	}
	wide := phototest.Encode(t, "png", phototest.Card("RGB ", 10240, 40))
	deliverBytes(t, wide, toNetwork(t, "signal")).looks(t, "RGB ", 4096, 16)
	deliverBytes(t, wide, toNetwork(t, "telegram")).looks(t, "RGB ", 9961, 38)

	_, err := tryDeliver(t, mediatest.Write(t, "a.jpg", phototest.Sample(t, "jpg")), transcode.Target{Limits: transcode.Limits{MaxBytes: 50}})
	if !errors.Is(err, transcode.ErrTooLarge) {
		t.Errorf("a limit of 50 bytes: %v", err)
	}
}

func TestAHugePictureIsRefusedUnlessSentAsAFile(t *testing.T) {
	path := mediatest.Write(t, "huge.jpg", []byte("\xff\xd8\xff\xc0\x00\x0b\x08\x3e\x80\x3e\x80\x01\x01\x11\x00"))
	if _, err := tryDeliver(t, path, transcode.Target{}); !errors.Is(err, transcode.ErrTooLarge) || !strings.Contains(err.Error(), "16000x16000") {
		t.Errorf("got %v", err)
	}
	deliverPath(t, path, transcode.Target{As: transcode.FormFile}).is(t, "none file image/jpeg")
}

func TestADamagedPictureGivesAClearError(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	turned := exiftool.Tag(t, phototest.Encode(t, "jpg", noise(128, 96)), "-EXIF:Orientation#=6")
	heic, avif := phototest.Tiled(t, "heic", 128, 96), phototest.Tiled(t, "avif", 128, 96)
	emptied := func(data []byte) []byte {
		start := bytes.Index(data, []byte("mdat")) + 4
		clear(data[start+(len(data)-start)/2 : len(data)-12])
		return data
	}
	for name, data := range map[string][]byte{
		"cut short":        turned[:len(turned)/2],
		"middle missing":   slices.Concat(turned[:len(turned)/2], turned[len(turned)-2:]),
		"heic tiles empty": emptied(heic),
		"avif tiles empty": emptied(avif),
	} {
		_, err := tryDeliver(t, mediatest.Write(t, "damaged", data), transcode.Target{})
		if !errors.Is(err, probe.ErrBadMedia) || !strings.Contains(err.Error(), "get a whole copy") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWithoutFFmpegAPhotoStillLosesItsLocation(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	mediatest.HideFFmpeg(t)
	for format, want := range map[string]string{"jpg": "remux image image/jpeg", "heic": "remux file image/heic"} {
		source := exiftool.Tag(t, phototest.Sample(t, format), append(slices.Clone(phototest.GPS), "-EXIF:Orientation#=6")...)
		got := deliverBytes(t, source, toNetwork(t, "whatsapp"))
		got.is(t, want)
		if exiftool.Location(t, got.data) != "" || exiftool.Ask(t, got.data, "-s3", "-EXIF:Orientation#") != "6" || !strings.Contains(got.Warning, "install ffmpeg") {
			t.Errorf("%s: location %q, warning %q", format, exiftool.Location(t, got.data), got.Warning)
		}
	}
}

func TestAScanOfSeveralPagesGoesWholeAsADocument(t *testing.T) {
	scan := phototest.CMYKTIFF()
	// The directory is copied to the end, and its link to a next page pointed there.
	const directoryEnd = 8 + 2 + 8*12
	secondPage := slices.Clone(scan[8 : directoryEnd+4])
	copy(scan[directoryEnd:], phototest.Pack(uint32(len(scan))))
	deliverBytes(t, append(scan, secondPage...), toNetwork(t, "whatsapp")).is(t, "none file image/tiff")
}

func TestAPictureThatWouldBeMisreadGoesAsADocument(t *testing.T) {
	eightBits := phototest.Pack([]uint16{8, 8, 8, 8})
	for name, c := range map[string]struct {
		data []byte
		mime string
	}{
		"16-bit CMYK":     {bytes.Replace(phototest.CMYKTIFF(), eightBits, phototest.Pack([]uint16{16, 16, 16, 16}), 1), photo.TIFF},
		"10-bit RGB":      {bytes.Replace(phototest.Sample(t, "tiff"), []byte("\b\x00\b\x00\b\x00\b\x00"), []byte("\n\x00\n\x00\n\x00\n\x00"), 1), photo.TIFF},
		"grey with alpha": {phototest.GreyGlassTIFF(), photo.TIFF},
		"arithmetic JPEG": {bytes.Replace(phototest.Sample(t, "jpg"), []byte("\xff\xc0"), []byte("\xff\xc9"), 1), photo.JPEG},
		"12-bit JPEG":     {bytes.Replace(phototest.Sample(t, "jpg"), []byte("\xff\xc0\x00\x11\x08"), []byte("\xff\xc1\x00\x11\x0c"), 1), photo.JPEG},
	} {
		t.Run(name, func(t *testing.T) { deliverBytes(t, c.data, toNetwork(t, "whatsapp")).is(t, "none file "+c.mime) })
	}
}

func TestARawFileGoesAsACleanedDocument(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	raw := exiftool.Tag(t, phototest.Sample(t, "tiff"), append(slices.Clone(phototest.GPS), "-DNGVersion=1.4.0.0")...)
	got := deliverBytes(t, raw, toNetwork(t, "whatsapp"))
	got.is(t, "remux file image/x-adobe-dng")
	if left := exiftool.Location(t, got.data); left != "" {
		t.Errorf("exiftool still finds %s", left)
	}
}

// BenchmarkPhoto takes the picture that CHATFERRY_BENCH_PHOTO names, or else a clean JPEG of 5 MB, to WhatsApp.
func BenchmarkPhoto(b *testing.B) {
	path := os.Getenv("CHATFERRY_BENCH_PHOTO")
	if path == "" {
		path = mediatest.Write(b, "clean.jpg", phototest.Encode(b, "jpg", noise(2400, 1800)))
	}
	runner, target, output := transcode.NewRunner(transcode.RunnerOptions{}), toNetwork(b, "whatsapp"), filepath.Join(b.TempDir(), "result")
	for b.Loop() {
		file, inspectErr := probe.Inspect(b.Context(), path)
		plan, planErr := transcode.NewPlan(file, target)
		if _, err := runner.Run(b.Context(), plan, output, transcode.RunOptions{}); errors.Join(inspectErr, planErr, err) != nil {
			b.Fatal(inspectErr, planErr, err)
		}
	}
}
