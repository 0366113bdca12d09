package transcode

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	mib = 1 << 20
	mb  = 1_000_000
)

type network struct {
	name, label string
	// aliases are other names for it, in lower-case letters only.
	aliases string
	rules   func() map[Form]Rule
}

// networks holds what each network's Matrix bridge advertises, or else what Beeper Desktop assumes.
var networks = []network{
	{"whatsapp", "WhatsApp", "wa whatsappbusiness", whatsAppRules},
	{"signal", "Signal", "", signalRules},
	{"telegram", "Telegram", "tg telegramgo", telegramRules},
	{"messenger", "Messenger", "facebook facebookgo facebookmessenger fb meta", messengerRules},
	{"instagram", "Instagram", "instagramgo ig", instagramRules},
	{"discord", "Discord", "discordgo", discordRules},
	{"slack", "Slack", "slackgo", slackRules},
	{"gmessages", "Google Messages", "googlemessages androidmessages rcs", googleMessagesRules},
	{"x", "X", "twitter twitterx xtwitter", xRules},
	{"linkedin", "LinkedIn", "", linkedInRules},
	{"imessage", "iMessage", "imessagego imessagecloud applemessages", iMessageRules},
	{"googlechat", "Google Chat", "gchat hangouts", func() map[Form]Rule { return commonRules(200*mib, 200*mib) }},
	{"sms", "SMS", "mms smsmms androidsms gvoice googlevoice", func() map[Form]Rule { return commonRules(20*mib, 100*mb) }},
	{"matrix", "Matrix", "beeper beepermatrix hungryserv", func() map[Form]Rule { return commonRules(100*mb, 100*mb) }},
}

// Networks lists the names of the networks that [LimitsFor] knows.
func Networks() []string {
	names := make([]string, len(networks))
	for i, known := range networks {
		names[i] = known.name
	}
	return names
}

// LimitsFor returns what a network accepts. It takes a name from [Networks], a display name such as
// "Google Messages" or "Twitter", or a Beeper bridge type such as "facebookgo", in any case.
// A chat's own published limits are better where there are any. The caller may change the result.
func LimitsFor(network string) (Limits, bool) {
	known, ok := findNetwork(network)
	if !ok {
		return Limits{}, false
	}
	return Limits{Network: known.name, Rules: known.rules()}, true
}

func findNetwork(name string) (network, bool) {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	key := strings.TrimPrefix(strings.Join(words, ""), "local")
	for _, known := range networks {
		if key == known.name || slices.Contains(strings.Fields(known.aliases), key) {
			return known, true
		}
	}
	return network{}, false
}

// takes builds a rule with no caption from a family and its subtypes. A leading "~" marks a
// subtype that the bridge converts.
func takes(maxBytes int64, family string, subtypes ...string) Rule {
	rule := Rule{MIMETypes: map[string]Support{}, MaxBytes: maxBytes, Caption: Dropped}
	return rule.also(family, subtypes...)
}

func (r Rule) also(family string, subtypes ...string) Rule {
	for _, listed := range subtypes {
		support := Supported
		subtype, converted := strings.CutPrefix(listed, "~")
		if converted {
			support = Converted
		}
		r.MIMETypes[family+"/"+subtype] = support
	}
	return r
}

func (r Rule) captioned(maxLength int) Rule {
	r.Caption, r.MaxCaptionLength = Supported, maxLength
	return r
}

func (r Rule) lasting(limit time.Duration) Rule {
	r.MaxDuration = limit
	return r
}

func whatsAppRules() map[Form]Rule {
	const size, caption = 2000 * mib, 65536
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4", "3gpp", "~webm", "~quicktime").captioned(caption),
		FormImage: takes(size, "image", "jpeg", "~png", "~webp").captioned(caption),
		FormAudio: takes(size, "audio", "mpeg", "mp4", "ogg", "aac", "amr"),
		FormVoice: takes(size, "audio", "ogg; codecs=opus"),
		FormGIF:   takes(size, "video", "mp4").also("image", "~gif").captioned(caption),
		FormFile:  takes(size, "*", "*").captioned(caption),
	}
}

func signalRules() map[Form]Rule {
	const size, caption = 100 * mib, 2000
	image := takes(size, "image", "jpeg", "png", "gif", "webp", "bmp", "avif").captioned(caption)
	image.MaxWidth, image.MaxHeight = 4096, 4096
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4", "webm", "ogg").captioned(caption),
		FormImage: image,
		FormAudio: takes(size, "audio", "aac", "mpeg", "flac"),
		FormVoice: takes(size, "audio", "aac", "~ogg").lasting(time.Hour),
		FormGIF:   takes(size, "image", "gif").also("video", "mp4").captioned(caption),
		FormFile:  takes(size, "*", "*").captioned(caption),
	}
}

func telegramRules() map[Form]Rule {
	const size, caption = 2048 * mib, 1024
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4").captioned(caption),
		FormImage: takes(10*mib, "image", "jpeg", "~png", "~webp", "~gif").captioned(caption),
		FormAudio: takes(size, "audio", "mpeg", "mp4").captioned(caption),
		FormVoice: takes(size, "audio", "ogg", "mpeg", "mp4").captioned(caption),
		FormGIF:   takes(size, "video", "mp4").also("image", "~gif").captioned(caption),
		FormFile:  takes(size, "*", "*").captioned(caption),
	}
}

func messengerRules() map[Form]Rule {
	const size, caption = 25 * mb, 20000
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4", "quicktime", "webm", "ogg").captioned(caption),
		FormImage: takes(8*mb, "image", "jpeg", "png", "gif", "webp").captioned(caption),
		FormAudio: takes(size, "audio", "mpeg", "mp4", "wav"),
		FormVoice: takes(size, "audio", "mp4", "~ogg"),
		FormGIF:   takes(8*mb, "image", "gif"),
		FormFile:  takes(size, "*", "*").captioned(caption),
	}
}

func instagramRules() map[Form]Rule {
	rules := messengerRules()
	delete(rules, FormFile)
	for form, rule := range rules {
		rule.Caption, rule.MaxCaptionLength = Dropped, 0
		rules[form] = rule
	}
	return rules
}

func discordRules() map[Form]Rule {
	const size, caption = 10 * mib, 2000
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4", "webm", "~*").captioned(caption),
		FormImage: takes(size, "image", "jpeg", "png", "gif", "webp").captioned(caption),
		FormAudio: takes(size, "audio", "mpeg", "webm", "wav", "~*").captioned(caption),
		FormVoice: takes(size, "audio", "ogg; codecs=opus", "webm; codecs=opus"),
		FormGIF:   takes(size, "image", "gif").captioned(caption),
		FormFile:  takes(size, "*", "*").captioned(caption),
	}
}

func slackRules() map[Form]Rule {
	const size, caption = 1000 * mb, 40000
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4", "webm").captioned(caption),
		FormImage: takes(size, "image", "jpeg", "png", "gif", "webp").captioned(caption),
		FormAudio: takes(size, "audio", "mpeg", "webm", "wav").captioned(caption),
		FormVoice: takes(size, "audio", "webm; codecs=opus", "~ogg").captioned(caption).lasting(5 * time.Minute),
		FormGIF:   takes(size, "image", "gif").captioned(caption),
		FormFile:  takes(size, "*", "*").captioned(caption),
	}
}

func googleMessagesRules() map[Form]Rule {
	const size = 100 * mib
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4", "3gpp", "webm"),
		FormImage: takes(size, "image", "jpeg", "png", "gif", "webp", "bmp"),
		FormAudio: takes(size, "audio", "aac", "amr", "mpeg", "mp4", "3gpp", "ogg"),
		FormVoice: takes(size, "audio", "mp4", "~ogg"),
		FormGIF:   takes(size, "image", "gif"),
		FormFile:  takes(size, "application", "*").also("text", "*"),
	}
}

func xRules() map[Form]Rule {
	const caption = 10000
	return map[Form]Rule{
		FormVideo: takes(15*mib, "video", "mp4", "quicktime").captioned(caption),
		FormImage: takes(5*mib, "image", "jpeg", "png", "gif", "webp").captioned(caption),
		FormGIF:   takes(5*mib, "image", "gif").also("video", "mp4").captioned(caption),
	}
}

func linkedInRules() map[Form]Rule {
	const size, caption = 20 * mib, 8000
	return map[Form]Rule{
		FormVideo: takes(size, "video", "~mp4").captioned(caption),
		FormImage: takes(size, "image", "jpeg", "png", "webp").captioned(caption),
		FormAudio: takes(size, "audio", "mpeg", "mp4").captioned(caption),
		FormVoice: takes(size, "audio", "mp4", "~ogg").captioned(caption),
		FormGIF:   takes(size, "image", "~gif").captioned(caption),
		FormFile:  takes(size, "*", "*").captioned(caption),
	}
}

// iMessageRules has no voice notes: they are Opus in CAF, which ffmpeg 9 does not write.
func iMessageRules() map[Form]Rule {
	const size = 100 * mib
	return map[Form]Rule{
		FormVideo: takes(size, "video", "mp4", "quicktime"),
		FormImage: takes(size, "image", "jpeg", "png", "gif", "heic"),
		FormAudio: takes(size, "audio", "mp4", "mpeg", "aac", "wav"),
		FormGIF:   takes(size, "image", "gif"),
		FormFile:  takes(size, "*", "*"),
	}
}

// commonRules describes a network for which only the sizes are known.
func commonRules(mediaBytes, fileBytes int64) map[Form]Rule {
	return map[Form]Rule{
		FormVideo: takes(mediaBytes, "video", "mp4", "webm", "ogg").captioned(0),
		FormImage: takes(mediaBytes, "image", "jpeg", "png", "gif", "webp").captioned(0),
		FormAudio: takes(mediaBytes, "audio", "mpeg", "mp4", "aac", "ogg", "wav"),
		FormVoice: takes(mediaBytes, "audio", "ogg", "mp4"),
		FormGIF:   takes(mediaBytes, "image", "gif").captioned(0),
		FormFile:  takes(fileBytes, "*", "*").captioned(0),
	}
}
