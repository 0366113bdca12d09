package mp4

import (
	"slices"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/h264"
)

// hdrBoxes describe the light that a picture was made for.
var hdrBoxes = []string{"mdcv", "clli", "amve", "SmDm", "CoLL"}

// extensions holds the boxes that follow the fixed fields of a picture's description.
func (t *Track) extensions() bmff.Box { return t.description.Skip(78) }

// H264 returns the parameter set of an H.264 track, completed with what the boxes say of colour and shape.
// It reports false for any other track, and where the two disagree or more than one set applies.
func (t *Track) H264() (h264.SPS, bool) {
	config := t.extensions().Find("avcC").Skip(5).Fields()
	if t.Format != "avc1" || config.Uint(1)&0x1f != 1 {
		return h264.SPS{}, false
	}
	sps, err := h264.ParseSPS(config.Bytes(int(config.Uint(2))))
	shape := t.extensions().Find("pasp").Fields()
	across, down := shape.Uint(4), shape.Uint(4)
	sps.SquarePixels = sps.SquarePixels && across == down && t.Width == sps.Width && t.Height == sps.Height
	agree := t.addColour(&sps)
	return sps, err == nil && agree
}

func (t *Track) addColour(sps *h264.SPS) (agree bool) {
	colour := t.extensions().Find("colr").Fields()
	kind := colour.Code()
	if kind != "nclx" && kind != "nclc" {
		return true
	}
	for _, code := range []*int{&sps.Primaries, &sps.Transfer, &sps.Matrix} {
		stated := int(colour.Uint(2))
		if *code == h264.Unspecified {
			*code = stated
		} else if stated != *code && stated != h264.Unspecified {
			return false
		}
	}
	return kind == "nclc" || colour.Uint(1)>>7 == 1 == sps.FullRange
}

// HasHDRMetadata reports boxes that describe a mastering display, light levels or a viewing environment.
func (t *Track) HasHDRMetadata() bool {
	return slices.ContainsFunc(hdrBoxes, func(kind string) bool { return t.extensions().Find(kind).Exists() })
}

// SoundFormat describes a sound track.
type SoundFormat struct {
	// Codec is ffmpeg's name for it.
	Codec                string
	Channels, SampleRate int
}

// Sound describes an AAC-LC or 16-bit PCM track. It reports false for any other.
func (t *Track) Sound() (SoundFormat, bool) {
	fields := t.description.Skip(8).Fields()
	version := fields.Uint(2)
	fields.Skip(6)
	channels, depth := int(fields.Uint(2)), fields.Uint(2)
	fields.Skip(4)
	rate := int(fields.Uint(2))
	switch {
	case version > 1:
		return SoundFormat{}, false
	case t.Format == "sowt":
		return SoundFormat{"pcm_s16le", channels, rate}, depth == 16 && channels > 0 && rate > 0
	case t.Format == "mp4a":
		extensions := t.description.Skip(28 + 16*int64(version))
		if wave := extensions.Find("wave"); wave.Exists() {
			extensions = wave
		}
		return readAAC(extensions.Find("esds").Skip(4).Fields())
	}
	return SoundFormat{}, false
}

// readAAC reads an elementary stream descriptor (ISO 14496-1) down to its audio configuration.
func readAAC(fields *bmff.Fields) (SoundFormat, bool) {
	const mpeg4Audio, lowComplexity = 0x40, 2
	enter := func(tag uint64) bool {
		found := fields.Uint(1) == tag
		for more := true; more; {
			more = fields.Uint(1)&0x80 != 0 // the length, seven bits at a time
		}
		return found
	}
	if !enter(3) || fields.Uint(3)&0xe0 != 0 || !enter(4) || fields.Uint(1) != mpeg4Audio {
		return SoundFormat{}, false
	}
	fields.Skip(12) // stream type, buffer size, bitrates
	if !enter(5) {
		return SoundFormat{}, false
	}
	config := int(fields.Uint(2))
	object, rate, channels := config>>11, config>>7&0xf, config>>3&0xf
	// A lower rate may be the core of HE-AAC, which only decoding reveals.
	rates := []int{96000, 88200, 64000, 48000, 44100, 32000}
	if object != lowComplexity || rate >= len(rates) || channels < 1 || channels > 6 {
		return SoundFormat{}, false
	}
	return SoundFormat{"aac", channels, rates[rate]}, true
}
