package transcode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

const (
	// tablePoints is the size of the colour table along each axis. With 33, black and neutral chroma fall on points.
	tablePoints = 33
	// pointStep is the distance between points, in 8-bit values.
	pointStep = 256 / (tablePoints - 1)
)

func needsToneMap(color probe.Color) bool { return color.HDR() != "" || color.Primaries == "bt2020" }

// toneMap converts 10-bit HDR or BT.2020 frames to 8-bit BT.709, with filters that every build has.
//
// A table lookup for each pixel would cost more than the encode. So luma goes through the curve for grey at
// full size, and the table runs at chroma size, a quarter of the pixels. It gives the new chroma, and
// by how much the luma of that colour differs from grey's, which is then added.
func toneMap(frames *ffmpeg.Stream, job job, color probe.Color, width, height int) (_ *ffmpeg.Stream, cleanUp func(), err error) {
	table := newToneTable(newColorMapping(color))
	cube, err := os.CreateTemp(filepath.Dir(job.output), "tone-*.cube")
	if err != nil {
		return nil, nil, err
	}
	cleanUp = func() { _ = os.Remove(cube.Name()) }
	if err := errors.Join(table.writeCube(cube), cube.Close()); err != nil {
		cleanUp()
		return nil, nil, err
	}
	// lutyuv works its expressions out for every 16-bit value, whatever the depth.
	shaped := chain(frames, fmt.Sprintf("lutyuv=y=if(lt(val,1024),%s):u=if(lt(val,1024),%s):v=if(lt(val,1024),%[2]s)", table.lumaCurve(), table.chromaCurve())).Split()
	grey := chain(shaped.Get("0"), "format=yuv420p")
	colors := chain(shaped.Get("1"),
		fmt.Sprintf("scale=%d:%d:flags=neighbor", width/2, height/2), "format=yuv444p16le",
		// lut3d takes only RGB, so the planes are relabelled, not converted.
		"mergeplanes=0x000102:gbrp16le", "lut3d="+filepath.Base(cube.Name()), "mergeplanes=0x000102:yuv444p16le",
		fmt.Sprintf("scale=%d:%d:flags=neighbor", width, height), "format=yuv420p")
	return ffmpeg.Filter([]*ffmpeg.Stream{colors, grey}, "blend", ffmpeg.Args{"c0_mode=grainmerge"}), cleanUp, nil
}

// toneTable lays a mapping out as ffmpeg applies it: a curve on each plane, and then a table on what the curves give.
// HDR crowds ordinary colours around neutral, so the chroma curve spreads them over more of the table's points.
type toneTable struct {
	colorMapping
	// grey is the new luma for each point's worth of the source's. The curve runs straight between them.
	grey [tablePoints]float64
}

func newToneTable(mapping colorMapping) toneTable {
	table := toneTable{colorMapping: mapping}
	for point := range table.grey {
		table.grey[point], _, _ = mapping.convert(float64(point*pointStep), 128, 128)
	}
	return table
}

// lumaCurve is an expression of 10-bit values.
func (t toneTable) lumaCurve() string {
	var sum strings.Builder
	fmt.Fprintf(&sum, "%.1f", 4*t.grey[0]+0.5)
	for point := range tablePoints - 1 {
		if slope := (t.grey[point+1] - t.grey[point]) / pointStep; slope > 1e-4 {
			fmt.Fprintf(&sum, "+%.4f*clip(val-%d,0,%d)", slope, 4*point*pointStep, 4*pointStep)
		}
	}
	return sum.String()
}

// sourceLuma undoes the luma curve, in 8-bit values.
func (t toneTable) sourceLuma(mapped float64) (source float64) {
	for point := range tablePoints - 1 {
		if low, high := t.grey[point], t.grey[point+1]; high-low > 1e-3 && mapped >= low {
			source = pointStep * (float64(point) + unit((mapped-low)/(high-low)))
		}
	}
	return source
}

// chromaCurve is an expression of 10-bit values. It is steepest at neutral, and keeps the ends in place.
func (t toneTable) chromaCurve() string {
	return fmt.Sprintf("512.5+(val-512)/(%g+%g*abs(val-512)/512)", t.crowding, 1-t.crowding)
}

// sourceChroma undoes the chroma curve, in 8-bit values.
func (t toneTable) sourceChroma(spread float64) float64 {
	return 128 + t.crowding*(spread-128)/(1-(1-t.crowding)*math.Abs(spread-128)/128)
}

// writeCube writes a Cube file in which red stands for Cr, green for luma and blue for Cb.
// ffmpeg cannot start without it, so all the cores work it out.
func (t toneTable) writeCube(w io.Writer) error {
	var planes [tablePoints][]byte
	var working sync.WaitGroup
	for cb := range planes {
		working.Go(func() { planes[cb] = t.cubePlane(cb) })
	}
	working.Wait()
	_, err := fmt.Fprintf(w, "LUT_3D_SIZE %d\n%s", tablePoints, bytes.Join(planes[:], nil))
	return err
}

// cubePlane returns the lines for one point of Cb.
func (t toneTable) cubePlane(cb int) []byte {
	lines := make([]byte, 0, 18*tablePoints*tablePoints)
	put := func(value float64, then byte) {
		const scale = 10000 // its leading digit makes way for the point
		start := len(lines)
		lines = strconv.AppendInt(lines, scale+int64(math.Round(min(max(value, 0), 255)/256*scale)), 10)
		lines[start] = '.'
		lines = append(lines, then)
	}
	for y := range tablePoints {
		grey := min(max(float64(y)*pointStep, t.grey[0]), t.grey[tablePoints-1])
		sourceLuma, sourceBlue := t.sourceLuma(grey+1e-6), t.sourceChroma(float64(cb)*pointStep)
		for cr := range tablePoints {
			luma, blue, red := t.convert(sourceLuma, sourceBlue, t.sourceChroma(float64(cr)*pointStep))
			put(red, ' ')
			put(128+luma-grey, ' ')
			put(blue, '\n')
		}
	}
	return lines
}
