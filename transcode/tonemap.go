package transcode

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// tablePoints is the size of the colour table along each axis. With 33, black and neutral chroma fall on points.
const tablePoints = 33

func needsToneMap(color probe.Color) bool { return color.HDR() != "" || color.Primaries == "bt2020" }

// toneMap converts 10-bit HDR or BT.2020 frames to 8-bit BT.709, with filters that every build has.
//
// A table lookup for each pixel would cost more than the encode. So luma goes through the curve for grey at
// full size, and the table runs at chroma size, a quarter of the pixels. It gives the new chroma, and
// by how much the luma of that colour differs from grey's, which is then added.
func toneMap(frames *ffmpeg.Stream, job job, color probe.Color, width, height int) (_ *ffmpeg.Stream, cleanUp func(), err error) {
	mapping := newColorMapping(color)
	table, err := os.CreateTemp(filepath.Dir(job.output), "tone-*.cube")
	if err != nil {
		return nil, nil, err
	}
	cleanUp = func() { _ = os.Remove(table.Name()) }
	_, err = table.Write(mapping.table())
	if err = errors.Join(err, table.Close()); err != nil {
		cleanUp()
		return nil, nil, err
	}
	split := frames.Split()
	grey := chain(split.Get("0"), "lutyuv=y="+mapping.curve(), "format=yuv420p")
	colors := chain(split.Get("1"),
		fmt.Sprintf("scale=%d:%d:flags=neighbor", width/2, height/2), "format=yuv444p16le",
		// lut3d takes only RGB, so the planes are relabelled, not converted.
		"mergeplanes=0x000102:gbrp16le", "lut3d="+filepath.Base(table.Name()), "mergeplanes=0x000102:yuv444p16le",
		fmt.Sprintf("scale=%d:%d:flags=neighbor", width, height), "format=yuv420p")
	return ffmpeg.Filter([]*ffmpeg.Stream{colors, grey}, "blend", ffmpeg.Args{"c0_mode=grainmerge"}), cleanUp, nil
}

// code is the 8-bit value at a point of the table.
func code(point int) float64 { return 256 * float64(point) / (tablePoints - 1) }

func (m colorMapping) greyAt(point int) float64 {
	luma, _, _ := m.convert(code(point), 128, 128)
	return luma
}

// curve writes the mapping of grey as an expression of 10-bit values, straight between the table's points.
func (m colorMapping) curve() string {
	const step = 1024 / (tablePoints - 1)
	var sum strings.Builder
	fmt.Fprintf(&sum, "%.1f", 4*m.greyAt(0)+0.5)
	for point := range tablePoints - 1 {
		if rise := 4 * (m.greyAt(point+1) - m.greyAt(point)); rise > 0 {
			fmt.Fprintf(&sum, "+%.4f*clip(val-%d,0,%d)", rise/step, point*step, step)
		}
	}
	return sum.String()
}

// table writes a Cube file in which red stands for Cr, green for luma and blue for Cb.
func (m colorMapping) table() []byte {
	cube := fmt.Appendf(make([]byte, 0, 18*tablePoints*tablePoints*tablePoints+32), "LUT_3D_SIZE %d\n", tablePoints)
	put := func(value float64, then byte) {
		const scale = 10000
		digits := strconv.AppendInt(cube, scale+int64(math.Round(min(max(value, 0), 255)/256*scale)), 10)
		digits[len(cube)] = '.'
		cube = append(digits, then)
	}
	for cb := range tablePoints {
		for y := range tablePoints {
			grey := m.greyAt(y)
			for cr := range tablePoints {
				luma, blue, red := m.convert(code(y), code(cb), code(cr))
				put(red, ' ')
				put(128+luma-grey, ' ')
				put(blue, '\n')
			}
		}
	}
	return cube
}
