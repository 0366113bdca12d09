package transcode

import (
	"cmp"
	"slices"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/probe"
)

func hasIndex(file probe.File) bool {
	return slices.Contains([]string{"mp4", "mov"}, file.Container.Format) && !file.Container.Fragmented
}

func isCameraCodec(video *probe.Video) bool { return video.Codec == "h264" || video.Codec == "hevc" }

// quickOpen tells ffmpeg what is already known of how to open a video.
func quickOpen(file probe.File) ffmpeg.KwArgs {
	audio := file.Audio
	startsAtZero := file.Video.Timing.Start == 0 || audio != nil && audio.Start == 0
	plainSound := audio == nil || audio.Profile == "LC" || audio.Codec == "pcm_s16le"
	if hasIndex(file) && startsAtZero && plainSound && isCameraCodec(file.Video) {
		// ffmpeg would decode frames twice, first to learn what the index already says, and when the file starts.
		return ffmpeg.KwArgs{"nofind_stream_info": ""}
	}
	return nil
}

// withoutReservedColors rewrites, ahead of the decoder, the meaningless matrix that some Android phones state.
func withoutReservedColors(video *probe.Video, build build) ffmpeg.KwArgs {
	if !build.lacks(featureReservedColors) || !isCameraCodec(video) || video.Color.Matrix != "" {
		return nil
	}
	return ffmpeg.KwArgs{"bsf:v": video.Codec + "_metadata=matrix_coefficients=2"}
}

// decoderOptions asks for the frames that [filterPicture] expects.
func decoderOptions(job job) ffmpeg.KwArgs {
	video := job.source.Video
	options := ffmpeg.KwArgs{"threads:v": decoderThreads(video, job.Threads)}
	if video.Rotation%90 == 0 {
		// Turning the picture after it has been shrunk is cheaper.
		options["noautorotate"] = ""
	}
	if decoder := map[string]string{"vp8": "libvpx", "vp9": "libvpx-vp9"}[video.Codec]; video.Alpha && decoder != "" {
		// ffmpeg's own decoders skip the alpha plane, and would show what it hides.
		options["c:v"] = decoder
	}
	return options
}

// decoderThreads adds spare ones, which keep frames ready while the encoder has the cores. Each holds a few in memory.
func decoderThreads(video *probe.Video, cores int) int {
	const most = 16
	perCore := 5
	if video.Codec == "hevc" {
		perCore = 9 // they wait longer on one another
	}
	return min(1+perCore*(cores-1), most)
}

// decoderShortcuts has the decoder skip the work that would not show in the planned picture, or hand it to hardware.
func decoderShortcuts(file probe.File, p picture, encoder encoder) ffmpeg.KwArgs {
	options := ffmpeg.KwArgs{}
	if !isCameraCodec(file.Video) {
		return options
	}
	if encoder.decoder != "" {
		// Each thread takes a surface on the device, and NVIDIA's decoder can fail with more than 32 in all.
		options["hwaccel"], options["threads:v"] = encoder.decoder, 8
	}
	if file.Video.Interlaced {
		return options
	}
	if p.shrunk {
		// Unsmoothed block edges hardly build up in B-frames. HEVC can be nearly all B-frames,
		// so there only those that no other is predicted from are left unsmoothed.
		options["skip_loop_filter:v"] = map[string]string{"h264": "bidir", "hevc": "noref"}[file.Video.Codec]
	}
	if !hasIndex(file) {
		return options
	}
	// A movie that cannot be read again just gets no shortcut.
	_ = mp4.View(file.Path, func(movie *mp4.Movie) {
		track := movie.First(mp4.Picture)
		if track == nil || track.Bytes() != file.Video.Bytes {
			return
		}
		if dropsOnlyDisposableFrames(movie, track, file.Video.Timing, p) {
			options["skip_frame:v"] = "noref"
		}
		if p.shrunk && blocksStayFaint(file.Video, track) {
			options["skip_loop_filter:v"] = "all"
		}
	})
	return options
}

// blocksStayFaint reports whether the decoder can leave block edges unsmoothed in every frame. They are faint
// at a camera's bitrate, and the error that builds up from frame to frame ends at the next key frame.
func blocksStayFaint(video *probe.Video, track *mp4.Track) bool {
	const cameraDensity, longestRun = 0.09, 64
	return density(video) >= cameraDensity && track.LongestKeyInterval() <= longestRun
}

// dropsOnlyDisposableFrames reports whether the frames that others are predicted from are enough for even motion.
// They are when a camera or an editor alternates B-frames in a fixed pattern, and the rate is halved.
func dropsOnlyDisposableFrames(movie *mp4.Movie, track *mp4.Track, timing probe.Timing, p picture) bool {
	step := wholeStep(timing, p.rate)
	if !tooFast(timing) || step == 0 || timing.Hidden > 0 || timing.Hold > 0 {
		return false
	}
	frames := slices.SortedFunc(movie.Frames(track), func(a, b mp4.Frame) int { return cmp.Compare(a.Time, b.Time) })
	return len(frames) == timing.Frames && canSkipDisposable(frames, step)
}

// canSkipDisposable takes frames in the order they are shown. The last one to keep may be lost, since a pattern ends anywhere.
func canSkipDisposable(frames []mp4.Frame, step int) bool {
	top := slices.MaxFunc(frames, func(a, b mp4.Frame) int { return cmp.Compare(a.Layer, b.Layer) }).Layer
	for i, frame := range frames {
		kept := i%step == 0 && i+step < len(frames)
		if frame.Disposable && (kept || frame.Layer < top) {
			return false
		}
	}
	return slices.ContainsFunc(frames, func(frame mp4.Frame) bool { return frame.Disposable })
}
