package transcode

import (
	"context"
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

// apply tries hardware once. Software follows any failure, and aims lower for as long as the result is over the limit.
func (e encode) apply(ctx context.Context, job job) (probe.File, error) {
	build, err := job.runner.features.currentBuild()
	if err != nil {
		return probe.File{}, err
	}
	result, err := e.withHardware(ctx, job, build)
	if err == nil && e.rules.fits(result.Size) {
		return result, nil
	}
	const attempts, margin = 4, 0.93
	aim := e.rules.MaxBytes
	for range attempts {
		result, err := e.withSoftware(ctx, job, build)
		if err != nil || e.rules.fits(result.Size) {
			return result, err
		}
		aim = int64(margin * float64(aim) * float64(e.rules.MaxBytes) / float64(result.Size))
		if e, err = encodeWithin(job.source, e.rules, max(aim, 1)); err != nil {
			return probe.File{}, err
		}
	}
	return probe.File{}, errCannotShrink(job.source, e.rules)
}

// withSoftware holds the picture to its ceiling. Plans under different loose limits share a recipe on that promise.
func (e encode) withSoftware(ctx context.Context, job job, build build) (result probe.File, err error) {
	err = build.withSoftwareEncoder(func(software encoder) (err error) {
		result, err = e.attempt(ctx, job, build, software)
		return err
	})
	if err == nil && e.picture.unwatched && result.Video.Bytes > e.picture.mostBytes(job.source) {
		e.picture.unwatched = false
		return e.withSoftware(ctx, job, build)
	}
	return result, err
}

func (e encode) attempt(ctx context.Context, job job, build build, encoder encoder) (probe.File, error) {
	video := job.source.Video
	input := openSource(job.source, quickOpen(job.source), decoderOptions(job),
		decoderShortcuts(job.source, e.picture, encoder), withoutReservedColors(video, build))
	frames, cleanUp, err := filterPicture(track(input, video.Index), job, e.picture)
	if err != nil {
		return probe.File{}, err
	}
	defer cleanUp()
	frames = chain(frames, encoder.upload...)
	sounds, soundOptions := e.sound.streams(input, job.source)
	// Each frame keeps its own time: none is repeated to fill a pause, or moved onto a grid.
	timing := ffmpeg.KwArgs{"c:v": encoder.name, "enc_time_base:v": "1/90000", "fps_mode:v": "vfr"}
	if build.lacks(featureFPSMode) {
		timing["vsync"] = timing.PopString("fps_mode:v")
	}
	output := writeOutput(job.output, append([]*ffmpeg.Stream{frames}, sounds...),
		mp4Options(), soundOptions, timing, encoder.options(e.picture, job.Threads))
	if err := job.runFFmpeg(ctx, output, append(filterOptions(job.Threads, build), encoder.device...)...); err != nil {
		return probe.File{}, err
	}
	return checkVideo(ctx, job, expectation{e.picture.width, e.picture.height, e.sound.action != noSound})
}
