package transcode_test

import (
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/photo/phototest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func previewOf(tb testing.TB, path string) (transcode.Preview, image.Image) {
	tb.Helper()
	file, err := probe.Inspect(tb.Context(), path)
	if err != nil {
		tb.Fatal(err)
	}
	preview, err := transcode.NewRunner(transcode.RunnerOptions{}).Preview(tb.Context(), file)
	if err != nil || len(preview.JPEG) > transcode.MaxPreviewBytes {
		tb.Fatalf("%d bytes, %v", len(preview.JPEG), err)
	}
	return preview, phototest.Decode(tb, preview.JPEG)
}

func TestAPhotosPreviewIsUprightSmallAndLeavesNothingBehind(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	turned := exiftool.Tag(t, phototest.Encode(t, "jpg", phototest.Card(phototest.Upright, 2048, 64)), append(slices.Clone(phototest.GPS), "-EXIF:Orientation#=6")...)
	path, noisy := mediatest.Write(t, "a.jpg", turned), mediatest.Write(t, "b.bmp", phototest.Encode(t, "bmp", noise(1400, 1400)))
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)

	preview, img := previewOf(t, path)
	if look, size := phototest.Look(img), img.Bounds().Size(); look != phototest.Shown[6] || size != image.Pt(48, 1536) || preview.FrameTimes != nil {
		t.Errorf("looks like %q at %v", look, size)
	}
	previewOf(t, noisy)
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// clockVideo makes a video whose grey level is five times the second it is shown at, plus 20.
func clockVideo(tb testing.TB, name, size string, seconds, keyframeGap int) string {
	tb.Helper()
	return mediatest.Make(tb, name, fmt.Sprintf("-f lavfi -i color=s=16x16:r=5:d=%d,format=gray,geq=20+5*T,scale=%s:flags=neighbor,format=yuv420p "+
		"-c:v libx264 -preset ultrafast -bf 1 -g %d", seconds, size, keyframeGap))
}

func TestAContactSheetsTimesAreThoseOfItsFrames(t *testing.T) {
	long := clockVideo(t, "long.mp4", "1600x900", 30, 10)
	for name, c := range map[string]struct {
		path   string
		frames int
		last   float64
	}{
		"short":        {clockVideo(t, "short.mp4", "160x90", 8, 250), 9, 7.8},
		"by keyframes": {long, 9, 28},
		"camcorder":    {mediatest.Make(t, "long.ts", "-i "+long+" -c copy"), 8, 26},
		"one keyframe": {clockVideo(t, "one.mkv", "1600x900", 30, 999), 9, 29.8},
	} {
		t.Run(name, func(t *testing.T) {
			preview, img := previewOf(t, c.path)
			times := preview.FrameTimes
			if len(times) < c.frames || !slices.IsSorted(times) || times[len(times)-1].Seconds() < c.last {
				t.Fatalf("frames at %v", times)
			}
			size := img.Bounds().Size()
			for i, moment := range times {
				level, _, _, _ := img.At(size.X*(2*(i%3)+1)/6, size.Y*(2*(i/3)+1)/6).RGBA()
				if shown := (float64(level>>8) - 20) / 5; math.Abs(shown-moment.Seconds()) > 0.45 {
					t.Errorf("the frame said to be at %v shows second %.1f", moment, shown)
				}
			}
		})
	}
}

func TestEveryMovingPictureHasASheetAndAThumbnail(t *testing.T) {
	for name, c := range map[string]struct {
		path   string
		frames int
		thumb  image.Point
	}{
		"portrait":  {mediatest.Path(t, mediatest.Phone), 9, image.Pt(56, 96)},
		"hdr":       {mediatest.Path(t, mediatest.HDR10), 9, image.Pt(96, 56)},
		"one frame": {mediatest.Make(t, "a.mp4", "-f lavfi -i color=s=32x16 -frames:v 1"), 1, image.Pt(32, 16)},
		"gif":       {mediatest.Write(t, "a.gif", phototest.AnimatedGIF(t, 64, 48, 50, 50)), 2, image.Pt(64, 48)},
		"webp":      {mediatest.Write(t, "a.webp", phototest.Fixture(t, "animated.webp")), 2, image.Pt(96, 72)},
		"photo":     {mediatest.Write(t, "a.jpg", phototest.Encode(t, "jpg", phototest.Card(phototest.Upright, 1600, 100))), 0, image.Pt(96, 6)},
	} {
		t.Run(name, func(t *testing.T) {
			if preview, _ := previewOf(t, c.path); len(preview.FrameTimes) != c.frames {
				t.Errorf("frames at %v", preview.FrameTimes)
			}
			file, _ := probe.Inspect(t.Context(), c.path)
			thumbnail, err := transcode.NewRunner(transcode.RunnerOptions{}).Thumbnail(t.Context(), file)
			if err != nil {
				t.Fatal(err)
			}
			if size := phototest.Decode(t, thumbnail).Bounds().Size(); size != c.thumb {
				t.Errorf("the thumbnail is %v", size)
			}
		})
	}
}

func TestADocumentHasNoPreview(t *testing.T) {
	file, _ := probe.Inspect(t.Context(), mediatest.Write(t, "notes.txt", []byte("hello")))
	if _, err := transcode.NewRunner(transcode.RunnerOptions{}).Preview(t.Context(), file); !errors.Is(err, transcode.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkContactSheet uses the video that CHATFERRY_BENCH_VIDEO names, or else ten minutes of 1080p.
func BenchmarkContactSheet(b *testing.B) {
	path := os.Getenv("CHATFERRY_BENCH_VIDEO")
	if path == "" {
		clip := mediatest.Make(b, "clip.mp4", "-f lavfi -i testsrc2=s=1920x1080:r=30:d=2 -c:v libx264 -preset veryfast -pix_fmt yuv420p")
		path = mediatest.Make(b, "long.mp4", "-stream_loop 299 -i "+clip+" -c copy")
	}
	for b.Loop() {
		previewOf(b, path)
	}
}

func TestARecordingThatChangesSizeHasAWholeSheet(t *testing.T) {
	var joined []byte
	for _, size := range []string{"96x64", "192x108", "48x32"} {
		joined = append(joined, contentOf(t, mediatest.Make(t, "a.ts", testPattern+"-an -c:v libx264 -s "+size))...)
	}
	file := planFor(t, mediatest.Write(t, "a.ts", joined), transcode.Target{}).Source
	preview, err := transcode.NewRunner(transcode.RunnerOptions{}).Preview(t.Context(), file)
	if times := preview.FrameTimes; err != nil || len(times) != 9 || times[8] < 2900*time.Millisecond {
		t.Errorf("frames at %v, %v", times, err)
	}
}
