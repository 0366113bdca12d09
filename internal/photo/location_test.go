package photo_test

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/photo"
	. "github.com/chatferry/chatferry/internal/photo/phototest" //nolint:revive // the tests read as their vocabulary
)

const secret = "Timbuktu"

func read(tb testing.TB, data []byte) photo.Info {
	tb.Helper()
	info, err := photo.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		tb.Fatal(err)
	}
	return info
}

// scrub cleans a picture that must hold a location, and checks what holds for every cleaned one.
func scrub(t *testing.T, data []byte) []byte {
	t.Helper()
	before := read(t, data)
	if len(before.Scrub) == 0 {
		t.Fatal("the location was not found")
	}
	file, err := os.OpenFile(mediatest.Write(t, "clean", data), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := before.Scrub.Apply(file); err != nil {
		t.Fatal(err)
	}
	clean := Load(t, file.Name())
	after := read(t, clean)
	before.Scrub, before.HEIF, after.HEIF = nil, nil, nil
	if len(clean) != len(data) || !reflect.DeepEqual(before, after) {
		t.Errorf("cleaning turned %d bytes of %+v into %d bytes of %+v", len(data), before, len(clean), after)
	}
	if bytes.Contains(clean, []byte(secret)) {
		t.Error("the place's name is still in the file")
	}
	return clean
}

func deflate(text string) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.Bytes()
}

func xmpPacket(attributes, elements string) string {
	return `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">` +
		`<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" ` +
		`xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" ` + attributes + `>` + elements + `</rdf:Description></rdf:RDF></x:xmpmeta>`
}

const xmpSegment = "http://ns.adobe.com/xap/1.0/\x00"

func TestLocationGoesFromEveryFormatAndTheRestStays(t *testing.T) {
	exiftool := StartExiftool(t)
	for _, block := range []struct {
		formats, credit string
		place           []string
	}{
		{"jpg png webp heic avif tiff", "-EXIF:Artist", append(slices.Clone(GPS), "-EXIF:GPSAreaInformation="+secret)},
		{"jpg png webp heic avif tiff gif", "-XMP:Creator", []string{"-XMP:GPSLatitude=48.8584", "-XMP:City=" + secret, "-XMP-iptcCore:Location=" + secret}},
		{"jpg heic", "-XMP:Rights", []string{"-XMP-iptcExt:LocationCreated={City=" + secret + ",GPSLongitude=2.29}"}},
		{"jpg png tiff", "-IPTC:Credit", []string{"-IPTC:City=" + secret, "-IPTC:Sub-location=" + secret, "-IPTC:Country-PrimaryLocationName=Mali"}},
	} {
		for format := range strings.FieldsSeq(block.formats) {
			t.Run(format+block.credit, func(t *testing.T) {
				credited := exiftool.Tag(t, Sample(t, format), block.credit+"=Ana")
				tagged := exiftool.Tag(t, credited, block.place...)
				if len(read(t, credited).Scrub) > 0 || exiftool.Location(t, tagged) == "" {
					t.Fatal("a picture with no location would be changed, or exiftool wrote none")
				}
				clean := scrub(t, tagged)
				checkClean(t, exiftool, tagged, clean)
				// A PNG's text chunk is dropped whole.
				if got := exiftool.Ask(t, clean, "-s3", block.credit); got != "Ana" && (format != "png" || block.credit == "-EXIF:Artist") {
					t.Errorf("the credit became %q", got)
				}
			})
		}
	}
}

func checkClean(t *testing.T, exiftool *Exiftool, before, after []byte) {
	t.Helper()
	if left := exiftool.Location(t, after); left != "" {
		t.Errorf("exiftool still finds:\n%s", left)
	}
	if read(t, before).HEIF == nil && !reflect.DeepEqual(Decode(t, after), Decode(t, before)) {
		t.Error("the pixels changed")
	}
}

// exifBlock builds big-endian EXIF with a maker and a maker note, which starts at noteOffset.
const noteOffset = 72

func exifBlock(maker string, note []byte) []byte {
	const ascii, long, undefined = uint16(2), uint16(4), uint16(7)
	return Pack("Exif\x00\x00MM\x00*", uint32(8),
		uint16(2), uint16(271), ascii, uint32(16), uint32(56), uint16(34665), long, uint32(1), uint32(38), uint32(0),
		uint16(1), uint16(37500), undefined, uint32(len(note)), uint32(noteOffset), uint32(0),
		(maker + strings.Repeat("\x00", 16))[:16], note)
}

func TestLocationGoesFromWhereOtherProgramsPutIt(t *testing.T) {
	exiftool := StartExiftool(t)
	jpeg, png := Sample(t, "jpg"), Sample(t, "png")
	located := exiftool.Tag(t, jpeg, append(slices.Clone(GPS), "-EXIF:GPSAreaInformation="+secret)...)
	city := xmpPacket(`photoshop:City = '`+secret+`'`, "")
	oneTag := func(tag uint16, size, offset uint32) []byte {
		return Pack(uint16(1), tag, uint16(7), size, offset, uint32(0))
	}
	extended := func(offset int, piece string) []byte {
		return Pack("http://ns.adobe.com/xmp/extension/\x00", strings.Repeat("A", 32), uint32(len(city)), uint32(offset), piece)
	}
	split := strings.Index(city, "City") + 2
	iptc := Pack("\x1c\x02\x5a", uint16(len(secret)), secret)

	for name, data := range map[string][]byte{
		"XMP attribute":           WithSegment(jpeg, 0xe1, xmpSegment, city),
		"XMP cut short":           WithSegment(jpeg, 0xe1, xmpSegment, `<rdf:RDF><rdf:Description><photoshop:City>`+secret),
		"drone XMP":               WithSegment(jpeg, 0xe1, xmpSegment, xmpPacket(`drone-dji:GpsLongtitude="`+secret+`"`, "")),
		"extended XMP, split":     WithSegment(WithSegment(jpeg, 0xe1, extended(0, city[:split])), 0xe1, extended(split, city[split:])),
		"comment":                 WithSegment(jpeg, 0xfe, "Latitude 16.77, "+secret),
		"content credentials":     WithSegment(jpeg, 0xeb, "JP\x00\x01", `{"exif:GPSLatitude":"`+secret+`"}`),
		"user comment":            exiftool.Tag(t, jpeg, "-UserComment=latitude=16.77 "+secret),
		"geo URI in a comment":    WithSegment(jpeg, 0xfe, "geo:16.7735,-3.0074 "+secret),
		"Windows comment":         exiftool.Tag(t, jpeg, "-XPComment=Lat: N 16° 46'"),
		"IPTC keyword":            exiftool.Tag(t, jpeg, "-IPTC:Keywords=geo:lon=-3.0074 "+secret),
		"XMP keyword":             exiftool.Tag(t, Sample(t, "heic"), `-XMP:Subject=geo:lat=16.7735 "`+secret+`"`),
		"XMP comment attribute":   WithSegment(jpeg, 0xe1, xmpSegment, xmpPacket(`exif:UserComment="GPS 16°46' `+secret+`"`, "")),
		"thumbnail's own EXIF":    exiftool.Tag(t, jpeg, "-ThumbnailImage<="+mediatest.Write(t, "thumbnail.jpg", located)),
		"second picture":          slices.Concat(jpeg, []byte("padding"), located),
		"picture after a PNG":     slices.Concat(png, located),
		"Samsung country code":    Pack(jpeg, "\x00\x00\xa1\x0a\x08\x00\x00\x00MCC_Data610SEFT"),
		"Panasonic maker note":    WithSegment(jpeg, 0xe1, exifBlock("Panasonic", Pack("Panasonic\x00\x00\x00", oneTag(0x6d, 8, noteOffset+30), secret))),
		"Samsung maker note":      WithSegment(jpeg, 0xe1, exifBlock("SAMSUNG", Pack(oneTag(0x31, 8, 18), secret))),
		"Nikon maker note":        WithSegment(jpeg, 0xe1, exifBlock("NIKON", Pack("Nikon\x00\x02\x10\x00\x00MM\x00*", uint32(8), oneTag(0x39, 17, 26), "0100\x01MLI\x00", secret))),
		"unknown maker note":      WithSegment(located, 0xe1, exifBlock("Acme", []byte(secret))),
		"unknown segment":         WithSegment(located, 0xe6, secret),
		"packed XMP in a PNG":     WithChunk(png, "iTXt", "XML:com.adobe.xmp\x00\x01\x00\x00\x00", deflate(city)),
		"ImageMagick tag in PNG":  WithChunk(png, "tEXt", "exif:GPSLongitude\x00", secret),
		"ImageMagick IPTC in PNG": WithChunk(png, "zTXt", "Raw profile type iptc\x00\x00", deflate(fmt.Sprintf("\niptc\n%8d\n%s\n", len(iptc), hex.EncodeToString(iptc)))),
		"GeoTIFF":                 exiftool.Tag(t, Sample(t, "tiff"), "-ModelTiePoint=0 0 0 2.29 48.85 0"),
	} {
		t.Run(name, func(t *testing.T) {
			checkClean(t, exiftool, data, scrub(t, data))
		})
	}
}

func TestOnlyTheKeywordsThatAreCoordinatesGo(t *testing.T) {
	exiftool := StartExiftool(t)
	for _, tag := range []string{"-XMP:Subject", "-IPTC:Keywords"} {
		clean := scrub(t, exiftool.Tag(t, Sample(t, "jpg"), tag+"=geo:lat=16.7735", tag+"=dunes", tag+"=geo:lon=-3.0074"))
		if got := strings.Trim(exiftool.Ask(t, clean, "-s3", tag), ", "); got != "dunes" {
			t.Errorf("%s became %q", tag, got)
		}
	}
}

func TestWhatIsNoLocationIsLeftAlone(t *testing.T) {
	exiftool := StartExiftool(t)
	jpeg := Sample(t, "jpg")
	for name, data := range map[string][]byte{
		"GPS block with no fix": exiftool.Tag(t, jpeg, "-GPSVersionID=2.3.0.0"),
		"maker note":            WithSegment(jpeg, 0xe1, exifBlock("Acme", []byte("shutter count"))),
		"empty place name":      WithSegment(jpeg, 0xe1, exifBlock("Panasonic", Pack("Panasonic\x00\x00\x00", uint16(1), uint16(0x6d), uint16(7), uint32(4), "---\x00", uint32(0)))),
		"words in a caption":    WithSegment(jpeg, 0xe1, xmpSegment, xmpPacket(`xmlns:location="urn:example"`, "<dc:title>my:city at night</dc:title>")),
		"numbers in a caption":  exiftool.Tag(t, jpeg, "-XMP:Description=Latitude 2024, a long 1.500 m walk", "-IPTC:Keywords=flat 1.250", "-XPTitle=GPS 3"),
		"motion photo":          slices.Concat(jpeg, Fixture(t, "tiles-hevc.mp4")),
	} {
		if patches := read(t, data).Scrub; len(patches) > 0 {
			t.Errorf("%s: %d changes", name, len(patches))
		}
	}
}

func TestPixelsThatSpellASignatureAreOnlyPixels(t *testing.T) {
	for _, pixel := range []string{"\xff\xd8\xff\xe1", "II*\x00", "MM\x00*"} {
		flat := Card(Upright, 500, 500)
		flat.Pix = bytes.Repeat([]byte(pixel), 500*500)
		data := Encode(t, "tiff", flat)
		if located, err := photo.TagsHoldLocation(bytes.NewReader(data), int64(len(data))); located || err != nil || len(read(t, data).Scrub) > 0 {
			t.Errorf("%q: located %v, %v", pixel, located, err)
		}
	}
}

func TestAMotionPhotoKeepsItsVideoButNotTheVideosLocation(t *testing.T) {
	exiftool := StartExiftool(t)
	for _, tag := range []string{"-UserData:GPSCoordinates", "-Keys:GPSCoordinates", "-XMP:GPSLatitude"} {
		video := exiftool.Tag(t, Fixture(t, "tiles-hevc.mp4"), tag+"=48.8584 N, 2.2945 E")
		for format, still := range map[string][]byte{"jpg": Sample(t, "jpg"), "heic": Pack(Sample(t, "heic"), uint32(8+len(video)), "mpvd"), "avif": Sample(t, "avif")} {
			t.Run(format+tag, func(t *testing.T) {
				clean := scrub(t, slices.Concat(still, video))
				if !bytes.HasPrefix(clean, still) {
					t.Error("the still picture changed")
				}
				if left := exiftool.Location(t, clean[len(still):]); left != "" {
					t.Errorf("exiftool still finds:\n%s", left)
				}
				if codec := exiftool.Ask(t, clean[len(still):], "-s3", "-CompressorID"); codec != "hvc1" {
					t.Errorf("the video's codec reads as %q", codec)
				}
			})
		}
	}
}

func TestAGainMapIsStillWhereTheIndexSays(t *testing.T) {
	exiftool := StartExiftool(t)
	gainMap := WithSegment(Encode(t, "jpg", Card("KW--", 32, 24)), 0xe1, xmpSegment, xmpPacket(`hdrgm:GainMapMax="2.5"`, ""))
	primary := WithSegment(exiftool.Tag(t, Sample(t, "jpg"), GPS...), 0xe1, xmpSegment,
		xmpPacket(`hdrgm:Version="1.0"`, "<exif:GPSLatitude>48,51.5N</exif:GPSLatitude>"))
	const indexSize, indexOrigin = 78, 10
	primary = WithSegment(primary, 0xe2, "MPF\x00MM\x00*", uint32(8), uint16(2),
		uint16(0xb001), uint16(4), uint32(1), uint32(2), uint16(0xb002), uint16(7), uint32(32), uint32(38), uint32(0),
		[]uint32{0x030000, uint32(len(primary) + indexSize), 0, 0, 0, uint32(len(gainMap)), uint32(len(primary) + indexSize - indexOrigin), 0})

	clean := scrub(t, slices.Concat(primary, gainMap))
	if got := exiftool.Ask(t, clean, "-b", "-MPImage2"); got != string(gainMap) {
		t.Errorf("the index leads to %d bytes that are not the gain map", len(got))
	}
	if got := exiftool.Ask(t, clean, "-s3", "-XMP-hdrgm:Version"); got != "1.0" {
		t.Errorf("the gain map's version reads as %q", got)
	}
}

func TestRawFilesLoseTheirLocationAndNothingElse(t *testing.T) {
	exiftool := StartExiftool(t)
	const sensorData = "white balance and sensor data"
	area := append(slices.Clone(GPS), "-EXIF:GPSAreaInformation="+secret)
	preview := WithSegment(exiftool.Tag(t, Sample(t, "jpg"), area...), 0xe1, exifBlock("Acme", []byte(sensorData)))
	tiff := exiftool.Tag(t, Sample(t, "tiff"), area...)
	gpsBlock := Pack("MM\x00*", uint32(8), uint16(1), uint16(0x1c), uint16(7), uint32(8), uint32(26), uint32(0), secret)
	for mime, data := range map[string][]byte{
		"image/x-adobe-dng":         Pack(exiftool.Tag(t, tiff, "-DNGVersion=1.4.0.0"), preview),
		"image/x-panasonic-rw2":     Pack("IIU\x00", tiff[4:], preview),
		"image/x-fuji-raf":          Pack("FUJIFILMCCD-RAW 0201", preview),
		"image/x-canon-cr3":         Pack(Box("ftyp", "crx ", uint32(1)), Box("moov", Box("uuid", make([]byte, 16), Box("CMT4", gpsBlock), Box("CMT3", sensorData)))),
		"image/vnd.adobe.photoshop": Pack("8BPS\x00\x01", sensorData, "8BIM\x04\x04\x00\x00", uint32(13), "\x1c\x02\x5a\x00\x08", secret),
		"image/jxl":                 Pack(Box("JXL ", "\r\n\x87\n"), Box("brob", "Exif", secret), Box("jxlc", sensorData)),
	} {
		t.Run(mime, func(t *testing.T) {
			if info := read(t, data); info.MIME != mime || info.Original == "" {
				t.Errorf("read as %s, original %q", info.MIME, info.Original)
			}
			if !bytes.Contains(scrub(t, data), []byte(sensorData)) {
				t.Error("data that a raw converter needs is gone")
			}
		})
	}
}
