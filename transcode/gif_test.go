package transcode_test

import (
	"bytes"
	"errors"
	"image"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/photo/phototest"
	"github.com/chatferry/chatferry/transcode"
)

// plays checks how a result looks at the middle of each of its first two half seconds.
func (d delivery) plays(tb testing.TB, first, second string) {
	tb.Helper()
	frames := mediatest.FFmpeg(tb, "-i", d.file.Path, "-vf", "fps=20,scale=32:32,format=rgba", "-f", "rawvideo", "-")
	for frame, want := range map[int]string{4: first, 10: second} {
		const size = 4 * 32 * 32
		if len(frames) < (frame+1)*size {
			tb.Fatalf("it has %d frames at 20 a second", len(frames)/size)
		}
		if got := phototest.Look(&image.NRGBA{Pix: frames[frame*size:], Stride: 4 * 32, Rect: image.Rect(0, 0, 32, 32)}); got != want {
			tb.Errorf("frame %d looks like %q, want %q", frame, got, want)
		}
	}
}

func TestAnAnimationBecomesWhatTheNetworkPlays(t *testing.T) {
	animated := phototest.AnimatedGIF(t, 65, 49, 30, 70)
	apng := phototest.Load(t, mediatest.Make(t, "a.apng", "-i "+mediatest.Write(t, "a.gif", animated)+" -vf fps=10,tpad=stop=9:stop_mode=clone -frames:v 10 -pix_fmt rgb24"))
	for name, c := range map[string]struct {
		data          []byte
		network, want string
	}{
		"gif to signal":    {animated, "signal", "none gif image/gif"},
		"gif to whatsapp":  {animated, "whatsapp", "encode gif video/mp4"},
		"gif to telegram":  {animated, "telegram", "encode gif video/mp4"},
		"webp to whatsapp": {phototest.Fixture(t, "animated.webp"), "whatsapp", "encode gif video/mp4"},
		"webp to discord":  {phototest.Fixture(t, "animated.webp"), "discord", "encode gif image/gif"},
		"apng to discord":  {apng, "discord", "encode gif image/gif"},
	} {
		t.Run(name, func(t *testing.T) {
			got := deliverBytes(t, c.data, toNetwork(t, c.network))
			got.is(t, c.want)
			got.lasts(t, time.Second)
			got.plays(t, phototest.Upright, phototest.Shown[4])
			if got.MIME == "video/mp4" {
				// A second look finds nothing to fix.
				deliverPath(t, got.file.Path, transcode.Target{As: transcode.FormGIF, Limits: limitsOf(t, c.network)}).is(t, "none gif video/mp4")
			}
		})
	}
}

func encodeGIF(tb testing.TB, frames ...image.Image) []byte {
	tb.Helper()
	animation := &gif.GIF{}
	for _, frame := range frames {
		indexed := image.NewPaletted(frame.Bounds(), append(palette.WebSafe[:216:216], image.Transparent))
		draw.Draw(indexed, indexed.Rect, frame, image.Point{}, draw.Src)
		animation.Image, animation.Delay = append(animation.Image, indexed), append(animation.Delay, 40)
		animation.Disposal = append(animation.Disposal, gif.DisposalBackground)
	}
	var out bytes.Buffer
	if err := gif.EncodeAll(&out, animation); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func TestATransparentGIFIsLaidOnWhite(t *testing.T) {
	source := encodeGIF(t, phototest.Card("RGB ", 64, 48), phototest.Card(" GBY", 64, 48))
	deliverBytes(t, source, toNetwork(t, "whatsapp")).plays(t, "RGBW", "WGBY")
}

func TestAVideoSentAsAGIFIsSilentAndUpright(t *testing.T) {
	for _, c := range []struct {
		name, network, want string
		width               int
	}{
		{mediatest.Fine, "telegram", "remux gif video/mp4", 160},
		{mediatest.Phone, "whatsapp", "encode gif video/mp4", 96},
		{mediatest.Phone, "discord", "encode gif image/gif", 96},
		{mediatest.HDR10, "slack", "encode gif image/gif", 160},
	} {
		got := deliverPath(t, mediatest.Path(t, c.name), transcode.Target{As: transcode.FormGIF, Limits: limitsOf(t, c.network)})
		got.is(t, c.want)
		if got.lasts(t, time.Second); got.file.Audio != nil || got.file.HasLocation || got.file.Width != c.width {
			t.Errorf("%s to %s: %s", c.name, c.network, got.file.Summary())
		}
	}
}

func TestAGIFOverTheLimitIsShrunkOrRefused(t *testing.T) {
	source := encodeGIF(t, noise(200, 200), phototest.Card(phototest.Upright, 200, 200))
	target := toNetwork(t, "discord")
	target.Limits.MaxBytes = int64(len(source) / 2)
	got := deliverBytes(t, source, target)
	got.is(t, "encode gif image/gif")
	if got.lasts(t, 800*time.Millisecond); int64(len(got.data)) > target.Limits.MaxBytes {
		t.Errorf("%d bytes", len(got.data))
	}
	target.Limits.MaxBytes = 100
	if _, err := tryDeliver(t, mediatest.Write(t, "a.gif", source), target); !errors.Is(err, transcode.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
