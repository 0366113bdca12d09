package beeper

import (
	"time"

	"github.com/chatferry/chatferry/transcode"
)

// homeserverMaxBytes is about where Beeper's own server is reported to refuse media.
const homeserverMaxBytes = 100_000_000

// capabilities is what a chat says that its network can do.
type capabilities struct {
	Attachments        map[string]attachmentRule `json:"attachments"`
	Delete             *transcode.Support        `json:"delete"`
	DeleteForMe        bool                      `json:"deleteForMe"`
	ParticipantActions struct {
		Leave transcode.Support `json:"leave"`
	} `json:"participantActions"`
}

type attachmentRule struct {
	MIMETypes        map[string]transcode.Support `json:"mimeTypes"`
	Caption          transcode.Support            `json:"caption"`
	MaxCaptionLength float64                      `json:"maxCaptionLength"`
	MaxSize          float64                      `json:"maxSize"`
	MaxWidth         float64                      `json:"maxWidth"`
	MaxHeight        float64                      `json:"maxHeight"`
	MaxDuration      float64                      `json:"maxDuration"`
}

var formsByKey = map[string]transcode.Form{
	"m.video":                  transcode.FormVideo,
	"m.image":                  transcode.FormImage,
	"m.audio":                  transcode.FormAudio,
	"m.file":                   transcode.FormFile,
	"org.matrix.msc3245.voice": transcode.FormVoice,
	"fi.mau.gif":               transcode.FormGIF,
}

// limitsOf prefers what the chat publishes to what its network is known for.
func limitsOf(published *capabilities, network, provider string) transcode.Limits {
	limits := transcode.Limits{Network: network, MaxBytes: MaxUploadBytes}
	if published != nil && len(published.Attachments) > 0 {
		limits.Rules = map[transcode.Form]transcode.Rule{}
		for key, rule := range published.Attachments {
			if form, known := formsByKey[key]; known {
				limits.Rules[form] = rule.rule()
			}
		}
	} else if usual, known := transcode.LimitsFor(network); known {
		limits.Rules = usual.Rules
	}
	// The homeserver's cap is hearsay, so it shrinks a video to be safe but refuses no other file.
	if video, listed := limits.Rules[transcode.FormVideo]; listed && (provider == "cloud" || provider == "self-hosted") {
		if video.MaxBytes == 0 || video.MaxBytes > homeserverMaxBytes {
			video.MaxBytes = homeserverMaxBytes
		}
		limits.Rules[transcode.FormVideo] = video
	}
	return limits
}

func (r attachmentRule) rule() transcode.Rule {
	return transcode.Rule{
		MIMETypes: r.MIMETypes, MaxBytes: int64(r.MaxSize),
		MaxWidth: int(r.MaxWidth), MaxHeight: int(r.MaxHeight), MaxDuration: seconds(r.MaxDuration),
		Caption: r.Caption, MaxCaptionLength: int(r.MaxCaptionLength),
	}
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }
