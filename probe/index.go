package probe

import (
	"time"

	"github.com/chatferry/chatferry/internal/h264"
	"github.com/chatferry/chatferry/internal/mp4"
)

// The ordinary profiles of H.264 and the ordinary colour codes of ITU-T H.273, under ffmpeg's names.
var (
	profileNames   = map[int]string{66: "Baseline", 77: "Main", 100: "High"}
	primariesNames = map[int]string{h264.Unspecified: "", 1: "bt709", 5: "bt470bg", 6: "smpte170m", 12: "smpte432"}
	transferNames  = map[int]string{h264.Unspecified: "", 1: "bt709", 4: "bt470m", 5: "bt470bg", 6: "smpte170m", 11: "iec61966-2-4", 13: "iec61966-2-1"}
	matrixNames    = map[int]string{h264.Unspecified: "", 1: "bt709", 5: "bt470bg", 6: "smpte170m"}
)

// describeFromIndex answers for the commonest video, and for every one that we make: ordinary H.264 with
// at most one plain sound track. Starting ffprobe takes longer than fixing many of these does.
// It reports false, and leaves the file alone, if anything is out of the ordinary.
func describeFromIndex(movie *mp4.Movie, file *File) bool {
	if movie.Fragmented || movie.Matrix != mp4.Identity || movie.HasCoverArt() {
		return false
	}
	var video *Video
	var audio *Audio
	for index := range movie.Tracks {
		track, ordinary := &movie.Tracks[index], true
		switch track.Kind {
		case mp4.Picture:
			ordinary = video == nil && movie.HoldsFrames(track)
			video = ordinaryVideo(track, index)
			ordinary = ordinary && video != nil
		case mp4.Sound:
			sound, known := track.Sound()
			ordinary = audio == nil && known && track.Bytes() > 0
			audio = &Audio{Index: index, Codec: sound.Codec, Channels: sound.Channels, SampleRate: sound.SampleRate}
			audio.readIndex(track)
		}
		if !ordinary {
			return false
		}
	}
	if video == nil {
		return false
	}
	file.Video, file.Audio, file.Container.ExtraTracks = video, audio, len(movie.Tracks)-1
	if audio != nil {
		file.Container.ExtraTracks--
		if audio.Codec == "aac" {
			audio.Profile = "LC"
		}
	}
	file.Duration = movieLength(movie)
	return true
}

func ordinaryVideo(track *mp4.Track, index int) *Video {
	sps, ordinary := track.H264()
	name := func(names map[int]string, code int) string {
		name, known := names[code]
		ordinary = ordinary && known
		return name
	}
	video := &Video{
		Index: index, Codec: "h264", Profile: name(profileNames, sps.Profile), PixelFormat: "yuv420p",
		Width: sps.Width, Height: sps.Height, PixelAspect: 1,
		Color: Color{
			FullRange: sps.FullRange, HDRMetadata: track.HasHDRMetadata(),
			Primaries: name(primariesNames, sps.Primaries), Transfer: name(transferNames, sps.Transfer), Matrix: name(matrixNames, sps.Matrix),
		},
	}
	if !ordinary || !sps.Plain || !sps.SquarePixels || track.Matrix.Stretches() {
		return nil
	}
	video.Rotation, video.Mirrored = orientation(track.Matrix)
	if video.readIndex(track); video.Timing.Frames == 0 {
		return nil
	}
	return video
}

func (v *Video) readIndex(track *mp4.Track) {
	times, hidden := track.FrameTimes()
	_, end, _ := track.Extent()
	v.Timing, v.Bytes = measure(times, end, hidden), track.Bytes()
}

func (a *Audio) readIndex(track *mp4.Track) {
	// An encoder's lead-in and padding are hidden too, and are no edit.
	const padding = 0.15
	start, end, hidden := track.Extent()
	a.Start, a.Duration, a.Bytes = seconds(start), seconds(end-start), track.Bytes()
	a.Edited = hidden > padding || track.Spliced()
}

func movieLength(movie *mp4.Movie) time.Duration {
	length := 0.0
	for _, track := range movie.Tracks {
		if track.Plays() {
			_, end, _ := track.Extent()
			length = max(length, end)
		}
	}
	return seconds(length)
}
