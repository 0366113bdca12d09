// Package mediatest gives tests small media files, and makes others with the real ffmpeg.
package mediatest

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/probe"
)

// The files in testdata/media. Each video lasts a second, has sound, and is 160x96 as stored.
const (
	Fine      = "fine.mp4"       // needs nothing
	Located   = "located.mp4"    // fine but for its location: a remux
	IndexLast = "index-last.mp4" // a remux
	Matroska  = "h264.mkv"       // a remux
	PCM       = "pcm.mov"        // a remux that encodes the sound
	Phone     = "phone.mov"      // HEVC, 60 fps, full range, turned a quarter, with a location: an encode to 96x160
	HDR10     = "hdr10.mp4"      // 10-bit HEVC, PQ, with mastering metadata in the container: an encode
	WebM      = "vp9.webm"       // VP9 and Opus: an encode
	Truncated = "truncated.mp4"  // the first two thirds of Fine
	SoundOnly = "sound.m4a"      // AAC in an MP4
)

// Location is the place in the files that have one, as ISO 6709 writes it.
const Location = "+48.8584+002.2945/"

// Dir returns the folder of the committed files.
func Dir() string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "..", "..", "testdata", "media")
}

// Path returns the absolute path of a committed file, which must not be changed.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Dir(), name)
	if _, err := os.Stat(path); err != nil {
		tb.Fatal(err)
	}
	return path
}

// Read returns the bytes of a committed file.
func Read(tb testing.TB, name string) []byte {
	tb.Helper()
	return Content(tb, Path(tb, name))
}

// Content returns the bytes of any file.
func Content(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// Copy puts a committed file into a new temporary folder under another name, and returns its path.
func Copy(tb testing.TB, name, as string) string {
	tb.Helper()
	return Write(tb, as, Read(tb, name))
}

// Write puts data into a new temporary folder, and returns its path.
func Write(tb testing.TB, name string, data []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// Make has ffmpeg write a file into a new temporary folder, and returns its path. Options are split at spaces.
func Make(tb testing.TB, name, options string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	FFmpeg(tb, append(strings.Fields(options), path)...)
	return path
}

// FFmpeg runs ffmpeg and returns its standard output. A failure, or a missing ffmpeg, fails the test.
func FFmpeg(tb testing.TB, args ...string) []byte {
	tb.Helper()
	output, err := Run(tb.Context(), args...)
	if err != nil {
		tb.Fatalf("ffmpeg %s: %v", strings.Join(args, " "), err)
	}
	return output
}

// Run is [FFmpeg] for programs that are not tests.
func Run(ctx context.Context, args ...string) ([]byte, error) {
	tools, err := probe.Tools()
	if err != nil {
		return nil, err
	}
	return outputOf(ctx, tools.FFmpeg, append([]string{"-y", "-nostdin"}, args...))
}

// FFprobe runs ffprobe and returns its standard output.
func FFprobe(tb testing.TB, args ...string) []byte {
	tb.Helper()
	tools, err := probe.Tools()
	if err != nil {
		tb.Fatal(err)
	}
	output, err := outputOf(tb.Context(), tools.FFprobe, args)
	if err != nil {
		tb.Fatalf("ffprobe %s: %v", strings.Join(args, " "), err)
	}
	return output
}

func outputOf(ctx context.Context, program string, args []string) ([]byte, error) {
	var output bytes.Buffer
	err := child.Program{Path: program, Args: append([]string{"-loglevel", "error"}, args...), Stdout: &output}.Run(ctx)
	return output.Bytes(), err
}

// KeepTimes returns the output options with which this ffmpeg leaves every frame at its own time.
func KeepTimes() string {
	if hasFPSMode() {
		return "-fps_mode vfr"
	}
	return "-vsync vfr"
}

var hasFPSMode = sync.OnceValue(func() bool {
	help, _ := Run(context.Background(), "-h", "long")
	return bytes.Contains(help, []byte("-fps_mode"))
})

// HideFFmpeg makes ffmpeg look uninstalled for the rest of a test.
func HideFFmpeg(tb testing.TB) {
	tb.Helper()
	tb.Setenv("BEEPER_FFMPEG", filepath.Join(tb.TempDir(), "ffmpeg"))
}
