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

// IsEncrypted reports a track under Common Encryption or Apple's FairPlay.
func (t *Track) IsEncrypted() bool {
	for description := range t.table.Find("stsd").Skip(8).Children() {
		if slices.Contains([]string{"encv", "enca", "drmi", "drms"}, description.Type) {
			return true
		}
	}
	return false
}

// SoundFormat describes a sound track.
type SoundFormat struct {
	// Codec is ffmpeg's name for it.
	Codec                string
	Channels, SampleRate int
}

// soundHeader is the fixed part of a sound's description. From version 2 on its fields are placeholders.
type soundHeader struct{ version, channels, depth, rate int }

func (t *Track) soundHeader() (header soundHeader) {
	fields := t.description.Skip(8).Fields()
	header.version = int(fields.Uint(2))
	fields.Skip(6)
	header.channels, header.depth = int(fields.Uint(2)), int(fields.Uint(2))
	fields.Skip(4)
	header.rate = int(fields.Uint(2))
	return header
}

// pcmFrameSize is the bytes that one moment of a 16-bit PCM track takes, and zero for any other track.
func (t *Track) pcmFrameSize() int64 {
	if header := t.soundHeader(); (t.Format == "sowt" || t.Format == "twos") && header.version <= 1 && header.depth == 16 {
		return 2 * int64(header.channels)
	}
	return 0
}

// Sound describes an AAC-LC or little-endian 16-bit PCM track. It reports false for any other.
func (t *Track) Sound() (SoundFormat, bool) {
	switch header := t.soundHeader(); {
	case t.Format == "sowt":
		return SoundFormat{"pcm_s16le", header.channels, header.rate}, t.pcmFrameSize() > 0 && header.rate > 0
	case t.Format == "mp4a" && header.version <= 1:
		extensions := t.description.Skip(28 + 16*int64(header.version))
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
