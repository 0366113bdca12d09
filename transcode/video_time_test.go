package transcode_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/transcode"
)

// counter is the input of a clip whose frames show their own number, as eight stripes.
func counter(rate string, seconds float64) string {
	return fmt.Sprintf(`-f lavfi -i color=size=8x2:rate=%s:duration=%g,geq=lum=16+219*mod(floor(N/pow(2\,X))\,2):cb=128:cr=128,scale=128:16:flags=neighbor `, rate, seconds)
}

func frameNumbers(tb testing.TB, path string) (numbers []int) {
	tb.Helper()
	// Timing every frame alike keeps ffmpeg from repeating or dropping any.
	frames := mediatest.FFmpeg(tb, "-i", path, "-an", "-vf", "setpts=N/TB,scale=8:1:flags=area,format=gray", "-r", "1", "-f", "rawvideo", "-")
	for stripes := range slices.Chunk(frames, 8) {
		var number uint8
		for _, stripe := range stripes {
			number = number<<1 | stripe>>7
		}
		if n := int(bits.Reverse8(number)); len(numbers) == 0 || n != numbers[len(numbers)-1] {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func TestDroppedFramesAreEvenlySpaced(t *testing.T) {
	for name, test := range map[string]struct {
		rate, options string
		step          int
	}{
		"ntsc.mkv":     {"60000/1001", "", 2}, // times are rounded to milliseconds
		"pal.mp4":      {"50", "-bf 0", 2},
		"slow.mov":     {"240", "", 8},
		"jitter.mp4":   {"60", `-vf settb=1/60000,setpts=PTS+400*mod(N*7\,5)/4 -enc_time_base 1/60000 ` + mediatest.KeepTimes(), 2},
		"pyramid.mp4":  {"60", "-x264-params bframes=3:b-adapt=0:scenecut=0", 2}, // the decoder can skip what is dropped
		"unsuited.mp4": {"60", "-x264-params bframes=2:b-adapt=0:b-pyramid=none:scenecut=0", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan, result := fixVideo(t, mediatest.Make(t, name, counter(test.rate, 1.01)+test.options), transcode.Target{})
			var want []int
			for n := 0; n < plan.Source.Video.Timing.Frames; n += test.step {
				want = append(want, n)
			}
			if got := frameNumbers(t, result.Path); !slices.Equal(got, want) || result.Video.Timing.Frames != len(want) {
				t.Errorf("kept %v in %d frames", got, result.Video.Timing.Frames)
			}
		})
	}
}

func TestAPauseIsNotPaddedAndShowsTheFrameBeforeIt(t *testing.T) {
	pause := `-vf select=not(between(n\,42\,99)) ` + mediatest.KeepTimes()
	_, result := fixVideo(t, mediatest.Make(t, "screen.mp4", counter("120", 1.5)+pause), transcode.Target{})
	got := frameNumbers(t, result.Path)
	if !slices.Contains(got, 41) || !slices.Contains(got, 100) || len(got) > 33 || result.Video.Timing.Frames != len(got) {
		t.Errorf("kept %v in %d frames", got, result.Video.Timing.Frames)
	}
}

// endingOnStills writes a second of numbered frames, and makes the last few stay, equally long, until the fourth second.
func endingOnStills(tb testing.TB, stills uint32, rate, options string) string {
	tb.Helper()
	path := mediatest.Make(tb, "still.mp4", counter(rate, 1)+options+" -bf 0 -use_editlist 0 -video_track_timescale 6000")
	data := mediatest.Content(tb, path)
	// The table of durations has one run. A second, for the stills, takes the place of the key frames' table.
	table := bytes.LastIndex(data, []byte("stts")) - 4
	number := func(at int) uint32 { return binary.BigEndian.Uint32(data[table+at:]) }
	frames, ticks, room := number(16), number(20), number(0)+number(24)
	patch, err := binary.Append(nil, binary.BigEndian, []uint32{room, number(4), 0, 2, frames - stills, ticks, stills, 3*6000/stills + ticks})
	if err != nil || number(12) != 1 || string(data[table+28:table+32]) != "stss" {
		tb.Fatalf("unexpected index %q, %v", data[table:], err)
	}
	copy(data[table:], patch)
	binary.BigEndian.PutUint32(data[bytes.LastIndex(data, []byte("mdhd"))+20:], 4*6000)
	return mediatest.Write(tb, "still.mp4", data)
}

func TestAVideoThatEndsOnAStillKeepsItsLength(t *testing.T) {
	for name, test := range map[string]struct {
		rate, options string
		action        transcode.Action
		frames        int
	}{
		"copied":       {"30", "-vf setsar=1 -pix_fmt yuv420p", transcode.ActionRemux, 30},
		"encoded":      {"30", "-pix_fmt yuvj420p", transcode.ActionEncode, 31},
		"rate lowered": {"60", "-pix_fmt yuv420p", transcode.ActionEncode, 32},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan, result := fixVideo(t, endingOnStills(t, 1, test.rate, test.options), transcode.Target{})
			shown := frameNumbers(t, result.Path)
			if plan.Action != test.action || result.Video.Timing.Frames != test.frames || shown[len(shown)-1] != plan.Source.Video.Timing.Frames-1 {
				t.Errorf("%s kept %v in %d frames", plan.Action, shown, result.Video.Timing.Frames)
			}
			if math.Abs(result.Duration.Seconds()-4) > 0.1 {
				t.Errorf("it lasts %s", result.Duration)
			}
		})
	}
}

func TestALastDurationCopiedFromThePauseBeforeAddsNoFrame(t *testing.T) {
	plan, result := fixVideo(t, endingOnStills(t, 2, "30", "-pix_fmt yuvj420p"), transcode.Target{})
	before, after := plan.Source.Video.Timing, result.Video.Timing
	if before.Hold != 0 || after.Frames != 30 || math.Abs(after.Span.Seconds()-74.0/30) > 0.01 {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestAVideoOfOneFrameKeepsItsLength(t *testing.T) {
	for name, test := range map[string]struct {
		pixels string
		action transcode.Action
	}{"copied.mkv": {"yuv420p", transcode.ActionRemux}, "encoded.mp4": {"yuvj420p", transcode.ActionEncode}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := mediatest.Make(t, name, "-f lavfi -i testsrc2=size=96x64:rate=1/5:duration=5 -c:v libx264 -pix_fmt "+test.pixels)
			plan, result := fixVideo(t, path, transcode.Target{})
			if plan.Action != test.action || result.Video.Timing.Frames != 1 || result.Duration > 5*time.Second {
				t.Errorf("%s gave %d frames in %s", plan.Action, result.Video.Timing.Frames, result.Duration)
			}
		})
	}
}

func TestASoundWhoseLastFrameIsStretchedIsNotTakenForLost(t *testing.T) {
	data := mediatest.Content(t, mediatest.Make(t, "a.mp4", testPattern+"-pix_fmt yuv420p -use_editlist 0"))
	// The sound's table of durations comes last, and ends with that of its last frame.
	table := data[bytes.LastIndex(data, []byte("stts"))-4:]
	binary.BigEndian.PutUint32(table[binary.BigEndian.Uint32(table)-4:], 3*48000)
	plan, result := fixVideo(t, mediatest.Write(t, "a.mp4", data), transcode.Target{})
	if plan.Action != transcode.ActionRemux || math.Abs(result.Audio.Duration.Seconds()-1) > 0.1 {
		t.Errorf("%s left %s of sound", plan.Action, result.Audio.Duration)
	}
}

func TestACaptureThatWasStoppedInMidPacketIsFixedWithAWarning(t *testing.T) {
	path := mediatest.Make(t, "whole.ts", testPattern+"-c:v libx264 -pix_fmt yuv420p -c:a aac")
	if plan := planFor(t, path, transcode.Target{}); plan.Warning != "" {
		t.Errorf("a whole one has the warning %q", plan.Warning)
	}
	whole := mediatest.Content(t, path)
	plan, result := fixVideo(t, mediatest.Write(t, "capture.ts", whole[:len(whole)-100]), transcode.Target{})
	if !strings.Contains(plan.Warning, "stops abruptly") || result.Video.Timing.Frames < 29 {
		t.Errorf("%d frames, with the warning %q", result.Video.Timing.Frames, plan.Warning)
	}
}

func TestFramesThatWereTrimmedOffStayOff(t *testing.T) {
	trimmed := filepath.Join(t.TempDir(), "trimmed.mp4")
	mediatest.FFmpeg(t, "-ss", "0.5", "-i", mediatest.Make(t, "whole.mp4", counter("30", 1)+"-sc_threshold 0"), "-c", "copy", trimmed)
	plan, result := fixVideo(t, trimmed, transcode.Target{})
	if got := frameNumbers(t, result.Path); !hasReason(plan, "hidden-frames") || got[0] != 15 || result.Video.Timing.Frames != 15 || result.Video.Timing.Hidden > 0 {
		t.Errorf("%v: kept %v, %+v", plan.Reasons, got, result.Video.Timing)
	}
}

func TestSoundStaysWithThePicture(t *testing.T) {
	// A flash and a beep both begin at 1 s.
	const flash = `-f lavfi -i color=size=32x32:rate=60:duration=1.5,geq=lum=16+219*gte(T\,1):cb=128:cr=128 `
	const beep = `-f lavfi -i aevalsrc=gte(t\,1)*sin(6000*t):sample_rate=44100:duration=1.5 `
	keepTimes := mediatest.KeepTimes()
	for name, options := range map[string]string{
		"copied.mp4":       "",
		"pcm.mov":          "-vf framestep=2 -c:a pcm_s16le",
		"opus.webm":        "-c:v libvpx -deadline realtime -c:a libopus",
		"late-sound.mkv":   "-vf framestep=2 -af atrim=start=0.4 -c:a aac",
		"late-sound.mp4":   "-af atrim=start=0.4",
		"late-picture.mp4": "-vf trim=start=0.4 " + keepTimes,
		"gap.mkv":          `-vf framestep=2 -af aselect=not(between(t\,0.3\,0.6)) -c:a aac`,
		"clock.ts":         "-vf framestep=2 -c:v libx264 -c:a ac3 -output_ts_offset 500",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, result := fixVideo(t, mediatest.Make(t, name, flash+beep+options), transcode.Target{})
			if seen, heard := flashTime(t, result.Path), beepTime(t, result.Path); math.Abs(seen-heard) > 0.04 {
				t.Errorf("the flash is at %.3f s and the beep at %.3f s", seen, heard)
			}
		})
	}
}

func flashTime(tb testing.TB, path string) float64 {
	tb.Helper()
	report := mediatest.FFmpeg(tb, "-copyts", "-i", path, "-an", "-f", "null", "-vf",
		"signalstats,metadata=select:key=lavfi.signalstats.YAVG:value=128:function=greater,metadata=print:file=-", "-")
	_, rest, _ := strings.Cut(string(report), "pts_time:")
	seconds, err := strconv.ParseFloat(strings.Fields(rest + " none")[0], 64)
	if err != nil {
		tb.Fatal(err)
	}
	return seconds
}

// beepTime counts samples, as a player that ignores delays and gaps in the sound would.
func beepTime(tb testing.TB, path string) float64 {
	tb.Helper()
	const rate = 8000
	samples := mediatest.FFmpeg(tb, "-i", path, "-vn", "-ac", "1", "-ar", strconv.Itoa(rate), "-f", "s16le", "-")
	for i := 0; i < len(samples); i += 2 {
		if int16(binary.LittleEndian.Uint16(samples[i:])) > 8000 {
			return float64(i/2) / rate
		}
	}
	return math.Inf(1)
}
