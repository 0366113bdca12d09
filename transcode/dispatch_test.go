package transcode_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/photo/phototest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func TestAFileOrAnUnconvertedPictureKeepsItsExactBytes(t *testing.T) {
	located := phototest.StartExiftool(t).Tag(t, phototest.Sample(t, "heic"), phototest.GPS...)
	whatsApp := limitsOf(t, "whatsapp")
	for _, c := range []struct {
		data          []byte
		target        transcode.Target
		want, warning string
	}{
		{located, transcode.Target{As: transcode.FormFile, Limits: whatsApp}, "none file image/heic", "where it was recorded"},
		{located, transcode.Target{Convert: transcode.Never, Limits: whatsApp}, "none file image/heic", "goes as a file"},
		{located, transcode.Target{Convert: transcode.Never}, "none image image/heic", ""},
		{mediatest.Read(t, mediatest.Matroska), transcode.Target{Convert: transcode.Never, Limits: whatsApp}, "none file video/x-matroska", "goes as a file"},
		{[]byte("%PDF-1.7\n"), transcode.Target{Limits: whatsApp}, "none file application/pdf", ""},
	} {
		got := deliverBytes(t, c.data, c.target)
		if got.is(t, c.want); !bytes.Equal(got.data, c.data) || !strings.Contains(got.Warning, c.warning) {
			t.Errorf("%s: warning %q", c.want, got.Warning)
		}
	}
}

func TestWhatAChatCannotTakeIsRefusedPlainly(t *testing.T) {
	pdf, jpeg := mediatest.Write(t, "a.pdf", []byte("%PDF-1.7\n")), mediatest.Write(t, "a.jpg", phototest.Sample(t, "jpg"))
	sound := mediatest.Path(t, mediatest.SoundOnly)
	brief := limitsOf(t, "slack")
	voice := brief.Rules[transcode.FormVoice]
	voice.MaxDuration = time.Second / 2
	brief.Rules[transcode.FormVoice] = voice
	for name, c := range map[string]struct {
		path   string
		target transcode.Target
		want   error
	}{
		"document to instagram":  {pdf, toNetwork(t, "instagram"), transcode.ErrUnsupported},
		"audio to x":             {sound, toNetwork(t, "x"), transcode.ErrUnsupported},
		"document too large":     {pdf, transcode.Target{Limits: transcode.Limits{MaxBytes: 5}}, transcode.ErrTooLarge},
		"voice note too long":    {sound, transcode.Target{As: transcode.FormVoice, Limits: brief}, transcode.ErrTooLarge},
		"photo as voice":         {jpeg, transcode.Target{As: transcode.FormVoice}, transcode.ErrUnsupported},
		"photo as gif":           {jpeg, transcode.Target{As: transcode.FormGIF}, transcode.ErrUnsupported},
		"unknown form":           {jpeg, transcode.Target{As: "sticker"}, transcode.ErrUnsupported},
		"voice, never converted": {sound, transcode.Target{As: transcode.FormVoice, Convert: transcode.Never, Limits: limitsOf(t, "whatsapp")}, transcode.ErrUnsupported},
	} {
		if _, err := tryDeliver(t, c.path, c.target); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestASilentVideoStaysAVideoOnTelegram(t *testing.T) {
	got := deliverPath(t, mediatest.Make(t, "a.mp4", "-i "+mediatest.Path(t, mediatest.Fine)+" -an -c copy"), toNetwork(t, "telegram"))
	if got.is(t, "remux video video/mp4"); got.file.Audio == nil {
		t.Error("it has no sound track, so Telegram would loop it as a GIF")
	}
}

func TestEveryPlanIsOneThatTheChatTakesAndLeaksNoLocation(t *testing.T) {
	var files []probe.File
	for _, path := range []string{
		mediatest.Path(t, mediatest.Fine), mediatest.Path(t, mediatest.Phone), mediatest.Path(t, mediatest.SoundOnly),
		mediatest.Write(t, "a", phototest.Sample(t, "jpg")), mediatest.Write(t, "a", phototest.Sample(t, "heic")),
		mediatest.Write(t, "a", phototest.AnimatedGIF(t, 9, 9, 3, 7)), mediatest.Write(t, "a", phototest.Fixture(t, "animated.webp")),
		mediatest.Write(t, "a", []byte("FUJIFILMCCD-RAW \x00")),
	} {
		file, err := probe.Inspect(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SampledFrom(files).Draw(t, "file")
		file.HasLocation, file.Unprobed = rapid.Bool().Draw(t, "located"), rapid.Bool().Draw(t, "no ffmpeg")
		limits, _ := transcode.LimitsFor(rapid.SampledFrom(transcode.Networks()).Draw(t, "network"))
		limits.MaxBytes = rapid.SampledFrom([]int64{0, 500, 10_000}).Draw(t, "ceiling")
		delete(limits.Rules, rapid.SampledFrom([]transcode.Form{"", "video", "image", "audio", "voice", "gif", "file"}).Draw(t, "refused"))
		as := rapid.SampledFrom([]transcode.Form{"", transcode.FormVoice, transcode.FormGIF}).Draw(t, "as")

		plan, err := transcode.NewPlan(file, transcode.Target{As: as, Limits: limits})
		switch limit := limits.MaxBytesFor(plan.Form); {
		case errors.Is(err, transcode.ErrTooLarge), errors.Is(err, transcode.ErrUnsupported), errors.Is(err, probe.ErrNoFFmpeg):
		case err != nil:
			t.Fatalf("an error of no known kind: %v", err)
		case limits.Rules[plan.Form].Accepts(plan.MIME) < transcode.Converted:
			t.Fatalf("the chat refuses %s as %s", plan.MIME, plan.Form)
		case plan.Action == transcode.ActionNone && (file.HasLocation || limit > 0 && file.Size > limit):
			t.Fatalf("it goes untouched: %+v", plan)
		case plan.Action != transcode.ActionNone && len(plan.Reasons) == 0:
			t.Fatalf("%s has no reason", plan.Action)
		}
	})
}
