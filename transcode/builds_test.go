package transcode_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// This test binary also stands in for other builds of ffmpeg, and for machines with video hardware.
// It logs its arguments, misbehaves as told, and leaves the real work to the real ffmpeg and libx264.
func init() {
	if genuine := os.Getenv("STAND_IN_FOR"); genuine != "" {
		os.Exit(standIn(genuine, os.Args[1:]))
	}
}

func standIn(genuine string, args []string) int {
	line := strings.Join(args, " ")
	log, _ := os.OpenFile(os.Getenv("STAND_IN_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	fmt.Fprintln(log, line, "token="+os.Getenv("BEEPER_ACCESS_TOKEN"))
	for rule := range strings.Lines(os.Getenv("STAND_IN_RULES")) {
		trigger, reaction, _ := strings.Cut(strings.TrimSpace(rule), " => ")
		extra, adds := strings.CutPrefix(reaction, "add ")
		switch {
		case !strings.Contains(line, trigger):
		case reaction == "hang":
			time.Sleep(time.Hour)
		case strings.HasPrefix(reaction, "Error writing trailer"):
			fmt.Fprintln(os.Stderr, reaction)
			return 0
		case adds:
			args = slices.Insert(args, len(args)-1, strings.Fields(extra)...)
		default:
			fmt.Fprintln(os.Stderr, reaction)
			return 1
		}
	}
	cmd := exec.CommandContext(context.Background(), genuine, inSoftware(args)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

func inSoftware(args []string) (plain []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"-hwaccel", "-vaapi_device", "-rc", "-preset"}, arg):
			i++
		case arg == "-vsync":
			plain, i = append(plain, strings.Fields(os.Getenv("STAND_IN_KEEP_TIMES"))...), i+1
		case strings.HasPrefix(arg, "h264_") && args[i-1] == "-c:v", arg == "libopenh264":
			plain = append(plain, "libx264")
		default:
			plain = append(plain, strings.ReplaceAll(arg, "hwupload", "null"))
		}
	}
	return plain
}

// useStandIn takes rules of the form "text in the arguments => reaction", and returns a function that lists the calls since it last did.
func useStandIn(t *testing.T, rules ...string) (calls func() []string) {
	t.Helper()
	tools, toolsErr := probe.Tools()
	self, err := os.Executable()
	if err = errors.Join(err, toolsErr); err != nil {
		t.Fatal(err)
	}
	log := filepath.Join(t.TempDir(), "calls")
	t.Setenv("STAND_IN_KEEP_TIMES", mediatest.KeepTimes())
	t.Setenv("STAND_IN_FOR", tools.FFmpeg)
	t.Setenv("STAND_IN_LOG", log)
	t.Setenv("STAND_IN_RULES", strings.Join(rules, "\n"))
	t.Setenv("BEEPER_FFMPEG", self)
	t.Setenv("BEEPER_FFPROBE", tools.FFprobe)
	t.Setenv("CHATFERRY_HARDWARE", "")
	return func() []string {
		lines, _ := os.ReadFile(log)
		_ = os.Remove(log)
		return slices.Collect(strings.Lines(string(lines)))
	}
}

// expectEncode fixes a video, and checks each start of ffmpeg for a piece of text.
func expectEncode(t *testing.T, runner *transcode.Runner, calls func() []string, want ...string) {
	t.Helper()
	result, err := runPlan(t, runner, planFor(t, mediatest.Path(t, mediatest.Phone), transcode.Target{}))
	if err != nil || result.Video.Timing.Frames != 30 {
		t.Fatalf("%+v, %v", result, err)
	}
	if got := calls(); !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("ffmpeg was started with\n%s\nwant %q", strings.Join(got, ""), want)
	}
}

func runnerWithoutDevices(t *testing.T, state string) *transcode.Runner {
	t.Helper()
	return transcode.NewRunnerOn("linux", t.TempDir(), state, time.Minute)
}

func TestAFirstEncodeStartsFFmpegOnceAndWithoutTheToken(t *testing.T) {
	calls, state := useStandIn(t), filepath.Join(t.TempDir(), "state")
	t.Setenv("BEEPER_ACCESS_TOKEN", "secret")
	runner := runnerWithoutDevices(t, state)
	if name, err := runner.Encoder(t.Context()); err != nil || !strings.HasPrefix(name, "libx264 in ") {
		t.Errorf("encoder %q, %v", name, err)
	}
	if strings.Contains(os.Getenv("STAND_IN_KEEP_TIMES"), "vsync") {
		expectEncode(t, runner, calls, "-fps_mode", "token=\n")
		return
	}
	expectEncode(t, runner, calls, "token=\n")
	if _, err := os.Stat(state); err == nil {
		t.Error("state was written with nothing learnt")
	}
}

func TestWhatAnOlderOrFreerBuildLacksIsLearntOnce(t *testing.T) {
	calls, state := useStandIn(t, "-fps_mode => Unrecognized option 'fps_mode:v'.", "libx264 => Unknown encoder 'libx264'"), t.TempDir()
	expectEncode(t, runnerWithoutDevices(t, state), calls, "-fps_mode", "libx264", "libopenh264")
	later := runnerWithoutDevices(t, state)
	expectEncode(t, later, calls, "-vsync vfr")
	if name, _ := later.Encoder(t.Context()); !strings.HasPrefix(name, "libopenh264") {
		t.Errorf("encoder %q", name)
	}
}

func TestAnFFmpegForAnotherProcessorStillEncodes(t *testing.T) {
	calls, state := useStandIn(t, "-cpuflags => Unable to parse option value \"slowgather\""), t.TempDir()
	if _, err := runPlan(t, runnerWithoutDevices(t, state), planFor(t, mediatest.Path(t, mediatest.Phone), transcode.Target{})); err != nil {
		t.Fatal(err)
	}
	calls()
	expectEncode(t, runnerWithoutDevices(t, state), calls, "libx264")
}

func TestABuildWithoutAnEncoderSaysSoAndStillRemuxes(t *testing.T) {
	useStandIn(t, "libx264 => Unknown encoder 'libx264'", "libopenh264 => Unknown encoder 'libopenh264'")
	runner := runnerWithoutDevices(t, "")
	if _, err := runner.TryEncoders(t.Context()); !errors.Is(err, transcode.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	if _, err := runPlan(t, runner, planFor(t, mediatest.Path(t, mediatest.Located), transcode.Target{})); err != nil {
		t.Error(err)
	}
}

func TestAFullDiskIsNamedAndNotBlamedOnTheVideo(t *testing.T) {
	calls := useStandIn(t, "-i => Error writing trailer of fixed: No space left on device")
	_, err := runPlan(t, runnerWithoutDevices(t, ""), planFor(t, mediatest.Path(t, mediatest.Located), transcode.Target{}))
	if !errors.Is(err, syscall.ENOSPC) || errors.Is(err, probe.ErrBadMedia) || !strings.Contains(err.Error(), "disk is full") || len(calls()) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestAPictureThatCannotBeCopiedIsEncoded(t *testing.T) {
	useStandIn(t, "-c:v copy => add -frames:v 5")
	if _, result := fixVideo(t, mediatest.Path(t, mediatest.Located), transcode.Target{}); result.Video.Timing.Frames != 30 {
		t.Errorf("%d frames", result.Video.Timing.Frames)
	}
}

func TestAnEncodeThatOvershootsIsDoneAgainSmaller(t *testing.T) {
	const limit = 25_000
	plan := planFor(t, mediatest.Path(t, mediatest.Phone), sizeLimit(limit))
	first, _ := transcode.PlannedPicture(plan)
	calls := useStandIn(t, fmt.Sprintf("-maxrate %d => add -maxrate 10M -bufsize 10M -crf 16", first.MaxBitrate))
	result, err := runPlan(t, runnerWithoutDevices(t, ""), plan)
	if got := calls(); err != nil || result.Size > limit || len(got) < 2 {
		t.Errorf("%d bytes after %d runs, %v", result.Size, len(got), err)
	}
}

func TestTheDecoderSkipsFramesOnlyWhenTheyAreTheOnesToDrop(t *testing.T) {
	suited := mediatest.Make(t, "a.mp4", counter("60", 1)+"-x264-params bframes=3:b-adapt=0:scenecut=0")
	unsuited := mediatest.Make(t, "b.mp4", counter("60", 1)+"-x264-params bframes=2:b-adapt=0:b-pyramid=none:scenecut=0")
	calls := useStandIn(t)
	for path, want := range map[string]bool{suited: true, unsuited: false} {
		fixVideo(t, path, transcode.Target{})
		if got := calls()[0]; strings.Contains(got, "-skip_frame:v noref") != want {
			t.Errorf("skipping should be %t in %s", want, got)
		}
	}
}

func TestBlockEdgesStayUnsmoothedOnlyWhereShrinkingHidesThem(t *testing.T) {
	const large = "-f lavfi -i testsrc2=size=1920x128:rate=30:duration=%g -preset ultrafast -crf %d -g 250"
	dense, sparse := mediatest.Make(t, "a.mp4", fmt.Sprintf(large, 0.2, 10)), mediatest.Make(t, "b.mp4", fmt.Sprintf(large, 0.2, 51))
	sparseHEVC := mediatest.Make(t, "d.mp4", fmt.Sprintf(large, 0.2, 51)+" -c:v libx265")
	fewKeys := mediatest.Make(t, "c.mp4", fmt.Sprintf(large, 2.3, 10))
	calls := useStandIn(t)
	for _, test := range []struct {
		path    string
		quality transcode.Quality
		frames  string
	}{
		{dense, transcode.Standard, "all"}, {dense, transcode.HD, ""}, {sparse, transcode.Standard, "bidir"}, {fewKeys, transcode.Standard, "bidir"},
		{sparseHEVC, transcode.Standard, "noref"},
	} {
		fixVideo(t, test.path, transcode.Target{Convert: transcode.Always, Quality: test.quality})
		got := calls()[0]
		_, after, _ := strings.Cut(got, "-skip_loop_filter:v ")
		if frames, _, _ := strings.Cut(after, " "); frames != test.frames {
			t.Errorf("skipping should be %q in %s", test.frames, got)
		}
	}
}
