package transcode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

// animationEncode makes a GIF of an animation or a video, or a silent MP4 of an animation.
type animationEncode struct {
	mime          string
	width, height int
	rate          float64
	maxBytes      int64
}

func (a animationEncode) recipe() string { return fmt.Sprintf("animation %+v", a) }

// scaledBy keeps both sides even, as H.264 and the video filters need.
func (a animationEncode) scaledBy(scale float64) animationEncode {
	a.width, a.height = max(scaled(a.width, scale)&^1, 2), max(scaled(a.height, scale)&^1, 2)
	return a
}

// apply shrinks the picture for as long as the result is over the limit.
func (a animationEncode) apply(ctx context.Context, job job) (probe.File, error) {
	const attempts, smallestSide, margin = 5, 64, 0.8
	for range attempts {
		write := a.writeMP4
		if a.mime == mimeGIF {
			write = a.writeGIF
		}
		if err := write(ctx, job); err != nil {
			return probe.File{}, explainDamage(err, "animation")
		}
		result, err := checkCleaned(ctx, job)
		if err != nil || within(result.Size, a.maxBytes) {
			return result, err
		}
		if a = a.scaledBy(math.Sqrt(margin * float64(a.maxBytes) / float64(result.Size))); max(a.width, a.height) < smallestSide {
			break
		}
	}
	return probe.File{}, fmt.Errorf("%w: the animation cannot be shrunk to %s; trim it, or share a link to it", ErrTooLarge, sizeText(a.maxBytes))
}

func (a animationEncode) writeMP4(ctx context.Context, job job) error {
	build, err := job.runner.features.currentBuild()
	if err != nil {
		return err
	}
	// Flat colours and dither need more bits for each pixel than film does.
	bitrate := max(2_000_000, int(ceilingDensity*a.rate*float64(a.width*a.height)))
	size := picture{width: a.width, height: a.height, rate: a.rate, maxBitrate: bitrate, bufferBits: bitrate}
	for {
		encoder, err := build.softwareEncoder()
		if err != nil {
			return err
		}
		err = job.withAnimation(ctx, a, func(frames *ffmpeg.Stream) *ffmpeg.Stream {
			frames = chain(chain(frames, onWhite...), "scale=out_color_matrix=bt709:out_range=tv", "format=yuv420p")
			frames = chain(frames, label(probe.Color{Matrix: "bt709", Transfer: "bt709", Primaries: "bt709"})...)
			return writeOutput(job.output, []*ffmpeg.Stream{frames}, mp4Options(), ffmpeg.KwArgs{"c:v": encoder.name}, encoder.options(size, job.Threads))
		})
		if !build.learnFrom(err, encoder) {
			return err
		}
	}
}

// writeGIF reads the frames twice, first to choose the colours. One pass would hold them all in memory.
func (a animationEncode) writeGIF(ctx context.Context, job job) error {
	var files scratch
	defer files.remove()
	palette, err := files.write(filepath.Dir(job.output), func(io.Writer) error { return nil })
	if err != nil {
		return err
	}
	choosing := job
	choosing.Progress = func(float64) {}
	err = choosing.withAnimation(ctx, a, func(frames *ffmpeg.Stream) *ffmpeg.Stream {
		return writeOutput(palette, []*ffmpeg.Stream{chain(frames, "palettegen")}, ffmpeg.KwArgs{"format": "image2pipe", "c:v": "png"})
	})
	if err != nil {
		return err
	}
	return job.withAnimation(ctx, a, func(frames *ffmpeg.Stream) *ffmpeg.Stream {
		// An ordered dither stays put from frame to frame, so it neither shimmers nor swells the file.
		frames = ffmpeg.Filter([]*ffmpeg.Stream{frames, openInput(palette, ffmpeg.KwArgs{"format": "png_pipe"}).Video()},
			"paletteuse", ffmpeg.Args{"dither=bayer", "bayer_scale=4"})
		return writeOutput(job.output, []*ffmpeg.Stream{frames}, ffmpeg.KwArgs{"format": "gif"})
	})
}

// withAnimation runs ffmpeg on a graph that is built on the source's frames, as RGBA at a size and a steady rate.
func (j job) withAnimation(ctx context.Context, want animationEncode, build func(frames *ffmpeg.Stream) *ffmpeg.Stream) error {
	steady := fmt.Sprintf("fps=%f", want.rate)
	resize := []string{fmt.Sprintf("scale=%d:%d:flags=lanczos", want.width, want.height), "format=bgra", "setsar=1"}
	switch video := j.source.Video; {
	case video != nil:
		frames := chain(track(openInput(j.source.Path, decoderOptions(j)), video.Index), steady)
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

// filterFrames makes frames that are already chosen upright, standard in range and of a size.
func filterFrames(frames *ffmpeg.Stream, job job, width, height int) (_ *ffmpeg.Stream, cleanUp func(), err error) {
	video := *job.source.Video
	video.Timing, video.Interlaced = probe.Timing{}, false // shrinking blends the fields
	job.source.Video = &video
	return filterPicture(frames, job, picture{width: width, height: height})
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
	pixels, pipe := io.Pipe()
	played := make(chan error, 1)
	go func() {
		played <- playWebP(pipe, still{file, info}, rate)
		_ = pipe.Close()
	}()
	frames := ffmpeg.Input("pipe:0", ffmpeg.KwArgs{
		"format": "rawvideo", "pixel_format": "rgba", "video_size": fmt.Sprintf("%dx%d", info.Width, info.Height), "framerate": fmt.Sprintf("%f", rate),
	}).Video()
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
