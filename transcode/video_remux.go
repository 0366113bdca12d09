package transcode

import (
	"context"
	"errors"
	"fmt"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// remux copies the picture into a clean MP4.
type remux struct {
	sound sound
	// size estimates the result's, erring high.
	size  int64
	rules videoRules
}

func newRemux(file probe.File, rules videoRules) remux {
	sound := chooseSound(file, rules, 0)
	return remux{sound: sound, size: file.Video.Bytes + sound.size(file) + indexSize(file), rules: rules}
}

func (r remux) recipe() string { return fmt.Sprintf("remux %+v", r.sound) }

func (r remux) apply(ctx context.Context, job job) (probe.File, error) {
	video := job.source.Video
	input := openSource(job.source, quickOpen(job.source))
	sounds, soundOptions := r.sound.streams(input, job.source)
	streams := append([]*ffmpeg.Stream{track(input, video.Index)}, sounds...)
	copying := ffmpeg.KwArgs{"c:v": "copy"}
	if video.CameraData {
		copying["bsf:v"] = "filter_units=remove_types=6" // SEI messages
	}
	err := job.runFFmpeg(ctx, writeOutput(job.output, streams, mp4Options(), soundOptions, copying))
	var result probe.File
	if err == nil {
		result, err = checkVideo(ctx, job, expectation{video.Width, video.Height, r.sound.action != noSound})
	}
	if err == nil && r.rules.fits(result.Size) || err != nil && !errors.Is(err, probe.ErrBadMedia) {
		return result, err
	}
	// Some streams decode well and still cannot be copied.
	encoded, err := newEncode(job.source, r.rules)
	if err != nil {
		return probe.File{}, err
	}
	if job.EncodingInstead != nil {
		job.EncodingInstead()
	}
	return encoded.apply(ctx, job)
}

func mp4Options() ffmpeg.KwArgs {
	return ffmpeg.KwArgs{
		"format":     "mp4",
		"movflags":   "+faststart", // the index first, so that a preview needs only the start
		"write_tmcd": "0",          // else a timecode track is rebuilt from the tags
		// Before version 5 the default is too short for a picture that starts long after the sound.
		"max_muxing_queue_size": "4096",
	}
}
