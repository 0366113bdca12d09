package transcode_test

import (
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// fineVideo is ten seconds of 720p that needs nothing.
func fineVideo() probe.File {
	file := probe.File{
		Size: 5_200_000, Kind: probe.KindVideo, MIME: "video/mp4", Width: 1280, Height: 720, Duration: 10 * time.Second,
		Container: probe.Container{Format: "mp4"},
		Video:     &probe.Video{Codec: "h264", Profile: "High", PixelFormat: "yuv420p", Width: 1280, Height: 720, PixelAspect: 1, Bytes: 5_000_000},
		Audio:     &probe.Audio{Index: 1, Codec: "aac", Profile: "LC", Channels: 2, SampleRate: 48000, Duration: 10 * time.Second, Bytes: 160_000},
	}
	setRate(&file, 30)
	return file
}

func setRate(file *probe.File, rate float64) {
	file.Video.Timing = probe.Timing{Frames: int(rate * file.Duration.Seconds()), Span: file.Duration, Rate: rate, UsualRate: rate, Steady: true}
}

func mustPlan(tb rapid.TB, file probe.File, target transcode.Target) transcode.Plan {
	tb.Helper()
	plan, err := transcode.NewPlan(file, target)
	if err != nil {
		tb.Fatal(err)
	}
	return plan
}

func TestEachVideoFaultGetsTheCheapestFixAndADocumentedCode(t *testing.T) {
	const none, remux, encode = transcode.ActionNone, transcode.ActionRemux, transcode.ActionEncode
	manual, err := os.ReadFile("../docs/video.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		action transcode.Action
		code   string
		spoil  func(*probe.File)
	}{
		{none, "", func(*probe.File) {}},
		{none, "", func(f *probe.File) { setRate(f, 30.47) }},
		{none, "", func(f *probe.File) { f.Video.PixelAspect = 1280.0 / 1281 }},
		{none, "", func(f *probe.File) {
			f.Video.Color = probe.Color{Matrix: "smpte170m", Transfer: "bt2020-10", Primaries: "smpte432"}
		}},
		{none, "", func(f *probe.File) { f.Video.Timing.Hidden = 1 }},
		{none, "", func(f *probe.File) { f.Audio.Profile = "HE-AAC" }},
		{none, "", func(f *probe.File) { f.Audio = nil }},
		{remux, "container", func(f *probe.File) { f.Container.Format = "mov" }},
		{remux, "index-last", func(f *probe.File) { f.Container.IndexLast = true }},
		{remux, "fragmented", func(f *probe.File) { f.Container.Fragmented = true }},
		{remux, "extra-tracks", func(f *probe.File) { f.Container.ExtraTracks = 2 }},
		{remux, "location", func(f *probe.File) { f.HasLocation = true }},
		{remux, "hdr-metadata", func(f *probe.File) { f.Video.Color.HDRMetadata = true }},
		{remux, "audio-codec", func(f *probe.File) { f.Audio.Codec = "opus" }},
		{remux, "audio-codec", func(f *probe.File) { f.Audio.Profile = "ELD" }},
		{remux, "audio-channels", func(f *probe.File) { f.Audio.Channels = 6 }},
		{encode, "video-codec", func(f *probe.File) { f.Video.Codec = "hevc" }},
		{encode, "video-profile", func(f *probe.File) { f.Video.Profile = "High 4:4:4 Predictive" }},
		{encode, "pixel-format", func(f *probe.File) { f.Video.PixelFormat = "yuv420p10le" }},
		{encode, "transparency", func(f *probe.File) { f.Video.Alpha = true }},
		{encode, "full-range", func(f *probe.File) { f.Video.Color.FullRange = true }},
		{encode, "hdr", func(f *probe.File) { f.Video.Color = probe.Color{Transfer: probe.TransferHLG, Primaries: "bt2020"} }},
		{encode, "wide-gamut", func(f *probe.File) { f.Video.Color.Primaries = "bt2020" }},
		{encode, "rotation", func(f *probe.File) { f.Video.Rotation = 180 }},
		{encode, "mirrored", func(f *probe.File) { f.Video.Mirrored = true }},
		{encode, "frame-rate", func(f *probe.File) { setRate(f, 32) }},
		{encode, "resolution", func(f *probe.File) { f.Video.Width = 2560 }},
		{encode, "interlaced", func(f *probe.File) { f.Video.Interlaced = true }},
		{encode, "odd-size", func(f *probe.File) { f.Video.Height = 719 }},
		{encode, "pixel-shape", func(f *probe.File) { f.Video.PixelAspect = 12.0 / 11 }},
		{encode, "hidden-frames", func(f *probe.File) { f.Video.Timing.Hidden = 12 }},
		{encode, "frame-order", func(f *probe.File) { f.Video.Timing.Unordered = true }},
	} {
		file := fineVideo()
		test.spoil(&file)
		plan := mustPlan(t, file, transcode.Target{})
		if plan.Action != test.action || len(plan.Reasons) != min(len(test.code), 1) || test.code != "" && !hasReason(plan, test.code) {
			t.Errorf("got %s for %v, want %s for %q", plan.Action, plan.Reasons, test.action, test.code)
		}
		if plan.Heavy() != (test.action == encode) {
			t.Errorf("%q: heavy is %t", test.code, plan.Heavy())
		}
		if test.code != "" && !strings.Contains(string(manual), "| `"+test.code+"` |") {
			t.Errorf("docs/video.md does not list %q", test.code)
		}
	}
}

func TestConvertModesOverrideTheVideoRules(t *testing.T) {
	if plan := mustPlan(t, fineVideo(), transcode.Target{Convert: transcode.Always}); plan.Action != transcode.ActionEncode || !hasReason(plan, "requested") {
		t.Errorf("always gave %s for %v", plan.Action, plan.Reasons)
	}
	file := fineVideo()
	file.Video.Codec, file.HasLocation = "hevc", true
	if plan := mustPlan(t, file, transcode.Target{Convert: transcode.Never}); plan.Action != transcode.ActionNone {
		t.Errorf("never gave %s", plan.Action)
	}
}

func TestAVideoThatCannotBeMadeRightIsRefusedWithAWayOut(t *testing.T) {
	dolby, spatial := fineVideo(), fineVideo()
	dolby.Video.Color.DolbyVisionOnly, spatial.Audio.Codec = true, ""
	short := transcode.Limits{Rules: map[transcode.Form]transcode.Rule{transcode.FormVideo: {MaxDuration: time.Second}}}
	for _, test := range []struct {
		file   probe.File
		target transcode.Target
		want   error
		advice string
	}{
		{dolby, transcode.Target{}, transcode.ErrUnsupported, "export it as SDR"},
		{spatial, transcode.Target{}, transcode.ErrUnsupported, "AAC sound"},
		{fineVideo(), sizeLimit(40_000), transcode.ErrTooLarge, "trim it"},
		{fineVideo(), transcode.Target{Limits: short}, transcode.ErrTooLarge, "trim it"},
		{fineVideo(), transcode.Target{Convert: transcode.Never, Limits: transcode.Limits{MaxBytes: 1e6}}, transcode.ErrTooLarge, "converted"},
	} {
		if _, err := transcode.NewPlan(test.file, test.target); !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.advice) {
			t.Errorf("got %v, want %v with %q", err, test.want, test.advice)
		}
	}
}

func TestAVideoThatIsOverOnlyByItsSoundKeepsItsPicture(t *testing.T) {
	file := fineVideo()
	file.Audio.Codec, file.Audio.Bytes, file.Size = "pcm_s16le", 1_920_000, 6_930_000
	if plan := mustPlan(t, file, sizeLimit(6_000_000)); plan.Action != transcode.ActionRemux || !hasReason(plan, "too-large") {
		t.Errorf("got %s for %v", plan.Action, plan.Reasons)
	}
}

func TestOnlyALimitThatCanBiteChangesTheRecipe(t *testing.T) {
	file := fineVideo()
	file.Video.Codec = "hevc"
	free := mustPlan(t, file, transcode.Target{}).Recipe()
	file.Path = "/elsewhere.mp4"
	if got := mustPlan(t, file, sizeLimit(100<<20)).Recipe(); got != free {
		t.Errorf("a loose limit made %q of %q", got, free)
	}
	if got := mustPlan(t, file, transcode.Target{Quality: transcode.HD}).Recipe(); got != free {
		t.Errorf("hd, for a small picture, made %q of %q", got, free)
	}
	if got := mustPlan(t, file, sizeLimit(3<<20)).Recipe(); got == free {
		t.Errorf("a tight limit left %q", got)
	}
}

func TestSlowMotionIsPlayedAtRealSpeedAndSaysSo(t *testing.T) {
	file := fineVideo()
	setRate(&file, 240)
	if plan := mustPlan(t, file, transcode.Target{}); !strings.Contains(plan.Warning, "real speed") {
		t.Errorf("warning %q", plan.Warning)
	}
}

func TestTheRateBecomesAWholeFractionWhereOneFits(t *testing.T) {
	for from, want := range map[float64]float64{48: 24, 50: 25, 59.94: 29.97, 60.06: 30.03, 90: 30, 100: 25, 240: 30, 40: 30, 70: 30, 24: 24} {
		file := fineVideo()
		setRate(&file, from)
		got, _ := transcode.PlannedPicture(mustPlan(t, file, transcode.Target{Convert: transcode.Always}))
		if math.Abs(got.Rate-want) > 0.001 {
			t.Errorf("%g fps becomes %g, want %g", from, got.Rate, want)
		}
	}
}

func TestAnyEncodeIsEvenKeepsItsShapeAndBudgetsWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := fineVideo()
		file.Width, file.Height = rapid.IntRange(64, 8000).Draw(t, "width"), rapid.IntRange(64, 8000).Draw(t, "height")
		file.Video.Width, file.Video.Height = file.Width, file.Height
		file.Duration = time.Duration(rapid.IntRange(1, 7200).Draw(t, "seconds")) * time.Second
		setRate(&file, rapid.Float64Range(1, 240).Draw(t, "rate"))
		target := sizeLimit(rapid.Int64Range(0, 2e9).Draw(t, "limit"))
		target.Convert = transcode.Always
		plan, err := transcode.NewPlan(file, target)
		if errors.Is(err, transcode.ErrTooLarge) {
			return
		}
		got, encodes := transcode.PlannedPicture(plan)
		shapeError := math.Abs(float64(got.Width*file.Height-got.Height*file.Width)) / float64(max(file.Width, file.Height))
		if !encodes || got.Width%2+got.Height%2 > 0 || got.Width > min(file.Width, 1280) || got.Height > min(file.Height, 1280) || shapeError > 2.5 {
			t.Fatalf("%dx%d becomes %+v (%v)", file.Width, file.Height, got, err)
		}
		if limit := target.Limits.MaxBytes; limit > 0 && (float64(got.MaxBitrate)*file.Duration.Seconds()+float64(got.BufferBits))/8 > float64(limit) {
			t.Fatalf("%+v may pass %d bytes", got, limit)
		}
	})
}
