package transcode

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// filterPicture turns decoded frames into the planned picture. Each step leaves less for the next to do.
// The caller cleans up once ffmpeg has ended.
func filterPicture(frames *ffmpeg.Stream, job job, p picture) (_ *ffmpeg.Stream, cleanUp func(), err error) {
	video := job.source.Video
	width, height := p.width, p.height
	if turnsSideways(video) {
		width, height = height, width
	}
	color := colorAfterScaling(video, p)
	cleanUp = func() {}

	frames = chain(frames, deinterlace(video)...)
	timing, holding := holdLastFrame(video.Timing)
	frames = chain(frames, holding...)
	frames = chain(frames, dropFrames(timing, p.rate)...)
	frames = chain(frames, resize(video, width, height, color)...)
	if needsToneMap(color) {
		if frames, cleanUp, err = toneMap(frames, job, color, width, height); err != nil {
			return nil, nil, err
		}
		color = probe.Color{Matrix: "bt709", Transfer: "bt709", Primaries: "bt709"}
	}
	frames = chain(frames, turnUpright(video)...)
	return chain(frames, label(color)...), cleanUp, nil
}

// filterOptions are the global arguments under which the filters run fastest.
func filterOptions(threads int, build build) []string {
	// Filters are a small share of the work, and on a few cores splitting them up costs more than it gains.
	options := []string{"-filter_complex_threads", strconv.Itoa(max(1, threads/2))}
	// The scaler's newest x86 code gathers pixels, which on AMD is a third slower than the code before it.
	// The picture is the same. A build too old for fps_mode has neither that code nor the flag.
	if runtime.GOARCH == "amd64" && !build.lacks(featureSlowGather) && !build.lacks(featureFPSMode) {
		options = append(options, "-cpuflags", "+"+featureSlowGather)
	}
	return options
}

func deinterlace(video *probe.Video) []string {
	if !video.Interlaced {
		return nil
	}
	return []string{"yadif=mode=send_frame"}
}

// resize also converts to limited range and 4:2:0, all in one pass.
func resize(video *probe.Video, width, height int, color probe.Color) (filters []string) {
	if video.Width&^1 == width && video.Height&^1 == height && video.Width+video.Height != width+height {
		// Losing one row is sharper than resampling them all.
		filters = append(filters, "crop=trunc(iw/2)*2:trunc(ih/2)*2:0:0")
	}
	scale := fmt.Sprintf("scale=%d:%d:out_range=tv", width, height)
	if video.Width >= 5*width/2 {
		scale += ":flags=bicublin" // so far down, a simpler filter for colour looks the same
	}
	if isRGB(video) {
		scale += ":out_color_matrix=" + color.Matrix
	} else if video.Color.FullRange {
		scale += ":in_range=pc"
	}
	// Newer scalers refuse reserved and rare tags, though nothing here asks them to convert. The true ones return at the end.
	filters = append(filters, "setparams=colorspace=unknown:color_trc=unknown:color_primaries=unknown", scale)
	if video.Alpha {
		filters = append(filters, "format=yuva444p", "premultiply=inplace=1")
	}
	if needsToneMap(color) {
		return append(filters, "format=yuv420p10le")
	}
	return append(filters, "format=yuv420p")
}

func isRGB(video *probe.Video) bool {
	return slices.ContainsFunc([]string{"rgb", "bgr", "gbr", "pal8"}, func(mark string) bool { return strings.Contains(video.PixelFormat, mark) })
}

// colorAfterScaling keeps the source's true tags, since relabelling without converting shifts every hue.
func colorAfterScaling(video *probe.Video, p picture) probe.Color {
	const standardDefinition = 720 * 576
	color := video.Color
	switch {
	case isRGB(video):
		color.Matrix = "bt709"
	case color.Matrix == "gbr":
		color.Matrix = ""
	case needsToneMap(color):
		// The table is made for these tags.
	case color.Matrix == "" && video.Width*video.Height > standardDefinition && min(p.width, p.height) < 720:
		// Players guess an unstated matrix from the size, and would now guess otherwise.
		color.Matrix = "bt709"
	}
	if strings.HasPrefix(color.Transfer, "bt2020") {
		color.Transfer = "bt709" // the same curve, under a name that some players take for HDR
	}
	return color
}

func turnUpright(video *probe.Video) []string {
	plain, mirrored := map[int][]string{
		90: {"transpose=cclock"}, -90: {"transpose=clock"}, 180: {"hflip", "vflip"},
	}, map[int][]string{
		90: {"transpose=cclock_flip"}, -90: {"transpose=clock_flip"}, 180: {"vflip"}, 0: {"hflip"},
	}
	if video.Mirrored {
		return mirrored[video.Rotation]
	}
	return plain[video.Rotation]
}

// label sets tags on the frames, which every version respects, and drops their HDR metadata, captions and camera data.
func label(color probe.Color) []string {
	stated := func(name string) string { return cmp.Or(name, "unknown") }
	return []string{
		fmt.Sprintf("setparams=field_mode=prog:range=tv:colorspace=%s:color_trc=%s:color_primaries=%s",
			stated(color.Matrix), stated(color.Transfer), stated(color.Primaries)),
		"setsar=1", "sidedata=delete",
	}
}
