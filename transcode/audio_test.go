package transcode_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/photo/phototest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// twoSecondTone makes a stereo sound file in the format that its name implies.
func twoSecondTone(tb testing.TB, name, options string) string {
	tb.Helper()
	return mediatest.Make(tb, name, "-f lavfi -i sine=d=2:r=48000 "+options+" -ac 2")
}

func (d delivery) lasts(tb testing.TB, want time.Duration) {
	tb.Helper()
	if (d.file.Duration - want).Abs() > 120*time.Millisecond {
		tb.Errorf("it lasts %v, want %v", d.file.Duration, want)
	}
}

func TestAVoiceNoteIsMonoInTheNetworksOwnFormat(t *testing.T) {
	source := twoSecondTone(t, "memo.wav", "")
	for network, want := range map[string]string{
		"whatsapp": "audio/ogg; codecs=opus", "signal": "audio/aac", "messenger": "audio/mp4", "slack": "audio/webm; codecs=opus",
	} {
		t.Run(network, func(t *testing.T) {
			target := transcode.Target{As: transcode.FormVoice, Limits: limitsOf(t, network)}
			got := deliverPath(t, source, target)
			got.is(t, "encode voice "+want)
			got.lasts(t, 2*time.Second)
			if got.file.Audio.Channels != 1 || got.file.MIME != want {
				t.Errorf("got %s, %s", got.file.Summary(), got.file.MIME)
			}
			deliverPath(t, got.file.Path, target).is(t, "none voice "+want)
		})
	}
}

func TestAVideosSoundCanBeAVoiceNote(t *testing.T) {
	got := deliverPath(t, mediatest.Path(t, mediatest.Located), transcode.Target{As: transcode.FormVoice})
	got.is(t, "encode voice audio/ogg; codecs=opus")
	if got.file.Video != nil || bytes.Contains(got.data, []byte(mediatest.Location)) {
		t.Errorf("got %s, or its location", got.file.Summary())
	}
}

func TestAudioIsConvertedOnlyWhereTheChatNeedsIt(t *testing.T) {
	flac, aac := twoSecondTone(t, "song.flac", ""), twoSecondTone(t, "song.m4a", "")
	oggFLAC, surround := twoSecondTone(t, "song.ogg", "-c:a flac"), mediatest.Make(t, "film.m4a", "-f lavfi -i sine=d=2 -ac 6")
	for _, c := range []struct{ path, network, want string }{
		{flac, "signal", "none audio audio/flac"},
		{flac, "telegram", "encode audio audio/mp4"},
		{aac, "whatsapp", "none audio audio/mp4"},
		{aac, "signal", "remux audio audio/aac"},
		{oggFLAC, "whatsapp", "encode audio audio/mp4"}, // WhatsApp takes any Ogg for Opus
		{surround, "discord", "encode audio audio/mpeg"},
	} {
		got := deliverPath(t, c.path, toNetwork(t, c.network))
		got.is(t, c.want)
		got.lasts(t, 2*time.Second)
		if got.file.Audio.Channels != 2 {
			t.Errorf("%s: got %s", c.network, got.file.Summary())
		}
	}
}

func TestAudioLosesItsLocationWithoutBeingEncoded(t *testing.T) {
	exiftool := phototest.StartExiftool(t)
	cover := mediatest.Write(t, "cover.jpg", exiftool.Tag(t, phototest.Sample(t, "jpg"), append(slices.Clone(phototest.GPS), "-GPSAreaInformation=48.8584")...))
	withCover := "-i " + cover + " -map 0 -map 1 -c:v copy -disposition:v attached_pic"
	guano := "guan\x1c\x00\x00\x00Loc Position: 48.8584 2.2945"
	for name, path := range map[string]string{
		"m4a tag":        twoSecondTone(t, "a.m4a", "-metadata location="+mediatest.Location),
		"mp3 tag":        twoSecondTone(t, "a.mp3", "-metadata latitude=48.8584"),
		"flac tag":       twoSecondTone(t, "a.flac", "-metadata LOCATION="+mediatest.Location),
		"mp3 cover":      twoSecondTone(t, "b.mp3", withCover),
		"field recorder": mediatest.Write(t, "a.wav", append(phototest.Load(t, twoSecondTone(t, "a.wav", "")), guano...)),
	} {
		got := deliverPath(t, path, transcode.Target{})
		if got.Action != transcode.ActionRemux || bytes.Contains(got.data, []byte("48.8584")) || exiftool.Location(t, got.data) != "" {
			t.Errorf("%s: after %s exiftool finds %q", name, got.Action, exiftool.Location(t, got.data))
		}
	}
	cleanCover := "-i " + mediatest.Write(t, "cover.jpg", phototest.Sample(t, "jpg")) + " -map 0 -map 1 -c:v copy"
	deliverPath(t, twoSecondTone(t, "c.mp3", cleanCover), transcode.Target{}).is(t, "none audio audio/mpeg")
}

func TestWithoutFFmpegLocatedAudioIsBlankedOrRefused(t *testing.T) {
	m4a := twoSecondTone(t, "a.m4a", "-metadata location="+mediatest.Location)
	flac := twoSecondTone(t, "a.flac", "-metadata LOCATION="+mediatest.Location)
	exiftool := phototest.StartExiftool(t)
	mediatest.HideFFmpeg(t)
	if got := deliverPath(t, m4a, transcode.Target{}); got.Action != transcode.ActionRemux || exiftool.Location(t, got.data) != "" {
		t.Errorf("after %s exiftool finds %q", got.Action, exiftool.Location(t, got.data))
	}
	if _, err := tryDeliver(t, flac, transcode.Target{}); !errors.Is(err, probe.ErrNoFFmpeg) {
		t.Errorf("got %v", err)
	}
}

func TestAudioOverTheLimitIsShrunkOrRefused(t *testing.T) {
	source := mediatest.Make(t, "rain.wav", "-f lavfi -i anoisesrc=d=10:seed=1 -ac 2")
	for _, network := range []string{"whatsapp", "discord"} {
		target := toNetwork(t, network)
		target.Limits.MaxBytes = 60_000
		got := deliverPath(t, source, target)
		if got.lasts(t, 10*time.Second); len(got.data) > 60_000 {
			t.Errorf("%s: %d bytes", network, len(got.data))
		}
	}
	if _, err := tryDeliver(t, source, transcode.Target{Limits: transcode.Limits{MaxBytes: 10_000}}); !errors.Is(err, transcode.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAudioThatIsCutShortIsNotConverted(t *testing.T) {
	whole := phototest.Load(t, mediatest.Make(t, "rain.flac", "-f lavfi -i anoisesrc=d=3:seed=1"))
	_, err := tryDeliver(t, mediatest.Write(t, "rain.flac", whole[:len(whole)/2]), transcode.Target{As: transcode.FormVoice})
	if !errors.Is(err, probe.ErrBadMedia) || !strings.Contains(err.Error(), "get a whole copy") {
		t.Errorf("got %v", err)
	}
}

func TestAWaveformFollowsTheLoudness(t *testing.T) {
	for expression, want := range map[string][3]byte{"sin(2000*t)*gt(t\\,1)*(1-0.5*gt(t\\,2))": {0, 100, 50}, "0": {0, 0, 0}} {
		file, err := probe.Inspect(t.Context(), mediatest.Make(t, "a.wav", "-f lavfi -i aevalsrc="+expression+":d=3"))
		if err != nil {
			t.Fatal(err)
		}
		levels, err := transcode.NewRunner(transcode.RunnerOptions{}).Waveform(t.Context(), file)
		if err != nil || len(levels) != 64 {
			t.Fatal(levels, err)
		}
		for third, level := range want {
			if got := levels[10+21*third]; max(got, level)-min(got, level) > 2 {
				t.Errorf("%s: third %d is at %d, want %d", expression, third, got, level)
			}
		}
	}
}
