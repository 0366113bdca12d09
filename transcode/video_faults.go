package transcode

import (
	"math"
	"slices"

	"github.com/chatferry/chatferry/probe"
)

const (
	// maxRate is 30 frames a second with slack, since phones that aim at 30 record up to 30.5.
	maxRate = 31.2
	// maxSide is the longest side that every phone decodes.
	maxSide = 1920
)

// pictureFaults lists what only encoding the picture can mend.
func pictureFaults(video *probe.Video) (found faults) {
	color, timing := video.Color, video.Timing
	plainPixels := video.PixelFormat == "yuv420p"
	found.note(video.Codec != "h264", "video-codec", "video codec %s", video.Codec)
	found.note(video.Codec == "h264" && plainPixels && !slices.Contains([]string{"Baseline", "Main", "High"}, video.Profile),
		"video-profile", "H.264 profile %s", video.Profile)
	found.note(!plainPixels, "pixel-format", "pixel format %s", video.PixelFormat)
	found.note(video.Alpha, "transparency", "transparency")
	found.note(color.FullRange, "full-range", "full-range color")
	found.note(color.HDR() != "", "hdr", "HDR (%s)", color.HDR())
	found.note(color.HDR() == "" && color.Primaries == "bt2020", "wide-gamut", "BT.2020 color")
	found.note(video.Rotation != 0, "rotation", "rotation metadata (%d°)", video.Rotation)
	found.note(video.Mirrored, "mirrored", "mirroring metadata")
	found.note(tooFast(timing), codeFrameRate, "%s", timing.RateText())
	found.note(max(video.Width, video.Height) > maxSide, "resolution", "resolution %dx%d", video.Width, video.Height)
	found.note(video.Interlaced, "interlaced", "interlaced")
	found.note(video.Width%2+video.Height%2 > 0, "odd-size", "odd size %dx%d", video.Width, video.Height)
	found.note(!squarePixels(video), "pixel-shape", "non-square pixels")
	found.note(hidesFrames(timing), "hidden-frames", "%d frames trimmed by an edit list", timing.Hidden)
	found.note(video.Codec == "h264" && timing.Unordered, "frame-order", "frames without display times")
	return found
}

// tooFast ignores a handful of frames, which have no rate to speak of.
func tooFast(timing probe.Timing) bool { return timing.Rate > maxRate && timing.Frames > 5 }

// squarePixels accepts the likes of 1280:1281, which scaling to an even size leaves behind.
func squarePixels(video *probe.Video) bool { return math.Abs(video.PixelAspect-1) <= 0.01 }

// hidesFrames forgives one brief frame, which is what rounding an edit list's length costs.
func hidesFrames(timing probe.Timing) bool {
	return timing.Hidden > 1 || timing.Hidden == 1 && timing.UsualRate < 10
}

// soundFaults lists what encoding the sound mends.
func soundFaults(audio *probe.Audio) (found faults) {
	if audio == nil {
		return nil
	}
	found.note(audio.Codec != "aac", "audio-codec", "audio codec %s", audio.Codec)
	found.note(audio.Codec == "aac" && !slices.Contains([]string{"LC", "HE-AAC", "HE-AACv2"}, audio.Profile),
		"audio-codec", "AAC profile %s", audio.Profile)
	found.note(audio.Channels > 2, "audio-channels", "%d audio channels", audio.Channels)
	return found
}

// containerFaults lists what any rewrite mends.
func containerFaults(file probe.File) (found faults) {
	container := file.Container
	found.note(container.Format != "mp4", "container", "container %s", container.Format)
	found.note(container.Format == "mp4" && container.IndexLast, "index-last", "index at the end")
	found.note(container.Fragmented, "fragmented", "fragmented MP4")
	found.note(container.ExtraTracks == 1, codeExtraTracks, "1 extra track")
	found.note(container.ExtraTracks > 1, codeExtraTracks, "%d extra tracks", container.ExtraTracks)
	found.note(container.StrayData, codeExtraData, "data outside its tracks")
	found.note(file.Video.CameraData && !container.StrayData, codeExtraData, "a camcorder's notes in its frames")
	found.note(file.Video.Color.HDRMetadata && file.Video.Color.HDR() == "", "hdr-metadata", "leftover HDR metadata")
	found.note(file.HasLocation, codeLocation, "location metadata")
	return found
}
