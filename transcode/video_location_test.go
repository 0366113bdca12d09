package transcode_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func TestACamcordersNotesAreRemovedFromCopiedFrames(t *testing.T) {
	const notes = "-c:v libx264 -bsf:v h264_metadata=sei_user_data=17ee8c60-f84d-11d9-8cd6-0800200c9a66+MDPM-position "
	var paths []string
	for name, options := range map[string]string{"00001.mts": "-c:a ac3", "copied.mp4": "-movflags +faststart", "interlaced.mov": "-flags +ildct", "copied.mkv": "-an"} {
		path := mediatest.Make(t, name, testPattern+notes+options)
		if _, result := fixVideo(t, path, transcode.Target{}); bytes.Contains(contentOf(t, result.Path), []byte("MDPM")) {
			t.Errorf("%s: the notes are still there", name)
		}
		paths = append(paths, path)
	}
	mediatest.HideFFmpeg(t)
	for _, path := range paths {
		file, _ := probe.Inspect(t.Context(), path)
		plan, err := transcode.NewPlan(file, transcode.Target{})
		if err == nil {
			_, err = runPlan(t, transcode.NewRunner(transcode.RunnerOptions{}), plan)
		}
		if !errors.Is(err, probe.ErrNoFFmpeg) {
			t.Errorf("%s without ffmpeg: %v", filepath.Base(path), err)
		}
	}
}

func TestDataOutsideTheTracksNeverLeaves(t *testing.T) {
	fine, route := mediatest.Read(t, mediatest.Fine), []byte(strings.Repeat("\x01\x02route", 8))
	boxed := func(kind string, payload []byte) []byte {
		return slices.Concat(fine, binary.BigEndian.AppendUint32(nil, uint32(8+len(payload))), []byte(kind), payload)
	}
	amongFrames := slices.Concat(fine, route)
	media := bytes.Index(fine, []byte("mdat")) - 4
	binary.BigEndian.PutUint32(amongFrames[media:], uint32(len(amongFrames)-media))
	frames := func(path string) string { return string(mediatest.FFmpeg(t, "-i", path, "-f", "md5", "-")) }
	want := frames(mediatest.Path(t, mediatest.Fine))
	for name, data := range map[string][]byte{"trailer": slices.Concat(fine, route), "unknown box": boxed("inst", route), "among the frames": amongFrames} {
		for _, installed := range []bool{true, false} {
			var fixed []byte
			t.Run(name, func(t *testing.T) {
				if !installed {
					mediatest.HideFFmpeg(t)
				}
				plan, result := fixVideo(t, mediatest.Write(t, "a.mp4", data), transcode.Target{})
				if fixed = contentOf(t, result.Path); !hasReason(plan, "extra-data") || bytes.Contains(fixed, []byte("route")) {
					t.Errorf("%s for %v leaves the route", plan.Action, plan.Reasons)
				}
			})
			if frames(mediatest.Write(t, "a.mp4", fixed)) != want {
				t.Errorf("%s: the picture or the sound changed", name)
			}
		}
	}
	for name, data := range map[string][]byte{"padding": slices.Concat(fine, make([]byte, 9000)), "marker": boxed("beam", route[:16])} {
		if plan := planFor(t, mediatest.Write(t, "a.mp4", data), transcode.Target{}); plan.Action != transcode.ActionNone {
			t.Errorf("%s: %v", name, plan.Reasons)
		}
	}
}

func TestWithoutFFmpegAVideoGoesUnfixedButWithoutItsLocation(t *testing.T) {
	subtitles := mediatest.Write(t, "drone.srt", []byte("1\n00:00:00,000 --> 00:00:01,000\n"+mediatest.Location+"\n"))
	drone := filepath.Join(t.TempDir(), "drone.mp4")
	mediatest.FFmpeg(t, "-i", mediatest.Path(t, mediatest.Phone), "-i", subtitles, "-c", "copy", "-c:s", "mov_text", drone)
	matroska := mediatest.Make(t, "a.mkv", testPattern+"-an -metadata location="+mediatest.Location)
	lateTag := mediatest.Write(t, "late.webm", slices.Concat(contentOf(t, mediatest.Path(t, mediatest.WebM)), make([]byte, 1<<20), []byte("Location")))
	camcorder := mediatest.Make(t, "a.ts", testPattern+"-an")
	results := map[string]string{}
	t.Run("hidden", func(t *testing.T) {
		mediatest.HideFFmpeg(t)
		for _, path := range []string{mediatest.Path(t, mediatest.Phone), drone} {
			plan, result := fixVideo(t, path, transcode.Target{})
			data := contentOf(t, result.Path)
			if bytes.Contains(data, []byte("48.8584")) || bytes.Contains(data, []byte("loci")) || result.Size != plan.Source.Size || !strings.Contains(plan.Warning, "install ffmpeg with") {
				t.Errorf("%s: %+v, warning %q", path, result, plan.Warning)
			}
			results[path] = string(data)
		}
		for _, name := range []string{mediatest.HDR10, mediatest.WebM} {
			if plan := planFor(t, mediatest.Path(t, name), transcode.Target{}); plan.Action != transcode.ActionNone || plan.Warning == "" {
				t.Errorf("%s: %s, warning %q", name, plan.Action, plan.Warning)
			}
		}
		for path, mode := range map[string]transcode.Mode{matroska: transcode.Auto, lateTag: transcode.Auto, camcorder: transcode.Auto, drone: transcode.Always} {
			file, _ := probe.Inspect(t.Context(), path)
			if _, err := transcode.NewPlan(file, transcode.Target{Convert: mode}); !errors.Is(err, probe.ErrNoFFmpeg) {
				t.Errorf("%s under %s: %v", path, mode, err)
			}
		}
	})
	for path, data := range results {
		if streams := streamsOf(t, mediatest.Write(t, "a.mov", []byte(data))); !strings.Contains(streams, "codec_name=hevc") || !strings.Contains(streams, "nb_streams=2") {
			t.Errorf("%s became %s", path, streams)
		}
	}
}
