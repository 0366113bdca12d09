package transcode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

// withAnimation runs ffmpeg on a graph that is built on the source's frames, as RGBA at a size and a steady rate.
func (j job) withAnimation(ctx context.Context, want animationEncode, build func(frames *ffmpeg.Stream) *ffmpeg.Stream) error {
	steady := fmt.Sprintf("fps=%f", want.rate)
	resize := []string{fmt.Sprintf("scale=%d:%d:flags=lanczos", want.width, want.height), "format=bgra", "setsar=1"}
	switch video := j.source.Video; {
	case video != nil:
		frames := chain(track(openSource(j.source, j.decoding()), video.Index), steady)
		frames, cleanUp, err := filterFrames(frames, j, want.width, want.height)
		if err != nil {
			return err
		}
		defer cleanUp()
		return j.runFFmpeg(ctx, build(chain(frames, "format=bgra")))
	case j.source.MIME == photo.WebP:
		return j.withWebP(ctx, want.rate, func(frames *ffmpeg.Stream) *ffmpeg.Stream { return build(chain(frames, resize...)) })
	}
	demuxer := map[string]string{photo.GIF: "gif", photo.PNG: "apng"}[j.source.MIME]
	// ffmpeg forgets how long the last frame stays, so that one is held and the whole cut to length.
	frames := chain(openInput(j.source.Path, ffmpeg.KwArgs{"format": demuxer}).Video(), steady, "tpad=stop=-1:stop_mode=clone",
		fmt.Sprintf("trim=end_frame=%d", max(2, framesIn(j.source.Duration, want.rate))))
	return j.runFFmpeg(ctx, build(chain(frames, resize...)))
}

// choosingFrames returns the job for a caller that picks a video's frames itself, so that none is dropped for it.
func (j job) choosingFrames() job {
	video := *j.source.Video
	video.Timing, video.Interlaced = probe.Timing{}, false // shrinking blends the fields
	j.source.Video = &video
	return j
}

// decoding returns the input options for frames that go through [filterFrames].
func (j job) decoding() ffmpeg.KwArgs { return decoderOptions(j.choosingFrames()) }

// filterFrames makes frames that are already chosen upright, standard in range and of a size.
func filterFrames(frames *ffmpeg.Stream, job job, width, height int) (_ *ffmpeg.Stream, cleanUp func(), err error) {
	return filterPicture(frames, job.choosingFrames(), picture{width: width, height: height})
}

func framesIn(length time.Duration, rate float64) int {
	return int(math.Round(length.Seconds() * rate))
}

// withWebP plays an animated WebP into ffmpeg, which before version 9 cannot read one.
func (j job) withWebP(ctx context.Context, rate float64, build func(frames *ffmpeg.Stream) *ffmpeg.Stream) error {
	file, info, err := openPicture(j.source.Path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	source := still{file, info}
	pixels, pipe := io.Pipe()
	played := make(chan error, 1)
	go func() {
		played <- playWebP(pipe, source, rate)
		_ = pipe.Close()
	}()
	frames := ffmpeg.Input("pipe:0", source.rawPixels(), ffmpeg.KwArgs{"framerate": fmt.Sprintf("%f", rate)}).Video()
	j.stdin = pixels
	err = j.runFFmpeg(ctx, build(frames))
	_ = pixels.Close()
	if playErr := <-played; playErr != nil && !errors.Is(playErr, io.ErrClosedPipe) {
		return playErr
	}
	return err
}

// playWebP writes each frame as often as the rate has it on screen.
func playWebP(w io.Writer, source still, rate float64) error {
	var elapsed time.Duration
	written := 0
	for frame, err := range photo.WebPFrames(source.file, source.file.size, source.Width, source.Height) {
		if err != nil {
			return err
		}
		for elapsed += frame.Delay; written < max(1, framesIn(elapsed, rate)); written++ {
			if _, err := w.Write(frame.Pix); err != nil {
				return err
			}
		}
	}
	return nil
}
