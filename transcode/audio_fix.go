package transcode

import (
	"context"
	"fmt"
	"maps"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// audioFix writes one sound track, and no tags, in a format.
type audioFix struct {
	format audioFormat
	// bitrate is zero when the sound is copied.
	bitrate, channels, sampleRate int
	maxBytes                      int64
}

func (a audioFix) recipe() string {
	return fmt.Sprintf("audio %s %d %d %d", a.format.muxer, a.bitrate, a.channels, a.sampleRate)
}

func (a audioFix) apply(ctx context.Context, job job) (probe.File, error) {
	source := job.source.Audio
	sound := []*ffmpeg.Stream{track(openSource(job.source), source.Index)}
	if err := job.runFFmpeg(ctx, writeOutput(job.output, sound, a.options())); err != nil {
		return probe.File{}, explainDamage(err, "sound")
	}
	result, err := checkCleaned(ctx, job)
	if err != nil {
		return probe.File{}, err
	}
	// An MP3's stated length can be a guess.
	if lost := lostSound(source.Duration, result.Duration); lost > 0 && job.source.Container.Format != "mp3" {
		return probe.File{}, explainDamage(fmt.Errorf("%w: it ends %s early", probe.ErrBadMedia, lost), "sound")
	}
	if !within(result.Size, a.maxBytes) {
		return probe.File{}, fmt.Errorf("%w: converted, the sound is %s and the limit is %s; trim it, or share a link to it",
			ErrTooLarge, sizeText(result.Size), sizeText(a.maxBytes))
	}
	result.MIME = a.format.mime
	return result, nil
}

// lostSound returns how much shorter a sound has become, or zero if that is within what padding and rounding explain.
// ffmpeg stops at damage, and still exits with success.
func lostSound(before, after time.Duration) time.Duration {
	if before-after <= time.Second/2+before/20 {
		return 0
	}
	return (before - after).Round(time.Second / 10)
}

func (a audioFix) options() ffmpeg.KwArgs {
	options := ffmpeg.KwArgs{"format": a.format.muxer, "c:a": "copy"}
	if a.format == formatM4A {
		options["movflags"] = "+faststart"
	}
	if a.bitrate == 0 {
		return options
	}
	maps.Copy(options, ffmpeg.KwArgs{"c:a": a.format.encoder, "b:a": a.bitrate, "ac": a.channels, "ar": a.sampleRate})
	switch a.format.codec {
	case "aac":
		options["aac_coder"] = "fast"
	case "mp3":
		options["abr"] = 1 // a constant rate is rounded to one of a few, upwards too
	case "opus":
		// A bounded rate keeps the size known. Phones record long packets, and iPhones are said to need them.
		options["vbr"], options["frame_duration"], options["compression_level"] = "constrained", 60, 5
	}
	return options
}
