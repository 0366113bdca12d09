package transcode

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	ffmpeg "github.com/u2takey/ffmpeg-go"
)

// encoder is one way to make H.264.
type encoder struct {
	name    string
	options func(p picture, threads int) ffmpeg.KwArgs
}

// softwareEncoders are in order of preference. Builds without GPL code have only the second.
var softwareEncoders = []encoder{
	{name: "libx264", options: x264Options},
	{name: "libopenh264", options: openH264Options},
}

var errNoEncoder = fmt.Errorf("%w: this ffmpeg has neither libx264 nor libopenh264; install a build with one of them", ErrUnsupported)

func (b build) softwareEncoder() (encoder, error) {
	for _, candidate := range softwareEncoders {
		if !b.lacks(candidate.name) {
			return candidate, nil
		}
	}
	return encoder{}, errNoEncoder
}

// Encoder names the H.264 encoder and the build of ffmpeg that the next encode will try, for a cache key.
// It starts no program, so until a first encode it may name an encoder that then turns out to be missing.
func (r *Runner) Encoder(context.Context) (string, error) {
	build, err := r.features.currentBuild()
	if err != nil {
		return "", err
	}
	// A build without an encoder can still remux.
	chosen, _ := build.softwareEncoder()
	return fmt.Sprintf("%s in %s (build %s)", cmp.Or(chosen.name, "no H.264 encoder"), build.path, build.id), nil
}

func x264Options(p picture, threads int) ffmpeg.KwArgs {
	params := []string{
		"me=dia", "partitions=i8x8", "weightp=0", "b-adapt=0", "scenecut=0",
		fmt.Sprintf("fps=%.3f", p.rate),
	}
	return ffmpeg.KwArgs{
		"preset": "veryfast", "profile:v": "high", "crf": "20", "x264-params": strings.Join(params, ":"),
		"maxrate": p.maxBitrate, "bufsize": p.bufferBits, "threads:v": cmp.Or(threads, runtime.GOMAXPROCS(0)),
	}
}

func openH264Options(p picture, threads int) ffmpeg.KwArgs {
	return ffmpeg.KwArgs{"b:v": p.averageBitrate(), "maxrate": p.maxBitrate, "coder": "cabac", "threads:v": threads}
}
