package transcode

import (
	"context"
	"errors"
	"fmt"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// encode makes the picture anew.
type encode struct {
	picture picture
	sound   sound
	rules   videoRules
}

func newEncode(file probe.File, rules videoRules) (encode, error) {
	return encodeWithin(file, rules, rules.MaxBytes)
}

// encodeWithin shares out a number of bytes, where zero is no bound, among index, sound and picture.
func encodeWithin(file probe.File, rules videoRules, size int64) (encode, error) {
	var soundBitrate int
	var pictureBytes int64
	if size > 0 {
		const soundShare, leastSound = 0.2, 24000
		soundBitrate = max(leastSound, int(min(1e9, soundShare*8*float64(size)/max(file.Duration.Seconds(), 0.1))))
	}
	sound := chooseSound(file, rules, soundBitrate)
	if size > 0 {
		pictureBytes = max(1, size-size/50-sound.size(file)-indexSize(file))
	}
	picture, fits := newPicture(file, rules, pictureBytes)
	if !fits {
		return encode{}, errCannotShrink(file, rules)
	}
	return encode{picture: picture, sound: sound, rules: rules}, nil
}

func errCannotShrink(file probe.File, rules videoRules) error {
	return fmt.Errorf("%w: %s of video cannot be watchable in %s; trim it, or share a link to it",
		ErrTooLarge, file.Duration.Round(time.Second/10), sizeText(rules.MaxBytes))
}

func (e encode) recipe() string { return fmt.Sprintf("encode %v %+v", e.picture, e.sound) }

// apply encodes again, aiming lower, for as long as the result is over the limit.
func (e encode) apply(ctx context.Context, job job) (probe.File, error) {
	const attempts = 4
	aim := e.rules.MaxBytes
	for range attempts {
		result, err := e.withSoftware(ctx, job)
		if err != nil || e.rules.fits(result.Size) {
			return result, err
		}
		aim = int64(0.93 * float64(aim) * float64(e.rules.MaxBytes) / float64(result.Size))
		if e, err = encodeWithin(job.source, e.rules, max(aim, 1)); err != nil {
			return probe.File{}, err
		}
	}
	return probe.File{}, errCannotShrink(job.source, e.rules)
}

// withSoftware tries the best way first, and learns from each failure that names something this ffmpeg lacks.
func (e encode) withSoftware(ctx context.Context, job job) (probe.File, error) {
	build, err := job.runner.features.currentBuild()
	if err != nil {
		return probe.File{}, err
	}
	for {
		encoder, err := build.softwareEncoder()
		if err != nil {
			return probe.File{}, err
		}
		result, err := e.attempt(ctx, job, build, encoder)
		if !build.learnFrom(err, encoder) {
			return result, err
		}
	}
}

// The features that not every ffmpeg has, besides encoders.
const (
	featureFPSMode = "fps_mode" // from 5.1; the option that it replaces is gone in 9
)

// learnFrom reports whether a failure taught something new, so that another attempt will differ.
func (b build) learnFrom(err error, tried encoder) bool {
	failure, failed := errors.AsType[ffmpegError](err)
	if !failed {
		return false
	}
	for feature, phrases := range map[string][]string{
		featureFPSMode: {"Unrecognized option 'fps_mode"},
		tried.name:     {"Unknown encoder '" + tried.name, "Unrecognized option 'x264-params", "Unrecognized option 'crf"},
	} {
		if failure.says(phrases...) && !b.lacks(feature) {
			b.learn(feature, false)
			return true
		}
	}
	return false
}

func (e encode) attempt(ctx context.Context, job job, build build, encoder encoder) (probe.File, error) {
	video := job.source.Video
	input := openInput(job.source.Path, quickOpen(job.source), decoderOptions(job))
	frames, cleanUp, err := filterPicture(track(input, video.Index), job, e.picture)
	if err != nil {
		return probe.File{}, err
	}
	defer cleanUp()
	sounds, soundOptions := e.sound.streams(input, job.source)
	// Each frame keeps its own time: none is repeated to fill a pause, or moved onto a grid.
	timing := ffmpeg.KwArgs{"c:v": encoder.name, "enc_time_base:v": "1/90000", "fps_mode:v": "vfr"}
	if build.lacks(featureFPSMode) {
		timing["vsync"] = timing.PopString("fps_mode:v")
	}
	output := writeOutput(job.output, append([]*ffmpeg.Stream{frames}, sounds...),
		mp4Options(), soundOptions, timing, encoder.options(e.picture, job.Threads))
	if err := job.runFFmpeg(ctx, output, "-filter_complex_threads", "1"); err != nil {
		return probe.File{}, err
	}
	return checkVideo(ctx, job, expectation{e.picture.width, e.picture.height, e.sound.action != noSound})
}

func decoderOptions(job job) ffmpeg.KwArgs {
	video := job.source.Video
	options := ffmpeg.KwArgs{"threads": job.Threads}
	if video.Rotation%90 == 0 {
		// Turning the picture after it has been shrunk is cheaper.
		options["noautorotate"] = ""
	}
	if decoder := map[string]string{"vp8": "libvpx", "vp9": "libvpx-vp9"}[video.Codec]; video.Alpha && decoder != "" {
		// ffmpeg's own decoders skip the alpha plane, and would show what it hides.
		options["c:v"] = decoder
	}
	return options
}
