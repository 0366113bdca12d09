package probe_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
)

func TestAVideoThatIsCutShortIsRefused(t *testing.T) {
	fine, last := mediatest.Read(t, mediatest.Fine), mediatest.Read(t, mediatest.IndexLast)
	damaged := map[string][]byte{
		"index first": mediatest.Read(t, mediatest.Truncated),
		"index last":  last[:len(last)/2],
		"holed":       slices.Concat(fine[:len(fine)/3], make([]byte, len(fine)/3), fine[len(fine)/3*2:]),
		"unfilled":    append(fine[:len(fine)/2:len(fine)/2], make([]byte, len(fine)-len(fine)/2)...),
	}
	for name, options := range map[string]string{"a.mkv": "-c:a aac", "a.avi": "-an", "a.flv": "-an", "a.wmv": "-an", "a.mp4": "-g 10 -movflags frag_keyframe+empty_moov"} {
		whole := mediatest.Content(t, mediatest.Make(t, name, strings.ReplaceAll(oneSecond, "duration=1", "duration=3")+options))
		damaged[name] = whole[:len(whole)/2]
	}
	for name, data := range damaged {
		if _, err := probe.Inspect(t.Context(), mediatest.Write(t, "clip", data)); !errors.Is(err, probe.ErrBadMedia) || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestALongVideoThatLacksOnlyItsLastSecondsIsRefused(t *testing.T) {
	for _, name := range []string{"a.mkv", "a.flv", "a.avi", "a.m2ts"} {
		path := mediatest.Make(t, name, "-f lavfi -i testsrc2=size=96x64:rate=2:duration=100 -c:v libx264 -preset ultrafast -g 1")
		if file := inspectVideo(t, path); file.Duration != 100*time.Second {
			t.Errorf("%s lasts %s", name, file.Duration)
		}
		whole := mediatest.Content(t, path)
		// AVI and Matroska end in an index.
		index := max(0, bytes.LastIndex(whole, []byte("idx1")), bytes.LastIndex(whole, []byte("\x1c\x53\xbb\x6b")))
		end := len(whole)
		if index > 0 {
			end = index
		}
		if _, err := probe.Inspect(t.Context(), mediatest.Write(t, name, whole[:end*98/100|1])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAWholeRecordingThatEndsOnAStillIsNotCutShort(t *testing.T) {
	data := mediatest.Read(t, mediatest.Matroska)
	_, duration, _ := bytes.Cut(data, []byte("\x44\x89\x88"))
	binary.BigEndian.PutUint64(duration, math.Float64bits(7000))
	if file := inspectVideo(t, mediatest.Write(t, "a.mkv", data)); file.Video.Timing.Frames != 30 {
		t.Errorf("%+v", file.Video)
	}
}
