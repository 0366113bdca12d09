package transcode_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/transcode"
)

// machineWith lays out device nodes and drivers as plain files that hold a vendor's number.
func machineWith(t *testing.T, vendor string, files ...string) (root string) {
	t.Helper()
	root = t.TempDir()
	for _, file := range files {
		path := filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(vendor+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

var renderNode = []string{"dev/dri/renderD128", "sys/class/drm/renderD128/device/vendor"}

// useHardwareStandIn also returns a state folder that already knows which options this ffmpeg has.
func useHardwareStandIn(t *testing.T, rules ...string) (calls func() []string, state string) {
	t.Helper()
	calls, state = useStandIn(t, rules...), t.TempDir()
	if strings.Contains(os.Getenv("STAND_IN_KEEP_TIMES"), "vsync") {
		expectEncode(t, runnerWithoutDevices(t, state), calls, "-fps_mode", "-vsync")
	}
	return calls, state
}

func TestHardwareIsLookedForByItsDeviceWithoutATrial(t *testing.T) {
	calls := useStandIn(t)
	t.Setenv("SystemRoot", machineWith(t, "", "System32/amfrt64.dll"))
	for _, test := range []struct{ want, system, root string }{
		{"h264_videotoolbox, else libx264", "darwin", ""},
		{"h264_amf, else libx264", "windows", ""},
		{"h264_nvenc, else libx264", "linux", machineWith(t, "", "dev/nvidia0")},
		{"h264_qsv, else libx264", "linux", machineWith(t, "0x8086", renderNode...)},
		{"h264_vaapi, else libx264", "linux", machineWith(t, "0x1002", renderNode...)},
		{"libx264", "linux", machineWith(t, "0x1af4", renderNode...)}, // a virtual display
	} {
		if got, err := transcode.NewRunnerOn(test.system, test.root, "", time.Minute).Encoder(t.Context()); !strings.HasPrefix(got, test.want) {
			t.Errorf("got %q (%v), want %s", got, err, test.want)
		}
	}
	if got := calls(); len(got) > 0 {
		t.Errorf("ffmpeg was started: %q", got)
	}
}

func TestHardwareIsTriedOnceAndThenTrusted(t *testing.T) {
	calls, state := useHardwareStandIn(t)
	expectEncode(t, transcode.NewRunnerOn("darwin", "", state, time.Minute), calls, "-f lavfi", "-hwaccel videotoolbox")
	expectEncode(t, transcode.NewRunnerOn("darwin", "", state, time.Minute), calls, "-c:v h264_videotoolbox")
}

func TestHardwareThatFailsItsTrialGivesWayToTheNextAndIsNotTriedAgain(t *testing.T) {
	calls, state := useHardwareStandIn(t, "h264_qsv => Error creating a MFX session")
	intel := machineWith(t, "0x8086", renderNode...)
	expectEncode(t, transcode.NewRunnerOn("linux", intel, state, time.Minute), calls, "h264_qsv", "-f lavfi", "hwupload")
	expectEncode(t, transcode.NewRunnerOn("linux", intel, state, time.Minute), calls, "-c:v h264_vaapi")
}

func TestSoftwareTakesOverFromHardwareThatFailsOrGetsItWrong(t *testing.T) {
	for _, reaction := range []string{"Cannot create compression session", "add -frames:v 10", "add -s 64x64"} {
		t.Run(reaction, func(t *testing.T) {
			calls, state := useHardwareStandIn(t, "-hwaccel => "+reaction)
			expectEncode(t, transcode.NewRunnerOn("darwin", "", state, time.Minute), calls, "-f lavfi", "h264_videotoolbox", "libx264")
		})
	}
}

func TestSoftwareTakesOverFromHardwareThatHangs(t *testing.T) {
	calls, state := useHardwareStandIn(t, "-hwaccel => hang")
	if name, err := transcode.NewRunnerOn("darwin", "", state, time.Minute).TryEncoders(t.Context()); !strings.HasPrefix(name, "h264_videotoolbox") {
		t.Fatalf("encoder %q, %v", name, err)
	}
	plan := planFor(t, mediatest.Path(t, mediatest.Phone), transcode.Target{})
	_, err := runPlan(t, transcode.NewRunnerOn("darwin", "", state, 200*time.Millisecond), plan)
	if got := calls(); err != nil || !strings.Contains(got[len(got)-1], "libx264") {
		t.Errorf("%v after %q", err, got)
	}
}

func TestManyCoresDoNotUseUpTheSurfacesOfAHardwareDecoder(t *testing.T) {
	calls, state := useHardwareStandIn(t)
	runner := transcode.NewRunnerOn("linux", machineWith(t, "", "dev/nvidia0"), state, time.Minute)
	plan := planFor(t, mediatest.Path(t, mediatest.Phone), transcode.Target{})
	_, err := runner.Run(t.Context(), plan, filepath.Join(t.TempDir(), "fixed.mp4"), transcode.RunOptions{Threads: 32})
	got := calls()
	if decoding, _, _ := strings.Cut(got[len(got)-1], " -i "); err != nil || !strings.Contains(decoding, "-hwaccel cuda") || !strings.Contains(decoding, "-threads:v 8") {
		t.Errorf("%v after %q", err, got)
	}
}

func TestHardwareCanBeTurnedOff(t *testing.T) {
	calls, state := useHardwareStandIn(t)
	t.Setenv("CHATFERRY_HARDWARE", "off")
	expectEncode(t, transcode.NewRunnerOn("darwin", "", state, time.Minute), calls, "libx264")
}
