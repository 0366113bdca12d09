package transcode

import (
	"context"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"
)

// keyframe is one coded frame, in a file of its own.
type keyframe struct {
	path    string
	seconds float64
}

// fromKeyframes decodes the keyframe before each of some evenly spaced moments, and nothing else.
// They are cut out first: given the video itself, a decoder holds a frame back until it has read several more.
func (s sampler) fromKeyframes(ctx context.Context) ([]shot, error) {
	keyframes, err := s.cutKeyframes(ctx)
	if err != nil || len(keyframes) == 0 {
		return nil, err
	}
	var frames []*ffmpeg.Stream
	var times []float64
	for _, key := range keyframes {
		input := openInput(key.path, s.decoding(), ffmpeg.KwArgs{"threads:v": 1, "nofind_stream_info": ""})
		frames = append(frames, s.atOneSize(input.Video()))
		times = append(times, key.seconds)
	}
	if err := s.render(ctx, ffmpeg.Concat(frames)); err != nil {
		return nil, err
	}
	return s.readShots(times)
}

// cutKeyframes returns distinct keyframes in order, with the time at which each is shown.
func (s sampler) cutKeyframes(ctx context.Context) ([]keyframe, error) {
	timing := s.source.Video.Timing
	name := func(i int) string { return s.beside(fmt.Sprintf("key-%d", i)) }
	var outputs []*ffmpeg.Stream
	for i := range s.count {
		moment := timing.Start + timing.Span*time.Duration(2*i+1)/time.Duration(2*s.count)
		input := openSource(s.source, quickOpen(s.source), ffmpeg.KwArgs{"ss": fmt.Sprintf("%f", moment.Seconds())})
		packet, once := []*ffmpeg.Stream{track(input, s.source.Video.Index)}, ffmpeg.KwArgs{"c:v": "copy", "frames:v": 1}
		outputs = append(outputs,
			writeOutput(name(i), packet, once, ffmpeg.KwArgs{"format": "matroska"}),
			writeOutput(name(i)+".time", packet, once, ffmpeg.KwArgs{"format": "framecrc"}))
	}
	if err := s.runFFmpeg(ctx, ffmpeg.MergeOutputs(outputs...), "-copyts", "-start_at_zero"); err != nil {
		return nil, err
	}
	var keyframes []keyframe
	latest := -0.001 // a frame before zero is one that an edit list hides
	for i := range s.count {
		listing, err := os.ReadFile(name(i) + ".time")
		if err != nil {
			return nil, err
		}
		if seconds, found := packetTime(listing); found && seconds > latest {
			keyframes, latest = append(keyframes, keyframe{name(i), seconds}), seconds
		}
	}
	return keyframes, nil
}

// listedPacket matches the time base of a framecrc listing, and when its first packet is decoded and shown.
var listedPacket = regexp.MustCompile(`(?ms)^#tb 0: (\d+)/(\d+)$.*?^0, +(-?\d+), +(-?\d+),`)

func packetTime(listing []byte) (seconds float64, found bool) {
	match := listedPacket.FindSubmatch(listing)
	if match == nil {
		return 0, false
	}
	number := func(group int) float64 {
		value, _ := strconv.ParseFloat(string(match[group]), 64)
		return value
	}
	ticks := number(4)
	if ticks == math.MinInt64 { // AVI says only when to decode
		ticks = number(3)
	}
	return ticks * number(1) / max(number(2), 1), true
}
