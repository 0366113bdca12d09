package transcode

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/probe"
)

// audioFormat is a container with the one codec that phones expect in it.
type audioFormat struct {
	mime, extension string
	// muxer writes it, and demuxer is what [probe.Container] calls it.
	muxer, demuxer string
	// codec is a prefix of ffmpeg's name for it. encoder is empty for a format that is never made.
	codec, encoder string
	// leastBitrate is where speech starts to suffer.
	leastBitrate int
}

var (
	formatM4A  = audioFormat{"audio/mp4", ".m4a", "ipod", "mp4", "aac", "aac", 24000}
	formatADTS = audioFormat{"audio/aac", ".aac", "adts", "aac", "aac", "aac", 24000}
	formatMP3  = audioFormat{"audio/mpeg", ".mp3", "mp3", "mp3", "mp3", "libmp3lame", 32000}
	formatOgg  = audioFormat{"audio/ogg; codecs=opus", ".ogg", "ogg", "ogg", "opus", "libopus", 12000}
	formatWebM = audioFormat{"audio/webm; codecs=opus", ".webm", "webm", "matroska", "opus", "libopus", 12000}

	// Each list is in order of preference.
	voiceFormats = []audioFormat{formatOgg, formatM4A, formatADTS, formatWebM, formatMP3}
	audioFormats = []audioFormat{
		formatM4A, formatMP3, formatADTS, formatOgg, formatWebM,
		{mime: "audio/wav", extension: ".wav", muxer: "wav", demuxer: "wav", codec: "pcm_"},
		{mime: "audio/flac", extension: ".flac", muxer: "flac", demuxer: "flac", codec: "flac"},
		{mime: "audio/amr", extension: ".amr", muxer: "amr", demuxer: "amr", codec: "amr_"},
	}
)

func (f audioFormat) takes(audio *probe.Audio) bool { return strings.HasPrefix(audio.Codec, f.codec) }

// holds reports that a file is in this format already.
func (f audioFormat) holds(file probe.File) bool {
	return file.Kind == probe.KindAudio && file.Audio != nil && f.takes(file.Audio) &&
		file.Container.Format == f.demuxer && file.MIME != "audio/x-matroska"
}

// audioMIME adds the codec where chats ask for it.
func audioMIME(file probe.File) string {
	if i := slices.IndexFunc(audioFormats, func(f audioFormat) bool { return f.holds(file) }); i >= 0 {
		return audioFormats[i].mime
	}
	return file.MIME
}

func planAudio(file probe.File, limits Limits) (Plan, error) {
	if file.Unprobed {
		return planUnprobedAudio(file)
	}
	return audioAim{form: FormAudio, rule: limits.rule(FormAudio), formats: audioFormats, channels: 2, bitratePerChannel: 80000}.plan(file)
}

func planVoice(file probe.File, limits Limits) (Plan, error) {
	hasVoice := slices.ContainsFunc(voiceFormats, func(f audioFormat) bool { return limits.support(FormVoice, f.mime) >= Converted })
	switch {
	case file.Kind != probe.KindAudio && file.Kind != probe.KindVideo:
		return Plan{}, fmt.Errorf("%w: %s has no sound to make a voice note of", ErrUnsupported, file.MIME)
	case file.Unprobed:
		return Plan{}, fmt.Errorf("%w, so no voice note can be made; %s", probe.ErrNoFFmpeg, probe.InstallHint())
	case !hasVoice:
		plan, err := planAudio(file, limits)
		plan.warn(limits.name() + " takes no voice note that ffmpeg can make, so it goes as ordinary audio")
		return plan, err
	}
	return audioAim{form: FormVoice, rule: limits.rule(FormVoice), formats: voiceFormats, channels: 1, bitratePerChannel: 48000}.plan(file)
}

// audioAim is what a chat wants of a sound in one form.
type audioAim struct {
	form                        Form
	rule                        Rule
	formats                     []audioFormat
	channels, bitratePerChannel int
}

func (a audioAim) plan(file probe.File) (Plan, error) {
	audio := file.Audio
	switch {
	case audio == nil || audio.Codec == "":
		return Plan{}, fmt.Errorf("%w: the file has no sound that ffmpeg can decode; send it as a file", ErrUnsupported)
	case a.rule.MaxDuration > 0 && file.Duration > a.rule.MaxDuration:
		return Plan{}, fmt.Errorf("%w: the sound lasts %s and this chat takes %s as %s; trim it, or send it as a file",
			ErrTooLarge, file.Duration.Round(time.Second), a.rule.MaxDuration, a.form)
	}
	format, copyable := a.choose(file)

	var reasons faults
	reasons.note(!format.takes(audio), "audio-codec", "audio codec %s", audio.Codec)
	reasons.note(format.takes(audio) && !format.holds(file), "container", "container %s", file.Container.Format)
	reasons.note(audio.Channels > a.channels, "audio-channels", "%d audio channels", audio.Channels)
	reasons.note(file.Container.ExtraTracks > 1, codeExtraTracks, "extra tracks") // one is a cover
	reasons.note(file.Container.Fragmented, "fragmented", "fragmented MP4")
	reasons.note(file.HasLocation, codeLocation, "location metadata")
	reasons.overLimit(file.Size, a.rule.MaxBytes)

	plan := Plan{Source: file, Action: ActionNone, Reasons: reasons, Form: a.form, MIME: format.mime}
	if !hasExtension(file.Path, format.extension) {
		plan.Extension = format.extension
	}
	switch {
	case len(reasons) == 0:
	case copyable:
		plan.Action, plan.fix = ActionRemux, audioFix{format: format, maxBytes: a.rule.MaxBytes}
	default:
		encoded, err := a.encode(file, format)
		if err != nil {
			return Plan{}, err
		}
		plan.Action, plan.fix = ActionEncode, encoded
	}
	return plan, nil
}

// choose prefers the file's own format, then one that its sound can be copied into, then one to encode.
func (a audioAim) choose(file probe.File) (_ audioFormat, copyable bool) {
	audio := file.Audio
	plain := audio.Channels <= a.channels
	// A new container adds a few bytes to each packet.
	fitsAsItIs, fitsRewrapped := within(file.Size, a.rule.MaxBytes), within(audio.Bytes+audio.Bytes/10, a.rule.MaxBytes)
	// A voice note goes in the network's own format. Other audio is left for the bridge to pass on.
	leastToKeep := map[Form]Support{FormAudio: Converted, FormVoice: Supported}[a.form]
	for _, choice := range []struct {
		least    Support
		copyable bool
		suits    func(audioFormat) bool
	}{
		{leastToKeep, true, func(f audioFormat) bool { return plain && fitsAsItIs && f.holds(file) }},
		{Supported, true, func(f audioFormat) bool { return plain && fitsRewrapped && f.takes(audio) && f.encoder != "" }},
		{Supported, false, func(f audioFormat) bool { return f.encoder != "" }},
		{Converted, false, func(f audioFormat) bool { return f.encoder != "" }},
	} {
		for _, format := range a.formats {
			if choice.suits(format) && a.rule.Accepts(format.mime) >= choice.least {
				return format, choice.copyable
			}
		}
	}
	return formatM4A, false
}

func (a audioAim) encode(file probe.File, format audioFormat) (audioFix, error) {
	encoded := audioFix{format: format, channels: min(file.Audio.Channels, a.channels), maxBytes: a.rule.MaxBytes}
	encoded.bitrate = encoded.channels * a.bitratePerChannel
	if format.codec == "opus" {
		encoded.bitrate = encoded.bitrate * 2 / 3
	}
	if a.rule.MaxBytes > 0 {
		const headers, usable = 2000, 0.88
		budget := usable * 8 * float64(a.rule.MaxBytes-headers) / max(file.Duration.Seconds(), 0.1)
		encoded.bitrate = int(min(float64(encoded.bitrate), budget))
	}
	if encoded.bitrate < format.leastBitrate {
		return audioFix{}, fmt.Errorf("%w: %s of sound does not fit in %s; trim it, or share a link to it",
			ErrTooLarge, file.Duration.Round(time.Second), sizeText(a.rule.MaxBytes))
	}
	if encoded.bitrate < 64000 {
		encoded.channels = 1
	}
	// Opus has only the one rate. For the others a low bitrate goes further at a low rate.
	switch encoded.sampleRate = 48000; {
	case format.codec == "opus":
	case encoded.bitrate < 48000:
		encoded.sampleRate = 24000
	case file.Audio.SampleRate == 44100:
		encoded.sampleRate = 44100
	}
	return encoded, nil
}
