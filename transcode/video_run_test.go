package transcode_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// streamsOf is ffmpeg's own description of a file, so that a result is not judged only by the code that made it.
func streamsOf(tb testing.TB, path string) string {
	tb.Helper()
	return string(mediatest.FFprobe(tb, "-show_streams", "-show_format", "-of", "compact", "file:"+path))
}

func TestEveryKindOfVideoEndsAsAPlainMP4(t *testing.T) {
	const remux, encode = transcode.ActionRemux, transcode.ActionEncode
	for name, test := range map[string]struct {
		options string
		action  transcode.Action
		size    string
	}{
		mediatest.Located:   {"", remux, "160x96"},
		mediatest.IndexLast: {"", remux, "160x96"},
		mediatest.Matroska:  {"", remux, "160x96"},
		mediatest.PCM:       {"", remux, "160x96"},
		mediatest.Phone:     {"", encode, "96x160"},
		mediatest.HDR10:     {"", encode, "160x96"},
		mediatest.WebM:      {"", encode, "160x96"},
		"fragments.mp4":     {"-movflags frag_keyframe+empty_moov", remux, "96x64"},
		"timecode.mov":      {"-timecode 01:00:00:00 -map 0 -map 1 -map 1 -ac 6", remux, "96x64"},
		"broadcast.ts":      {"-c:v libx264 -c:a ac3", remux, "96x64"},
		"interlaced.mpg":    {"-c:v mpeg2video -flags +ildct+ilme -vf setfield=tff -aspect 16:9", encode, "114x64"},
		"reordered.avi":     {"-c:v libx264 -c:a pcm_s16le", encode, "96x64"},
		"windows.wmv":       {"-c:a wmav2", encode, "96x64"},
		"odd.mkv":           {"-vf scale=95:63,setsar=1 -pix_fmt yuv444p -c:a flac", encode, "94x62"},
		"rgb.mov":           {"-c:v qtrle", encode, "96x64"},
		"reserved.mp4":      {"-bsf:v h264_metadata=matrix_coefficients=3:colour_primaries=0:video_full_range_flag=1", encode, "96x64"},
		"wide.mp4":          {"-vf scale=2560:64,setsar=1", encode, "1280x32"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(mediatest.Dir(), name)
			if test.options != "" {
				path = mediatest.Make(t, name, testPattern+test.options)
			}
			before := contentOf(t, path)
			plan, result := fixVideo(t, path, transcode.Target{})
			if size := fmt.Sprintf("%dx%d", result.Width, result.Height); plan.Action != test.action || size != test.size {
				t.Errorf("%s to %s for %v, want %s to %s", plan.Action, size, plan.Reasons, test.action, test.size)
			}
			if (result.Duration - time.Second).Abs() > 150*time.Millisecond {
				t.Errorf("it lasts %s", result.Duration)
			}
			expectPlainMP4(t, result.Path)
			if !bytes.Equal(before, contentOf(t, path)) {
				t.Error("the source was changed")
			}
		})
	}
}

func expectPlainMP4(tb testing.TB, path string) {
	tb.Helper()
	streams, data := streamsOf(tb, path), contentOf(tb, path)
	for _, want := range []string{"codec_name=h264", "pix_fmt=yuv420p|", "codec_name=aac", "nb_streams=2", "major_brand=isom"} {
		if !strings.Contains(streams, want) {
			tb.Errorf("no %s in %s", want, streams)
		}
	}
	for _, unwanted := range []string{"side_data", "color_range=pc", "bt2020", "smpte2084", "tag:location", "channels=6", "field_order=t"} {
		if strings.Contains(streams, unwanted) {
			tb.Errorf("%s in %s", unwanted, streams)
		}
	}
	if bytes.Index(data, []byte("moov")) > bytes.Index(data, []byte("mdat")) {
		tb.Error("the index is last")
	}
}

func TestNoHDRMetadataStaysInTheFrames(t *testing.T) {
	_, result := fixVideo(t, mediatest.Path(t, mediatest.HDR10), transcode.Target{})
	frames := string(mediatest.FFprobe(t, "-show_frames", "-select_streams", "v", result.Path))
	if strings.Contains(frames, "Mastering") || strings.Contains(frames, "light level") || !strings.Contains(frames, "color_transfer=bt709") {
		t.Error(frames[:2000])
	}
}

func TestARemuxKeepsEveryFrameBitForBit(t *testing.T) {
	source := mediatest.Path(t, mediatest.Matroska)
	_, result := fixVideo(t, source, transcode.Target{})
	digest := func(path string) string {
		return string(mediatest.FFmpeg(t, "-i", path, "-map", "0:v", "-c", "copy", "-f", "md5", "-"))
	}
	if digest(source) != digest(result.Path) {
		t.Error("the picture changed")
	}
}

func TestAVideoIsShrunkToALimitWithoutLosingItsEnd(t *testing.T) {
	source := mediatest.Make(t, "noisy.mp4", "-f lavfi -i testsrc2=size=480x270:rate=30:duration=3,noise=alls=30:allf=t -f lavfi -i anoisesrc=d=3 -preset ultrafast")
	for limit, width := range map[int64]int{300_000: 480, 45_000: 320} {
		plan, result := fixVideo(t, source, sizeLimit(limit))
		if !hasReason(plan, "too-large") || result.Size > limit || result.Size < limit/2 || result.Width != width || result.Video.Timing.Frames != 90 {
			t.Errorf("limit %d: %d bytes, %d frames, %s", limit, result.Size, result.Video.Timing.Frames, result.Summary())
		}
	}
}

func TestTelegramGetsSilenceSoThatAVideoIsNotShownAsAGIF(t *testing.T) {
	source := mediatest.Make(t, "silent.mp4", testPattern+"-an -movflags +faststart")
	plan, result := fixVideo(t, source, transcode.Target{Limits: transcode.Limits{Network: "telegram"}})
	if plan.Action != transcode.ActionRemux || result.Audio == nil || (result.Audio.Duration-time.Second).Abs() > 50*time.Millisecond {
		t.Errorf("%s gave %+v", plan.Action, result.Audio)
	}
}

func TestAwkwardNamesAreJustNames(t *testing.T) {
	name := "-é 🎬 'it' %d [1],;.mov"
	if runtime.GOOS != "windows" {
		name = `-a:b "q"` + name
	}
	source := mediatest.Copy(t, mediatest.HDR10, name)
	dir := filepath.Join(t.TempDir(), name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	result, err := transcode.NewRunner(transcode.RunnerOptions{}).Run(t.Context(), planFor(t, source, transcode.Target{}), filepath.Join(dir, name), transcode.RunOptions{})
	if err != nil || result.Video.Timing.Frames != 30 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestTheSourceIsNeverTheOutput(t *testing.T) {
	source := mediatest.Copy(t, mediatest.Located, "a.mp4")
	_, err := transcode.NewRunner(transcode.RunnerOptions{}).Run(t.Context(), planFor(t, source, transcode.Target{}), source, transcode.RunOptions{})
	if err == nil || !bytes.Equal(contentOf(t, source), mediatest.Read(t, mediatest.Located)) {
		t.Errorf("the source was touched (%v)", err)
	}
}

func TestAVideoThatStopsDecodingHalfwayIsAnErrorAndNotAShortResult(t *testing.T) {
	data := contentOf(t, mediatest.Make(t, "jpegs.mov", testPattern+"-an -c:v mjpeg -movflags +faststart"))
	clear(data[len(data)/2:])
	plan := planFor(t, mediatest.Write(t, "half.mov", data), transcode.Target{})
	if _, err := runPlan(t, transcode.NewRunner(transcode.RunnerOptions{}), plan); !errors.Is(err, probe.ErrBadMedia) {
		t.Errorf("got %v", err)
	}
}

func TestSoundThatStopsDecodingHalfwayIsAnErrorAndNotSilence(t *testing.T) {
	path := mediatest.Make(t, "a.mov", strings.ReplaceAll(testPattern, "duration=1", "duration=3")+"-c:a ac3")
	data := contentOf(t, path)
	err := mp4.View(path, func(movie *mp4.Movie) {
		samples := slices.Collect(movie.First(mp4.Sound).Samples())
		for _, sample := range samples[len(samples)/2:] {
			clear(data[sample.Offset:][:sample.Len])
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	plan := planFor(t, mediatest.Write(t, "half.mov", data), transcode.Target{})
	if _, err := runPlan(t, transcode.NewRunner(transcode.RunnerOptions{}), plan); !errors.Is(err, probe.ErrBadMedia) {
		t.Errorf("got %v", err)
	}
}

func TestATrackThatStartsLateIsFoundAndKept(t *testing.T) {
	const picture = "-f lavfi -i testsrc2=size=96x64:rate=10:duration=12 "
	joinedLate := contentOf(t, mediatest.Make(t, "a.ts", picture+"-f lavfi -i sine=duration=12 -c:v libx264 -preset ultrafast -g 100 -c:a aac"))
	for name, path := range map[string]string{
		"picture": mediatest.Write(t, "a.ts", joinedLate[188*30:]),
		"sound":   mediatest.Make(t, "a.ts", picture+"-itsoffset 10 -f lavfi -i sine=duration=2 -c:v libx264 -preset ultrafast -c:a aac"),
	} {
		plan, result := fixVideo(t, path, transcode.Target{})
		if plan.Action != transcode.ActionRemux || result.Video.Timing.Frames < 20 || result.Audio.Duration < 11*time.Second {
			t.Errorf("late %s: %s gave %+v and %+v", name, plan.Action, result.Video, result.Audio)
		}
	}
}

func TestAPlaylistPutInAVideosPlaceIsNotFollowed(t *testing.T) {
	source := mediatest.Make(t, "a.mkv", testPattern+"-c:v mpeg4 -an")
	plan := planFor(t, source, transcode.Target{})
	err := errors.Join(os.Rename(source, filepath.Join(filepath.Dir(source), "other.mkv")),
		os.WriteFile(source, []byte("ffconcat version 1.0\nfile other.mkv\n"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := runPlan(t, transcode.NewRunner(transcode.RunnerOptions{}), plan); !errors.Is(err, probe.ErrBadMedia) {
		t.Errorf("got %v", err)
	}
}

func TestProgressRisesToOneAndCancellingLeavesNothing(t *testing.T) {
	plan := planFor(t, mediatest.Path(t, mediatest.HDR10), transcode.Target{})
	runner, dir := transcode.NewRunner(transcode.RunnerOptions{}), t.TempDir()
	var seen []float64
	_, err := runner.Run(t.Context(), plan, filepath.Join(t.TempDir(), "a"), transcode.RunOptions{Progress: func(f float64) { seen = append(seen, f) }})
	if err != nil || len(seen) < 2 || !slices.IsSorted(seen) || seen[len(seen)-1] != 1 {
		t.Errorf("progress %v, %v", seen, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = runner.Run(ctx, plan, filepath.Join(dir, "b"), transcode.RunOptions{Progress: func(float64) { cancel() }})
	if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v and %v", err, left)
	}
}

func TestNoiseIsHeldToACeilingSoThatALooseLimitIsAlwaysMet(t *testing.T) {
	source := mediatest.Make(t, "noise.mkv", "-f lavfi -i color=gray:size=320x180:rate=30:duration=1,noise=alls=100:allf=t -c:v ffv1")
	plan, result := fixVideo(t, source, transcode.Target{})
	if ceiling, _ := transcode.PlannedPicture(plan); 8*result.Video.Bytes > int64(ceiling.MaxBitrate+ceiling.BufferBits) {
		t.Errorf("%d bytes under %+v", result.Video.Bytes, ceiling)
	}
}

func BenchmarkFixingAPhoneVideo(b *testing.B) {
	source := filepath.Join(b.TempDir(), "phone.mov")
	if err := (mediatest.PhoneClip{}).Write(b.Context(), source); err != nil {
		b.Fatal(err)
	}
	runner, output := transcode.NewRunner(transcode.RunnerOptions{}), filepath.Join(b.TempDir(), "fixed.mp4")
	for b.Loop() {
		if _, err := runner.Run(b.Context(), planFor(b, source, transcode.Target{}), output, transcode.RunOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}
