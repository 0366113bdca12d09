package transcode

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"

	ffmpeg "github.com/u2takey/ffmpeg-go"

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
	return build.withSoftwareEncoder(func(software encoder) error {
		return job.withAnimation(ctx, a, func(frames *ffmpeg.Stream) *ffmpeg.Stream {
			frames = chain(chain(frames, onWhite...), "scale=out_color_matrix=bt709:out_range=tv", "format=yuv420p")
			frames = chain(frames, label(probe.Color{Matrix: "bt709", Transfer: "bt709", Primaries: "bt709"})...)
			return writeOutput(job.output, []*ffmpeg.Stream{frames}, mp4Options(), ffmpeg.KwArgs{"c:v": software.name}, software.options(size, job.Threads))
		})
	})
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
