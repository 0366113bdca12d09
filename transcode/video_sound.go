package transcode

import (
	"fmt"
	"slices"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// sound is what becomes of a video's sound.
type sound struct {
	action soundAction
	// These describe the AAC that is made.
	channels, sampleRate, bitrate int
}

type soundAction string

const (
	noSound     soundAction = ""
	copySound   soundAction = "copy"
	encodeSound soundAction = "encode"
	addSilence  soundAction = "silence"
)

// inSync is the most that sound may lead or trail the picture unnoticed.
const inSync = 40 * time.Millisecond

// chooseSound copies sound that is fine and within maxBitrate, where zero is no bound.
func chooseSound(file probe.File, rules videoRules, maxBitrate int) sound {
	audio := file.Audio
	switch {
	case audio == nil && rules.needsSound:
		return sound{action: addSilence, channels: 1, sampleRate: 48000, bitrate: 8000}
	case audio == nil:
		return sound{}
	}
	made := sound{action: encodeSound, channels: min(audio.Channels, 2), sampleRate: 48000}
	made.bitrate = tighter(32000+48000*made.channels, maxBitrate)
	if slices.Contains([]int{32000, 44100}, audio.SampleRate) {
		made.sampleRate = audio.SampleRate
	}
	if made.bitrate < 48000 {
		made.channels, made.sampleRate = 1, 32000
	}
	// Some players ignore edit lists, so a late start is filled with real silence.
	startsLate := audio.Start-file.Video.Timing.Start > inSync
	copied := sound{action: copySound}
	if len(soundFaults(audio)) > 0 || audio.Edited || startsLate || maxBitrate > 0 && copied.size(file) > int64(float64(maxBitrate)/8*file.Duration.Seconds()) {
		return made
	}
	return copied
}

// size estimates the bytes of the sound in the result.
func (s sound) size(file probe.File) int64 {
	if s.action == copySound {
		return file.Audio.Bytes
	}
	return int64(1.03 * float64(s.bitrate) / 8 * file.Duration.Seconds())
}

// streams returns the sound to map, if any, and its output options.
func (s sound) streams(input *ffmpeg.Stream, file probe.File) ([]*ffmpeg.Stream, ffmpeg.KwArgs) {
	// The fast coder takes a third of the time, and at these bitrates sounds the same.
	options := ffmpeg.KwArgs{"c:a": "aac", "aac_coder": "fast", "b:a": s.bitrate, "ac": s.channels, "ar": s.sampleRate}
	switch s.action {
	case copySound:
		return []*ffmpeg.Stream{track(input, file.Audio.Index)}, ffmpeg.KwArgs{"c:a": "copy"}
	case encodeSound:
		// Follow the timestamps: fill a late start or a gap with silence, and drop what overlaps.
		options["filter:a"] = fmt.Sprintf("aresample=async=1:first_pts=0:min_hard_comp=%g", inSync.Seconds())
		if file.Audio.Channels > 8 {
			// ffmpeg has no way to mix so many down, and a recorder puts its own mix first.
			options["filter:a"] = fmt.Sprint("pan=stereo|c0=c0|c1=c1,", options["filter:a"])
		}
		return []*ffmpeg.Stream{track(input, file.Audio.Index)}, options
	case addSilence:
		silence := fmt.Sprintf("anullsrc=r=%d:cl=mono,atrim=duration=%f", s.sampleRate, file.Duration.Seconds())
		return []*ffmpeg.Stream{ffmpeg.Input(silence, ffmpeg.KwArgs{"f": "lavfi"}).Audio()}, options
	}
	return nil, nil
}

func track(input *ffmpeg.Stream, index int) *ffmpeg.Stream { return input.Get(fmt.Sprint(index)) }
