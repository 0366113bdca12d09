package transcode_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/transcode"
)

func limitsOf(tb testing.TB, network string) transcode.Limits {
	tb.Helper()
	limits, ok := transcode.LimitsFor(network)
	if !ok {
		tb.Fatalf("no limits for %q", network)
	}
	return limits
}

func TestNetworksAreFoundByTheNamesPeopleAndBeeperUse(t *testing.T) {
	for name, want := range map[string]string{
		"WhatsApp": "whatsapp", "local-whatsapp": "whatsapp", "Twitter": "x", "Twitter/X": "x",
		"facebookgo": "messenger", "Facebook/Messenger": "messenger", "Google Messages": "gmessages",
		"iMessage": "imessage", "Beeper": "matrix", "gvoice": "sms", " Slack ": "slack",
	} {
		if got := limitsOf(t, name).Network; got != want {
			t.Errorf("LimitsFor(%q) is %q, want %q", name, got, want)
		}
	}
	for _, name := range []string{"", "myspace", "42"} {
		if _, ok := transcode.LimitsFor(name); ok {
			t.Errorf("LimitsFor(%q) found a network", name)
		}
	}
}

func TestEveryNetworkTakesMP4AndJPEG(t *testing.T) {
	for _, name := range transcode.Networks() {
		rules := limitsOf(t, name).Rules
		if rules[transcode.FormVideo].Accepts("video/mp4") < transcode.Converted ||
			rules[transcode.FormImage].Accepts("image/jpeg") < transcode.Supported {
			t.Errorf("%s refuses MP4 or JPEG", name)
		}
	}
}

func TestTheMostExactMIMEEntryWins(t *testing.T) {
	rule := transcode.Rule{MIMETypes: map[string]transcode.Support{
		"audio/ogg; codecs=opus": transcode.Supported, "audio/ogg": transcode.Dropped, "audio/*": transcode.Converted,
	}}
	for mime, want := range map[string]transcode.Support{
		"audio/ogg; codecs=opus": transcode.Supported, "audio/ogg; codecs=vorbis": transcode.Dropped,
		"audio/flac": transcode.Converted, "image/png": transcode.Rejected,
	} {
		if got := rule.Accepts(mime); got != want {
			t.Errorf("Accepts(%q) = %d, want %d", mime, got, want)
		}
	}
}

func TestTheTighterSizeLimitWins(t *testing.T) {
	for _, c := range []struct{ form, transport, want int64 }{{0, 0, 0}, {5, 0, 5}, {0, 7, 7}, {5, 7, 5}, {9, 7, 7}} {
		limits := transcode.Limits{MaxBytes: c.transport, Rules: map[transcode.Form]transcode.Rule{transcode.FormImage: {MaxBytes: c.form}}}
		if got := limits.MaxBytesFor(transcode.FormImage); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestACaptionThatWouldBeLostIsCaught(t *testing.T) {
	for _, c := range []struct {
		network string
		form    transcode.Form
		caption string
		lost    bool
	}{
		{"whatsapp", transcode.FormImage, "hello", false},
		{"whatsapp", transcode.FormVoice, "hello", true},
		{"whatsapp", transcode.FormVoice, "", false},
		{"gmessages", transcode.FormVideo, "hello", true},
		{"instagram", transcode.FormImage, "hello", true},
		{"telegram", transcode.FormImage, strings.Repeat("é", 1024), false},
		{"telegram", transcode.FormImage, strings.Repeat("🎉", 513), true},
	} {
		err := limitsOf(t, c.network).CheckCaption(c.form, c.caption)
		if errors.Is(err, transcode.ErrCaptionLost) != c.lost {
			t.Errorf("%s %s with %d bytes: got %v", c.network, c.form, len(c.caption), err)
		}
	}
	if err := (transcode.Limits{}).CheckCaption(transcode.FormAudio, "hello"); err != nil {
		t.Errorf("unknown rules: %v", err)
	}
}

func ExampleLimitsFor() {
	limits, _ := transcode.LimitsFor("Telegram")
	fmt.Println(limits.MaxBytesFor(transcode.FormImage))
	fmt.Println(limits.CheckCaption(transcode.FormImage, strings.Repeat("a", 2000)))
	// Output:
	// 10485760
	// the caption would be lost: it has 2000 characters, and Telegram allows 1024
}
