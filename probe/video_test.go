package probe_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/probe"
)

const oneSecond = "-f lavfi -i testsrc2=size=96x64:rate=30:duration=1 -f lavfi -i sine=440:sample_rate=48000:duration=1 "

func inspectVideo(tb testing.TB, path string) probe.File {
	tb.Helper()
	file, err := probe.Inspect(tb.Context(), path)
	if err != nil {
		tb.Fatal(err)
	}
	return file
}

func TestVideoAndSoundAreKnownByContentAndDescribedInALine(t *testing.T) {
	for name, want := range map[string]struct{ mime, summary string }{
		mediatest.Fine:      {"video/mp4", "H.264, 160x96, 30 fps, AAC mono"},
		mediatest.Phone:     {"video/quicktime", "HEVC, 96x160, 60 fps, AAC stereo"},
		mediatest.HDR10:     {"video/mp4", "HEVC 10-bit PQ, 160x96, 30 fps, AAC mono"},
		mediatest.PCM:       {"video/quicktime", "H.264, 160x96, 30 fps, PCM mono"},
		mediatest.Matroska:  {"video/x-matroska", "H.264, 160x96, 30 fps, AAC mono"},
		mediatest.WebM:      {"video/webm", "VP9, 160x96, 30 fps, Opus mono"},
		mediatest.SoundOnly: {"audio/mp4", "AAC mono"},
	} {
		path := mediatest.Copy(t, name, "-a b.bin")
		sniffed, err := probe.Sniff(path)
		file := inspectVideo(t, path)
		if err != nil || sniffed.MIME != want.mime || file.MIME != want.mime || !strings.HasPrefix(want.mime, string(sniffed.Kind)) || file.Summary() != want.summary {
			t.Errorf("%s: sniffed as %s %s (%v), then %s: %s", name, sniffed.Kind, sniffed.MIME, err, file.MIME, file.Summary())
		}
		var remembered probe.File
		if record, _ := json.Marshal(file); json.Unmarshal(record, &remembered) != nil || !reflect.DeepEqual(file, remembered) {
			t.Errorf("%s does not survive JSON: %s", name, cmp.Diff(file, remembered))
		}
		if (file.Duration - time.Second).Abs() > 50*time.Millisecond {
			t.Errorf("%s lasts %s", name, file.Duration)
		}
	}
}

func TestTheIndexAloneSaysWhatFFprobeWould(t *testing.T) {
	for _, options := range []string{
		"-profile:v baseline -vf scale=100:50,setsar=1 -ac 2 -ar 44100",
		"-profile:v main -pix_fmt yuvj420p -vf setparams=colorspace=bt470bg:color_trc=smpte170m:color_primaries=smpte432 -ac 6",
		"-x264-params cqm=jvt -output_ts_offset 0.5",
		"-vf setparams=color_trc=iec61966-2-4",
	} {
		path := mediatest.Make(t, "a.mp4", oneSecond+options)
		quick := inspectVideo(t, path)
		// An empty cover picture is out of the ordinary, so ffprobe is asked.
		slow := inspectVideo(t, withBox(t, path, "udta", box("meta", "\x00\x00\x00\x00"+box("ilst", box("covr", ""))), true))
		if diff := cmp.Diff([]any{quick.Video, quick.Audio}, []any{slow.Video, slow.Audio}); diff != "" {
			t.Errorf("%s: %s", options, diff)
		}
	}
}

func TestAnOrdinaryMP4StartsNoFFprobe(t *testing.T) {
	tools, err := probe.Tools()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("BEEPER_FFPROBE", tools.FFmpeg) // which would refuse the question
	if file := inspectVideo(t, mediatest.Path(t, mediatest.Fine)); file.Video.Timing.Frames != 30 {
		t.Errorf("%+v", file.Video)
	}
	if _, err := probe.Inspect(t.Context(), mediatest.Path(t, mediatest.Phone)); err == nil {
		t.Error("HEVC was described without ffprobe")
	}
}

func TestTheAnswerIsTheSameWithATokenToKeepFromFFprobe(t *testing.T) {
	for _, name := range []string{mediatest.HDR10, mediatest.Phone} {
		t.Setenv("BEEPER_ACCESS_TOKEN", "secret")
		guarded := inspectVideo(t, mediatest.Path(t, name))
		_ = os.Unsetenv("BEEPER_ACCESS_TOKEN")
		if diff := cmp.Diff(inspectVideo(t, mediatest.Path(t, name)), guarded); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func box(kind, payload string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(8+len(payload)))) + kind + payload
}

// withBox copies a movie whose index is last, with a new box in place of its tags, or after the index.
func withBox(tb testing.TB, path, kind, payload string, inside bool) string {
	tb.Helper()
	data := mediatest.Content(tb, path)
	if !inside {
		return mediatest.Write(tb, "a.mp4", append(data, box(kind, payload)...))
	}
	index, tags := bytes.LastIndex(data, []byte("moov"))-4, bytes.LastIndex(data, []byte("udta"))-4
	return mediatest.Write(tb, "a.mp4", append(data[:index:index], box("moov", string(data[index+8:tags])+box(kind, payload))...))
}

func TestALocationIsFoundAndBlankedWhereverCamerasPutIt(t *testing.T) {
	const place, xmpID = mediatest.Location, "\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac"
	for name, test := range map[string]struct {
		kind, payload string
		inside        bool
	}{
		"Android":   {"udta", box("\xa9xyz", "\x00\x12\x15\xc7"+place), true},
		"3GPP":      {"udta", box("loci", "\x00\x00\x00\x00\x15\xc7"+place), true},
		"iPhone":    {"meta", box("keys", "\x00\x00\x00\x00\x00\x00\x00\x01"+box("mdta", "com.apple.quicktime.location.ISO6709")) + box("ilst", place), true},
		"tag list":  {"udta", box("meta", "\x00\x00\x00\x00"+box("ilst", box("\xa9xyz", place))), true},
		"Exif":      {"udta", box("CNTH", "Exif\x00\x00II*\x00\x25\x88\x04\x00\x01\x00\x00\x00"+place), true},
		"XMP":       {"uuid", xmpID + `<x exif:GPSLatitude="` + place + `"/>`, false},
		"app's key": {"meta", box("keys", "\x00\x00\x00\x00\x00\x00\x00\x01"+box("mdta", "com.example.GPS")) + box("ilst", place), true},
		"dashcam":   {"free", box("log ", "$GPRMC,"+place), false},
		"old index": {"free", box("udta", box("\xa9xyz", place)), false},
	} {
		path := withBox(t, mediatest.Path(t, mediatest.IndexLast), test.kind, test.payload, test.inside)
		if !inspectVideo(t, path).HasLocation {
			t.Errorf("%s: not found", name)
		}
		err := mp4.BlankLocation(path)
		if data, _ := os.ReadFile(path); err != nil || bytes.Contains(data, []byte(place)) || inspectVideo(t, path).HasLocation {
			t.Errorf("%s: not blanked (%v)", name, err)
		}
	}
	if inspectVideo(t, mediatest.Path(t, mediatest.IndexLast)).HasLocation {
		t.Error("found a location that is not there")
	}
	if !inspectVideo(t, mediatest.Make(t, "a.mkv", oneSecond+"-an -metadata location="+place)).HasLocation {
		t.Error("Matroska: not found")
	}
}

func TestTheMovingPictureAndTheMainSoundAreChosen(t *testing.T) {
	stills := "-f lavfi -i color=size=640x480:rate=2:duration=1 -map 2 -map 1 -map 0 -map 1 -ac:a:1 2 -disposition:a:0 0 -disposition:a:1 default"
	for _, name := range []string{"a.mp4", "a.mkv"} {
		file := inspectVideo(t, mediatest.Make(t, name, oneSecond+stills+" -c:a aac"))
		if file.Video.Index != 2 || file.Audio.Index != 3 || file.Container.ExtraTracks != 2 {
			t.Errorf("%s: picture %d, sound %d, %+v", name, file.Video.Index, file.Audio.Index, file.Container)
		}
	}
	song := mediatest.Make(t, "song.mp4", "-f lavfi -i color=size=32x32:duration=0.04 -f lavfi -i sine=duration=1 -map 0 -map 1 -c:v mjpeg -disposition:v attached_pic")
	if file := inspectVideo(t, song); file.Kind != probe.KindAudio || file.MIME != "audio/mp4" {
		t.Errorf("sound with cover art is %s %s", file.Kind, file.MIME)
	}
}

func TestSpatialSoundGivesWayToATrackThatCanBeDecoded(t *testing.T) {
	data := mediatest.Content(t, mediatest.Make(t, "a.mov", oneSecond+"-map 0 -map 1 -map 1 -c:a:0 pcm_s24le -c:a:1 aac"))
	if file := inspectVideo(t, mediatest.Write(t, "a.mov", bytes.ReplaceAll(data, []byte("in24"), []byte("apac")))); file.Audio.Index != 2 {
		t.Errorf("chose %+v", file.Audio)
	}
}

func TestLengthAndRateAreMeasuredAndNotBelieved(t *testing.T) {
	// As from a browser: no duration, and a declared rate that is three times the real one.
	recording := mediatest.FFmpeg(t, strings.Fields(`-f lavfi -i testsrc2=size=96x64:rate=60:duration=2 -vf select=not(mod(n\,3)) -c:v libx264 `+mediatest.KeepTimes()+" -f matroska -live 1 -")...)
	file := inspectVideo(t, mediatest.Write(t, "a.webm", recording))
	if math.Abs(file.Video.Timing.Rate-20) > 0.1 || (file.Duration-2*time.Second).Abs() > 10*time.Millisecond {
		t.Errorf("%s at %g fps", file.Duration, file.Video.Timing.Rate)
	}
	part := mediatest.Content(t, mediatest.Make(t, "a.ts", oneSecond+"-c:v libx264 -an"))
	if file := inspectVideo(t, mediatest.Write(t, "joined.ts", slices.Concat(part[100:188], part, part))); (file.Duration - 2*time.Second).Abs() > 100*time.Millisecond {
		t.Errorf("two recordings joined last %s", file.Duration)
	}
}

func TestReorderedFramesOfASlowStreamAreNoJumpsOfItsClock(t *testing.T) {
	path := mediatest.Make(t, "a.ts", "-f lavfi -i testsrc2=size=96x64:rate=4:duration=5 -c:v libx264 -x264-params b-adapt=0")
	if file := inspectVideo(t, path); file.Duration != 5*time.Second || !file.Video.Timing.Steady {
		t.Errorf("%s: %+v", file.Duration, file.Video.Timing)
	}
}

func TestAPictureListedAfterLongSoundHeadersIsFound(t *testing.T) {
	path := mediatest.Make(t, "a.mkv", oneSecond+"-map 1 -map 1 -map 1 -map 0 -c:a libvorbis")
	if file := inspectVideo(t, path); file.Kind != probe.KindVideo || file.MIME != "video/x-matroska" {
		t.Errorf("it is %s", file.MIME)
	}
}

func TestACopyProtectedVideoIsCalledThat(t *testing.T) {
	key := strings.Repeat("0", 32)
	path := mediatest.Make(t, "a.mp4", oneSecond+"-encryption_scheme cenc-aes-ctr -encryption_key "+key+" -encryption_kid "+key)
	if _, err := probe.Inspect(t.Context(), path); !errors.Is(err, probe.ErrBadMedia) || !strings.Contains(err.Error(), "copy-protected") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsNotAFileWithContentIsRefusedByName(t *testing.T) {
	for path, want := range map[string]error{
		t.TempDir():                          probe.ErrNotAFile,
		mediatest.Write(t, "empty.mp4", nil): probe.ErrNotAFile,
		os.DevNull:                           probe.ErrNotAFile,
		filepath.Join(t.TempDir(), "gone"):   fs.ErrNotExist,
	} {
		if _, err := probe.Inspect(t.Context(), path); !errors.Is(err, want) || !strings.Contains(err.Error(), filepath.Base(path)) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAPlaylistIsNotAVideo(t *testing.T) {
	playlist := "ffconcat version 1.0\nfile " + mediatest.Path(t, mediatest.Fine) + "\n"
	if file := inspectVideo(t, mediatest.Write(t, "list.mp4", []byte(playlist))); file.Kind != probe.KindDocument {
		t.Errorf("it is %s", file.Kind)
	}
}

func TestWithoutFFmpegTheBoxesStillTellSizeLengthAndLocation(t *testing.T) {
	mediatest.HideFFmpeg(t)
	file := inspectVideo(t, mediatest.Path(t, mediatest.Phone))
	if !file.Unprobed || !file.HasLocation || file.Width != 96 || file.Height != 160 || file.Duration.Round(time.Second/10) != time.Second {
		t.Errorf("%+v", file)
	}
	if _, err := probe.Tools(); !errors.Is(err, probe.ErrNoFFmpeg) || !strings.Contains(err.Error(), probe.InstallHint()) {
		t.Errorf("got %v", err)
	}
}

func FuzzAnyBytesAreDescribedOrRefused(f *testing.F) {
	for _, name := range []string{mediatest.Fine, mediatest.Phone, mediatest.PCM, mediatest.Matroska, mediatest.Truncated} {
		f.Add(mediatest.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		mediatest.HideFFmpeg(t)
		file, err := probe.Inspect(t.Context(), mediatest.Write(t, "a", data))
		if _, jsonErr := json.Marshal(file); err == nil && (jsonErr != nil || file.Summary() == "") {
			t.Errorf("%+v: %v", file, jsonErr)
		}
	})
}

func BenchmarkInspectingAVideo(b *testing.B) {
	for _, name := range []string{mediatest.Fine, mediatest.Phone, mediatest.Matroska} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				inspectVideo(b, mediatest.Path(b, name))
			}
		})
	}
}
