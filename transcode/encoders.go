package transcode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	ffmpeg "github.com/u2takey/ffmpeg-go"
)

// encoder is one way to make H.264.
type encoder struct {
	name    string
	options func(p picture, threads int) ffmpeg.KwArgs

	// For hardware: the -hwaccel that goes with it, the global arguments that open it, and the filters that hand it frames.
	decoder        string
	device, upload []string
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

// Encoder names the H.264 encoders that an encode will try, and the build of ffmpeg, for a cache key.
// It starts no program, so until a first encode or [Runner.TryEncoders] it may name one that turns out not to work.
func (r *Runner) Encoder(context.Context) (string, error) {
	build, err := r.features.currentBuild()
	if err != nil {
		return "", err
	}
	// A build without an encoder can still remux.
	software, _ := build.softwareEncoder()
	names := cmp.Or(software.name, "no H.264 encoder")
	if hardware := r.hardware.remaining(build); len(hardware) > 0 {
		names = hardware[0].name + ", else " + names
	}
	return fmt.Sprintf("%s in %s (build %s)", names, build.path, build.id), nil
}

// TryEncoders is [Runner.Encoder] for a diagnosis: it first encodes a few frames, to be sure of its answer.
// Hardware that failed before gets another trial. It fails if this ffmpeg cannot make H.264 in software.
func (r *Runner) TryEncoders(ctx context.Context) (string, error) {
	build, err := r.features.currentBuild()
	if err != nil {
		return "", err
	}
	build.forget()
	if err := build.withSoftwareEncoder(func(software encoder) error { return software.try(ctx) }); err != nil {
		return "", err
	}
	r.hardware.working(ctx, build)
	return r.Encoder(ctx)
}

// withSoftwareEncoder tries the best way first, and again after each failure that names something this ffmpeg lacks.
func (b build) withSoftwareEncoder(attempt func(encoder) error) error {
	for {
		software, err := b.softwareEncoder()
		if err != nil {
			return err
		}
		if err := attempt(software); !b.learnFrom(err, software) {
			return err
		}
	}
}

// The features, besides encoders, that not every ffmpeg has.
const (
	featureFPSMode        = "fps_mode"        // an option from 5.1; the one that it replaces is gone in 9
	featureReservedColors = "reserved colors" // version 7 stops at frames with a reserved colour tag
	featureSlowGather     = "slowgather"      // a processor flag that only builds for x86 know
)

// learnFrom reports whether a failure taught something new, so that another attempt will differ.
func (b build) learnFrom(err error, tried encoder) bool {
	failure, failed := errors.AsType[ffmpegError](err)
	if !failed {
		return false
	}
	for feature, phrases := range map[string][]string{
		featureFPSMode:        {"Unrecognized option 'fps_mode"},
		featureReservedColors: {"Invalid color space"},
		featureSlowGather:     {featureSlowGather},
		// An option is unrecognised when no encoder in the build has it.
		tried.name: {"Unknown encoder '" + tried.name, "Unrecognized option 'x264-params", "Unrecognized option 'crf", "Unrecognized option 'preset"},
	} {
		if failure.says(phrases...) && !b.lacks(feature) {
			b.learn(feature, false)
			return true
		}
	}
	return false
}

// x264Options starts from the veryfast preset, drops the searches that cost more time than they save bits,
// and spends some bits instead. The look-ahead stays: the faster presets lose far more without it.
func x264Options(p picture, threads int) ffmpeg.KwArgs {
	partitions := "i8x8"
	if p.shrunk {
		partitions = "none" // small blocks between key frames pay off only at the source's own size
	}
	params := []string{
		// The smallest motion search. The psychovisual tuning needs a finer one to pay off.
		"me=dia", "subme=1", "chroma-me=0", "partitions=" + partitions, "psy=0",
		// A fixed pattern of frames, not one found by trial. B-frames are the cheapest to make.
		"bframes=5", "b-adapt=0", "scenecut=0", "weightp=0", "weightb=0",
		// So coarse a search leaves the neighbouring blocks a poor guide to a B-frame's motion.
		"direct=temporal",
		// These cost no time. They put bits into what stays on screen, flat areas, colour and faint texture.
		"rc-lookahead=30", "qcomp=0.5", "aq-mode=2", "aq-strength=0.8", "chroma-qp-offset=-2", "no-dct-decimate=1",
		// Else the H.264 level is chosen for the source's declared rate, which can be thousands.
		fmt.Sprintf("fps=%.3f", p.rate),
	}
	quality := "21"
	if p.toneMapped {
		quality = "23.5" // the added contrast would otherwise double the size
	}
	options := ffmpeg.KwArgs{
		"preset": "veryfast", "profile:v": "high", "crf": quality, "x264-params": strings.Join(params, ":"),
		"threads:v": threads * 3 / 2, // they wait on one another part of the time
	}
	if !p.unwatched {
		options["maxrate"], options["bufsize"] = p.maxBitrate, p.bufferBits
	}
	return options
}

func openH264Options(p picture, threads int) ffmpeg.KwArgs {
	return ffmpeg.KwArgs{"b:v": p.averageBitrate(), "maxrate": p.maxBitrate, "g": p.keyframeInterval(), "profile:v": "high", "threads:v": threads}
}
