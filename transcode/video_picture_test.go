package transcode_test

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/transcode"
)

const patchSide = 32

type colour [3]float64

// patches are in 8-bit BT.709: mid-grey, white, black, the primaries and secondaries, skin, sky and foliage.
var patches = []colour{
	{128, 128, 128}, {255, 255, 255}, {0, 0, 0},
	{255, 0, 0}, {0, 255, 0}, {0, 0, 255}, {0, 255, 255}, {255, 0, 255}, {255, 255, 0},
	{194, 150, 130}, {98, 122, 157}, {87, 108, 67}, {214, 126, 44}, {175, 54, 60}, {94, 60, 108},
}

func (c colour) each(f func(float64) float64) colour { return colour{f(c[0]), f(c[1]), f(c[2])} }

func (c colour) weigh(r, g, b float64) float64 { return r*c[0] + g*c[1] + b*c[2] }

func (c colour) hue() float64 {
	return math.Atan2(math.Sqrt(3)*(c[1]-c[2]), 2*c[0]-c[1]-c[2]) * 180 / math.Pi
}

// inBT2020 gives the light of a patch in BT.2020 primaries, with white at 1 (ITU-R BT.2087).
func (c colour) inBT2020() colour {
	light := c.each(func(v float64) float64 { return math.Pow(v/255, 2.4) })
	return colour{light.weigh(0.6274, 0.3293, 0.0433), light.weigh(0.0691, 0.9195, 0.0114), light.weigh(0.0164, 0.0880, 0.8956)}
}

// The encodings of ITU-R BT.2100, with white at 203 nits, and that of BT.2020.
var wideEncodings = map[string]func(light colour) colour{
	"smpte2084": func(light colour) colour {
		return light.each(func(v float64) float64 {
			y := math.Pow(v*203/10000, 2610.0/16384)
			return math.Pow((3424.0/4096+2413.0/128*y)/(1+2392.0/128*y), 2523.0/32)
		})
	},
	"arib-std-b67": func(light colour) colour {
		gain := 0.203 * math.Pow(max(1e-9, 0.203*light.weigh(0.2627, 0.678, 0.0593)), -0.2/1.2)
		return light.each(func(v float64) float64 {
			if v *= gain; v <= 1.0/12 {
				return math.Sqrt(3 * v)
			}
			return 0.17883277*math.Log(12*v-0.28466892) + 0.55991073
		})
	},
	"bt2020-10": func(light colour) colour { return light.each(func(v float64) float64 { return math.Pow(v, 1/2.4) }) },
}

// wideChart writes the patches side by side as lossless 10-bit video.
func wideChart(tb testing.TB, transfer string) string {
	tb.Helper()
	var planes [3][]byte
	for range patchSide {
		for _, patch := range patches {
			signal := wideEncodings[transfer](patch.inBT2020())
			y := signal.weigh(0.2627, 0.678, 0.0593)
			for i, value := range []float64{64 + 876*y, 512 + 896*(signal[2]-y)/1.8814, 512 + 896*(signal[0]-y)/1.4746} {
				code := int(math.Round(value))
				planes[i] = append(planes[i], bytes.Repeat([]byte{byte(code), byte(code >> 8)}, patchSide)...)
			}
		}
	}
	return fromRaw(tb, bytes.Join(planes[:], nil), "chart.mkv",
		fmt.Sprintf("-pix_fmt yuv444p10le -s %dx%d", patchSide*len(patches), patchSide),
		"-vf setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc="+transfer+",format=yuv420p10le -c:v ffv1")
}

func fromRaw(tb testing.TB, frames []byte, name, input, output string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	args := append(strings.Fields("-f rawvideo "+input), "-i", mediatest.Write(tb, "raw", frames))
	mediatest.FFmpeg(tb, append(append(args, strings.Fields(output)...), path)...)
	return path
}

// firstFrame decodes through filters that end in a pixel format.
func firstFrame(tb testing.TB, path, filters string) []byte {
	tb.Helper()
	return mediatest.FFmpeg(tb, "-i", path, "-vf", filters, "-frames:v", "1", "-f", "rawvideo", "-")
}

func TestColoursSurviveTheTripThroughHDR(t *testing.T) {
	for transfer := range wideEncodings {
		t.Run(transfer, func(t *testing.T) {
			t.Parallel()
			_, result := fixVideo(t, wideChart(t, transfer), transcode.Target{})
			frame := firstFrame(t, result.Path, "scale=flags=accurate_rnd+full_chroma_int,format=rgb24")
			for i, want := range patches {
				at := 3 * (patchSide/2*result.Width + i*patchSide + patchSide/2)
				got := colour{float64(frame[at]), float64(frame[at+1]), float64(frame[at+2])}
				// White and the brightest colours give way a little, to leave room for highlights.
				slack := 12.0
				if max(want[0], want[1], want[2]) > 200 {
					slack = 55
				}
				distance := max(math.Abs(got[0]-want[0]), math.Abs(got[1]-want[1]), math.Abs(got[2]-want[2]))
				if hueShift := math.Abs(math.Remainder(got.hue()-want.hue(), 360)); distance > slack || i > 2 && hueShift > 5 {
					t.Errorf("%v came back as %v", want, got)
				}
			}
		})
	}
}

func TestFullRangeBlackAndWhiteLandOn16And235(t *testing.T) {
	row := append(bytes.Repeat([]byte{0}, 32), bytes.Repeat([]byte{255}, 32)...)
	frame := append(bytes.Repeat(row, 32), bytes.Repeat([]byte{128}, 64*32/2)...)
	for name, codec := range map[string]string{
		"h264.mp4": "-c:v libx264 -crf 1",
		"vp9.webm": "-c:v libvpx-vp9 -lossless 1", // whose pixel format does not name its range
	} {
		_, result := fixVideo(t, fromRaw(t, frame, name, "-pix_fmt yuv420p -color_range pc -s 64x32", "-color_range pc "+codec), transcode.Target{})
		if got := firstFrame(t, result.Path, "null"); got[16*64+8] != 16 || got[16*64+56] != 235 {
			t.Errorf("%s: black is %d and white %d", name, got[16*64+8], got[16*64+56])
		}
	}
}

func TestAColourLooksTheSameWhateverItsMatrix(t *testing.T) {
	for name, options := range map[string]string{
		"rgb.mov":   "-c:v qtrle",
		"bt601.mp4": "-vf scale=out_color_matrix=bt601:out_range=pc,format=yuvj420p,setparams=colorspace=smpte170m",
		"bt709.mp4": "-vf scale=out_color_matrix=bt709:out_range=pc,format=yuvj420p,setparams=colorspace=bt709",
	} {
		_, result := fixVideo(t, mediatest.Make(t, name, "-f lavfi -i color=0x20c040:size=64x64:duration=0.1,format=rgb24 "+options), transcode.Target{})
		if got := firstFrame(t, result.Path, "scale=flags=accurate_rnd+full_chroma_int,format=rgb24")[:3]; differBy(got, []byte{0x20, 0xc0, 0x40}) > 2 {
			t.Errorf("%s: got %x", name, got)
		}
	}
}

func TestTransparencyIsFlattenedOnBlack(t *testing.T) {
	const fading = "-f lavfi -i color=size=96x32:duration=0.1,format=rgba,geq=r=250:g=200:b=0:a=127.5*floor(X/32) "
	for name, options := range map[string]string{"alpha.webm": "-c:v libvpx-vp9 -pix_fmt yuva420p", "alpha.mov": "-c:v qtrle"} {
		_, result := fixVideo(t, mediatest.Make(t, name, fading+options), transcode.Target{})
		row := firstFrame(t, result.Path, "scale=flags=accurate_rnd+full_chroma_int,format=rgb24")
		for x, want := range map[int][]byte{16: {0, 0, 0}, 48: {125, 100, 0}, 80: {250, 200, 0}} {
			if got := row[3*x : 3*x+3]; differBy(got, want) > 4 {
				t.Errorf("%s: %v at %d, want %v", name, got, x, want)
			}
		}
	}
}

func TestEveryTurnAndMirrorIsAppliedOnce(t *testing.T) {
	const one = 1 << 16
	upright := firstFrame(t, mediatest.Path(t, mediatest.Fine), "format=gray")
	for _, m := range []mp4.Matrix{{0, 1, -1, 0}, {0, -1, 1, 0}, {-1, 0, 0, -1}, {-1, 0, 0, 1}, {1, 0, 0, -1}, {0, 1, 1, 0}, {0, -1, -1, 0}} {
		t.Run(fmt.Sprint(m), func(t *testing.T) {
			t.Parallel()
			source := mediatest.Copy(t, mediatest.Fine, "turned.mp4")
			if err := mp4.SetMatrix(source, mp4.Matrix{m[0] * one, m[1] * one, m[2] * one, m[3] * one}); err != nil {
				t.Fatal(err)
			}
			_, result := fixVideo(t, source, transcode.Target{})
			// The matrix takes the stored point (x, y) to (ax+cy, bx+dy).
			want := make([]byte, len(upright))
			for at, value := range upright {
				x, y := 2*(at%160)-159, 2*(at/160)-95
				across, down := int(m[0])*x+int(m[2])*y, int(m[1])*x+int(m[3])*y
				want[(down+result.Height-1)/2*result.Width+(across+result.Width-1)/2] = value
			}
			if distance := differBy(firstFrame(t, result.Path, "format=gray"), want); distance > 4 {
				t.Errorf("the picture is %.1f levels off", distance)
			}
		})
	}
}

// differBy is the mean distance between values.
func differBy(a, b []byte) (mean float64) {
	for i := range a {
		mean += math.Abs(float64(a[i])-float64(b[i])) / float64(len(a))
	}
	return mean
}
