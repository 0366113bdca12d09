package transcode

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// Amounts of video to decode, in frames of 1080p.
const (
	// quickDecode costs about as much as seeking does, and gives evenly spaced frames.
	quickDecode = 100
	// longestDecode is the most that is spent on a video with too few keyframes to seek to.
	longestDecode = 600
)

// shot is one frame of a contact sheet.
type shot struct {
	*image.RGBA
	time time.Duration
}

// sampler takes frames of one size out of a video or an animation.
type sampler struct {
	job
	cell  image.Point
	count int
}

func (s sampler) shots(ctx context.Context) ([]shot, error) {
	video := s.source.Video
	if video == nil {
		return s.fromAnimation(ctx)
	}
	cost := float64(video.Timing.Frames) * float64(video.Width*video.Height) / (1920 * 1080)
	if cost <= quickDecode || s.count == 1 {
		return s.fromStart(ctx, video.Timing.Span)
	}
	keyframes, err := s.fromKeyframes(ctx)
	switch {
	case 2*len(keyframes) >= s.count-1 || ctx.Err() != nil:
		return keyframes, err
	case cost <= longestDecode:
		return s.fromStart(ctx, video.Timing.Span)
	}
	// A long video with few keyframes, or one that cannot be sought in, is shown by those and by how it opens.
	s.count -= len(keyframes)
	opening, err := s.fromStart(ctx, time.Duration(float64(video.Timing.Span)*longestDecode/cost))
	shots := slices.Concat(opening, keyframes)
	slices.SortStableFunc(shots, func(a, b shot) int { return cmp.Compare(a.time, b.time) })
	return slices.CompactFunc(shots, func(a, b shot) bool { return a.time == b.time }), err
}

// fromStart decodes a stretch from the start, and keeps frames evenly spaced over it.
func (s sampler) fromStart(ctx context.Context, span time.Duration) ([]shot, error) {
	// At a change of size ffmpeg would start the filters afresh, and they would forget what they had chosen.
	frames := track(openSource(s.source, s.decoding(), ffmpeg.KwArgs{"reinit_filter": 0}), s.source.Video.Index)
	if err := s.render(ctx, s.atOneSize(s.spread(frames, span))); err != nil {
		return nil, err
	}
	return s.readSpread()
}

// atOneSize undoes any change of size midway, as when a recorded window is dragged larger.
func (s sampler) atOneSize(frames *ffmpeg.Stream) *ffmpeg.Stream {
	return chain(frames, fmt.Sprintf("scale=%d:%d", s.source.Video.Width, s.source.Video.Height), "setsar=1")
}

// render writes chosen frames of a video to the output, as they should be seen.
func (s sampler) render(ctx context.Context, chosen *ffmpeg.Stream) error {
	frames, cleanUp, err := filterFrames(chain(chosen, oneASecond...), s.job, s.cell.X, s.cell.Y)
	if err != nil {
		return err
	}
	defer cleanUp()
	return s.runFFmpeg(ctx, s.rawOutput(frames))
}

func (s sampler) fromAnimation(ctx context.Context) ([]shot, error) {
	want := animationEncode{width: s.cell.X, height: s.cell.Y, rate: animationRate(s.source.Picture.Tick)}
	span := min(s.source.Duration, longestAnimation) * time.Duration(s.count-1) / time.Duration(s.count)
	err := s.withAnimation(ctx, want, func(frames *ffmpeg.Stream) *ffmpeg.Stream {
		return s.rawOutput(chain(chain(s.spread(frames, span), oneASecond...), onWhite...))
	})
	if err != nil {
		return nil, err
	}
	return s.readSpread()
}

// oneASecond renumbers frames so that no version of ffmpeg repeats or drops one on the way out.
var oneASecond = []string{"settb=1", "setpts=N"}

// timesFile is where, in the output's folder, ffmpeg notes the time of each frame that spread keeps.
const timesFile = "times"

var notedTime = regexp.MustCompile(`(?m)^frame:.* pts_time:(\S+)`)

// spread keeps the first frame, and the first at or after each further step.
func (s sampler) spread(frames *ffmpeg.Stream, span time.Duration) *ffmpeg.Stream {
	const rounding = 0.002
	step := span.Seconds() / float64(max(s.count-1, 1))
	return chain(frames, fmt.Sprintf("select=gte(t-start_t+%f,selected_n*%f)", rounding, step), fmt.Sprintf("trim=end_frame=%d", s.count),
		"metadata=mode=add:key=shot:value=1", "metadata=mode=print:key=shot:file="+timesFile)
}

func (s sampler) readSpread() ([]shot, error) {
	notes, err := os.ReadFile(s.beside(timesFile))
	if err != nil {
		return nil, err
	}
	var times []float64
	for _, note := range notedTime.FindAllSubmatch(notes, -1) {
		seconds, _ := strconv.ParseFloat(string(note[1]), 64)
		times = append(times, seconds)
	}
	return s.readShots(times)
}

func (s sampler) beside(name string) string { return filepath.Join(filepath.Dir(s.output), name) }

func (s sampler) rawOutput(frames *ffmpeg.Stream) *ffmpeg.Stream {
	return writeOutput(s.output, []*ffmpeg.Stream{chain(frames, "format=rgba")}, ffmpeg.KwArgs{"format": "rawvideo", "r": 1, "frames:v": s.count})
}

// readShots pairs the frames in the output with their times in seconds.
func (s sampler) readShots(times []float64) ([]shot, error) {
	pixels, err := os.ReadFile(s.output)
	if err != nil {
		return nil, err
	}
	frameSize := 4 * s.cell.X * s.cell.Y
	if len(times) == 0 || len(pixels) != len(times)*frameSize {
		return nil, fmt.Errorf("%w: its frames cannot be decoded", probe.ErrBadMedia)
	}
	shots := make([]shot, len(times))
	for i, seconds := range times {
		frame := &image.RGBA{Pix: pixels[i*frameSize:][:frameSize], Stride: 4 * s.cell.X, Rect: image.Rectangle{Max: s.cell}}
		shots[i] = shot{frame, time.Duration(max(seconds, 0) * float64(time.Second)).Round(time.Millisecond)}
	}
	return shots, nil
}
