// Command images draws the README's pictures from a generated HDR phone clip. "make pictures" runs it.
package main

import (
	"context"
	"image"
	"image/color"
	"image/png"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

const width, height = 720, 1280

func main() {
	if err := draw(context.Background(), filepath.Join("docs", "images")); err != nil {
		log.Fatal(err)
	}
}

func draw(ctx context.Context, folder string) error {
	scratch, err := os.MkdirTemp("", "pictures")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	clip, fixed := filepath.Join(scratch, "clip.mov"), filepath.Join(scratch, "fixed.mp4")
	if err := film(ctx, filepath.Join(scratch, "scene.png"), clip); err != nil {
		return err
	}
	file, err := probe.Inspect(ctx, clip)
	if err != nil {
		return err
	}
	plan, err := transcode.NewPlan(file, transcode.Target{})
	if err != nil {
		return err
	}
	if _, err := transcode.NewRunner(transcode.RunnerOptions{StateDir: scratch}).Run(ctx, plan, fixed, transcode.RunOptions{}); err != nil {
		return err
	}
	// Both are shown as a plain player would: with no turn and no tone mapping.
	for name, video := range map[string]string{"before.jpg": clip, "after.jpg": fixed} {
		const show = "scale=iw/4:ih/4:in_color_matrix=bt709:out_color_matrix=bt601,format=yuvj444p"
		if _, err := mediatest.Run(ctx, "-noautorotate", "-i", video, "-vf", show, "-frames:v", "1", "-q:v", "2", "-bitexact", filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}

// film stores the scene as a phone does: 10-bit HEVC in HLG, on its side.
func film(ctx context.Context, still, clip string) error {
	picture := image.NewRGBA64(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			picture.SetRGBA64(x, y, toHLG(scene(float64(x)/width, float64(y)/height)))
		}
	}
	file, err := os.Create(still)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := png.Encode(file, picture); err != nil {
		return err
	}
	options := strings.Fields(`-t 0.2 -c:v libx265 -crf 14 -x265-params log-level=none -vf
		transpose=cclock,scale=out_color_matrix=bt2020,format=yuv420p10le,setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=arib-std-b67`)
	if _, err := mediatest.Run(ctx, append(append([]string{"-loop", "1", "-i", still}, options...), clip)...); err != nil {
		return err
	}
	return mp4.SetMatrix(clip, mediatest.QuarterTurn)
}

// rgb is a colour in BT.709, from 0 to 1.
type rgb [3]float64

// scene is a red sail on the sea, under the sun.
func scene(x, y float64) rgb {
	const horizon = 0.62
	switch sun := math.Hypot(x-0.74, (y-0.17)*height/width); {
	case y > 0.3 && y < 0.7 && x > 0.42 && x < 0.42+(y-0.3)*0.8:
		return rgb{0.9, 0.13, 0.1}
	case y > 0.38 && y < 0.7 && x < 0.4 && x > 0.4-(y-0.38)*0.65:
		return rgb{0.97, 0.97, 0.95}
	case y > 0.712 && y < 0.76 && math.Abs(x-0.46) < 0.32-(y-0.712)*1.6:
		return rgb{0.3, 0.14, 0.06}
	case y > horizon:
		wave := 0.04 * math.Sin(y*170+2*math.Sin(x*14))
		return rgb{0.02, 0.4 + wave - (y-horizon)*0.4, 0.58 + wave - (y-horizon)*0.3}
	case y > horizon-0.07*math.Sin(x*4+1.2)-0.01*math.Sin(x*23):
		return rgb{0.13, 0.52, 0.16}
	case sun < 0.12:
		return rgb{1, 0.82, 0.1}
	}
	return rgb{0.1 + y*0.8, 0.45 + y*0.6, 0.95}
}

// toHLG follows ITU-R BT.2408, which puts white at 203 nits of a display's 1,000.
func toHLG(c rgb) color.RGBA64 {
	var light, signal rgb
	for i, row := range [3]rgb{{0.6274, 0.3293, 0.0433}, {0.0691, 0.9195, 0.0114}, {0.0164, 0.0880, 0.8956}} {
		for j, weight := range row {
			light[i] += 0.203 * weight * math.Pow(c[j], 2.4)
		}
	}
	gain := math.Pow(0.2627*light[0]+0.678*light[1]+0.0593*light[2], 1/1.2-1)
	for i, value := range light {
		if signal[i] = math.Sqrt(3 * value * gain); value*gain > 1.0/12 {
			signal[i] = 0.17883277*math.Log(12*value*gain-0.28466892) + 0.55991073
		}
	}
	return color.RGBA64{uint16(signal[0] * 0xffff), uint16(signal[1] * 0xffff), uint16(signal[2] * 0xffff), 0xffff}
}
