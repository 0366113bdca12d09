package mp4_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/mp4"
)

func TestTheIndexGivesTheSameSamplesAndTimesAsFFprobe(t *testing.T) {
	for _, name := range []string{mediatest.Fine, mediatest.Phone} {
		path := mediatest.Path(t, name)
		var wantSamples []mp4.Span
		var wantTimes []float64
		for line := range strings.FieldsSeq(string(mediatest.FFprobe(t, "-select_streams", "v", "-show_entries", "packet=pts_time,size,pos", "-of", "csv=p=0", path))) {
			var sample mp4.Span
			var time float64
			if _, err := fmt.Sscanf(line, "%f,%d,%d", &time, &sample.Len, &sample.Offset); err != nil {
				t.Fatal(err)
			}
			wantSamples, wantTimes = append(wantSamples, sample), append(wantTimes, time)
		}
		slices.Sort(wantTimes)
		err := mp4.View(path, func(movie *mp4.Movie) {
			track := movie.First(mp4.Picture)
			times, hidden := track.FrameTimes()
			if hidden > 0 || !slices.EqualFunc(times, wantTimes, func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }) {
				t.Errorf("%s: times %v and %d hidden, want %v", name, times, hidden, wantTimes)
			}
			if samples := slices.Collect(track.Samples()); !slices.Equal(samples, wantSamples) {
				t.Errorf("%s: samples %v, want %v", name, samples, wantSamples)
			}
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestDisposableFramesAreThoseThatTheDecoderCanSkip(t *testing.T) {
	for _, name := range []string{mediatest.Fine, mediatest.Phone} {
		path := mediatest.Path(t, name)
		want := bytes.Count(mediatest.FFprobe(t, "-skip_frame", "noref", "-select_streams", "v", "-show_frames", path), []byte("[FRAME]"))
		err := mp4.View(path, func(movie *mp4.Movie) {
			frames := slices.Collect(movie.Frames(movie.First(mp4.Picture)))
			if needed := slices.DeleteFunc(slices.Clone(frames), func(f mp4.Frame) bool { return f.Disposable }); len(needed) != want || want == len(frames) {
				t.Errorf("%s: %d of %d frames are needed, want %d", name, len(needed), len(frames), want)
			}
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestSoundInQuickTimesOldTablesIsNotStrayData(t *testing.T) {
	for _, format := range []string{"sowt", "ima4"} {
		data := bytes.ReplaceAll(mediatest.Read(t, mediatest.PCM), []byte("sowt"), []byte(format))
		const eachAt = 11
		data[bytes.LastIndex(data, []byte("stsz"))+eachAt] = 1
		movie, err := mp4.Read(bmff.Root(bytes.NewReader(data), int64(len(data))))
		if err != nil || len(movie.StrayData()) > 0 {
			t.Errorf("%s: %v, %v", format, movie.StrayData(), err)
		}
	}
}

func FuzzAnyIndexIsReadWithinBounds(f *testing.F) {
	for _, name := range []string{mediatest.Located, mediatest.Phone, mediatest.PCM, mediatest.HDR10} {
		data := mediatest.Read(f, name)
		index := bmff.Root(bytes.NewReader(data), int64(len(data))).Find("moov")
		f.Add(data[index.Offset:index.End])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		movie, err := mp4.Read(bmff.Root(bytes.NewReader(data), int64(len(data))))
		if err != nil {
			return
		}
		_ = movie.CheckWhole()
		for _, box := range movie.LocationBoxes() {
			if box.Offset < 0 || box.End > int64(len(data)) {
				t.Errorf("%+v is outside the file", box)
			}
		}
		for _, span := range movie.StrayData() {
			if span.Offset < 0 || span.Offset+span.Len > int64(len(data)) {
				t.Errorf("%+v is outside the file", span)
			}
		}
		for _, track := range movie.Tracks {
			track.H264()
			track.Sound()
			track.Extent()
			times, _ := track.FrameTimes()
			if frames := slices.Collect(movie.Frames(&track)); len(frames) > len(data) || slices.ContainsFunc(times, math.IsNaN) {
				t.Errorf("%d frames at %v", len(frames), times)
			}
		}
	})
}
