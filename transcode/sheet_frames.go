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
	if err == nil && 2*len(keyframes) >= s.count-1 || ctx.Err() != nil {
		return keyframes, err
	}
	// There are few keyframes, or the file cannot be sought in.
	s.count -= max(len(keyframes)-1, 0)
	opening, err := s.fromStart(ctx, time.Duration(float64(video.Timing.Span)*min(1, longestDecode/cost)))
	return inOrder(append(opening, keyframes...)), err
}

// fromKeyframes opens the video once for each frame, and decodes only the keyframe before each moment.
func (s sampler) fromKeyframes(ctx context.Context) ([]shot, error) {
	video := s.source.Video
	var frames []*ffmpeg.Stream
	for i := range s.count {
		moment := video.Timing.Start + video.Timing.Span*time.Duration(2*i+1)/time.Duration(2*s.count)
		input := openInput(s.source.Path, decoderOptions(s.job), ffmpeg.KwArgs{
			"ss": fmt.Sprintf("%f", moment.Seconds()), "noaccurate_seek": "", "skip_frame": "nokey", "threads": 1,
		})
		// A recording may change size midway, and only frames of one size can be joined.
		frames = append(frames, chain(noteTimes(chain(track(input, video.Index), "trim=end_frame=1"), i),
			fmt.Sprintf("scale=%d:%d", video.Width, video.Height), "setsar=1"))
	}
	return s.fromVideo(ctx, ffmpeg.Concat(frames))
}

// fromStart decodes a stretch from the start, and keeps frames evenly spaced over it.
func (s sampler) fromStart(ctx context.Context, span time.Duration) ([]shot, error) {
	frames := track(openInput(s.source.Path, decoderOptions(s.job)), s.source.Video.Index)
	return s.fromVideo(ctx, s.spread(frames, span))
}

func (s sampler) fromVideo(ctx context.Context, chosen *ffmpeg.Stream) ([]shot, error) {
	frames, cleanUp, err := filterFrames(chain(chosen, oneASecond...), s.job, s.cell.X, s.cell.Y)
	if err != nil {
		return nil, err
	}
	defer cleanUp()
	if err := s.runFFmpeg(ctx, s.rawOutput(frames), "-copyts", "-start_at_zero"); err != nil {
		return nil, err
	}
	return s.readShots()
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
	return s.readShots()
}

// oneASecond renumbers frames so that no version of ffmpeg repeats or drops one on the way out.
var oneASecond = []string{"settb=1", "setpts=N"}

// spread keeps the first frame, and the first at or after each further step.
func (s sampler) spread(frames *ffmpeg.Stream, span time.Duration) *ffmpeg.Stream {
	const rounding = 0.002
	step := span.Seconds() / float64(max(s.count-1, 1))
	return noteTimes(chain(frames, fmt.Sprintf("select=gte(t-start_t+%f,selected_n*%f)", rounding, step), fmt.Sprintf("trim=end_frame=%d", s.count)), 0)
}

// noteTimes has ffmpeg write the time of each frame that passes into a numbered file.
func noteTimes(frames *ffmpeg.Stream, number int) *ffmpeg.Stream {
	return chain(frames, "metadata=mode=add:key=shot:value=1", fmt.Sprintf("metadata=mode=print:key=shot:file=times-%02d", number))
}

var notedTime = regexp.MustCompile(`(?m)^frame:.* pts_time:(\S+)`)

func (s sampler) rawOutput(frames *ffmpeg.Stream) *ffmpeg.Stream {
	return writeOutput(s.output, []*ffmpeg.Stream{chain(frames, "format=rgba")}, ffmpeg.KwArgs{"format": "rawvideo", "r": 1, "frames:v": s.count})
}

// readShots pairs the frames that ffmpeg wrote with the times that it noted.
func (s sampler) readShots() ([]shot, error) {
	pixels, err := os.ReadFile(s.output)
	if err != nil {
		return nil, err
	}
	var shots []shot
	for number := range s.count {
		path := filepath.Join(filepath.Dir(s.output), fmt.Sprintf("times-%02d", number))
		notes, _ := os.ReadFile(path) // only seeking writes more than the first
		_ = os.Remove(path)
		for _, note := range notedTime.FindAllSubmatch(notes, -1) {
			frame := image.NewRGBA(image.Rectangle{Max: s.cell})
			if copy(frame.Pix, pixels) < len(frame.Pix) {
				break
			}
			pixels = pixels[len(frame.Pix):]
			seconds, _ := strconv.ParseFloat(string(note[1]), 64)
			shots = append(shots, shot{frame, time.Duration(max(seconds, 0) * float64(time.Second)).Round(time.Millisecond)})
		}
	}
	if len(shots) == 0 {
		return nil, fmt.Errorf("%w: no frame of it can be decoded", probe.ErrBadMedia)
	}
	return inOrder(shots), nil
}

// inOrder sorts shots and drops repeats, which two seeks to one keyframe give.
func inOrder(shots []shot) []shot {
	slices.SortStableFunc(shots, func(a, b shot) int { return cmp.Compare(a.time, b.time) })
	return slices.CompactFunc(shots, func(a, b shot) bool { return a.time == b.time })
}
