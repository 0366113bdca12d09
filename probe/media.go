package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/mp4"
)

// inspectTracks fills in the facts of a video or sound file.
func inspectTracks(ctx context.Context, content *content, file File) (File, error) {
	movie, err := readMovie(content, &file)
	if err != nil {
		return File{}, content.damaged(err)
	}
	if movie != nil && slices.ContainsFunc(movie.Tracks, func(track mp4.Track) bool { return track.Plays() && track.IsEncrypted() }) {
		return File{}, fmt.Errorf("%w: %s is copy-protected, and plays only in the app that it came from", ErrBadMedia, filepath.Base(content.path))
	}
	tools, err := Tools()
	file.Unprobed = err != nil
	switch {
	case movie != nil && describeFromIndex(movie, &file):
	case file.Unprobed:
		sketch(content, movie, &file)
		return file, nil
	default:
		if err := describeWithFFprobe(ctx, tools.FFprobe, content, movie, &file); err != nil {
			return File{}, err
		}
	}
	if file.Video == nil && file.Audio == nil {
		return File{}, content.damaged(errors.New("it holds no picture or sound"))
	}
	if video := file.Video; video != nil && video.Codec == "h264" {
		video.CameraData = holdsCameraData(content, movie)
	}
	file.summariseTracks()
	return file, nil
}

// holdsCameraData looks for AVCHD's notes in the first frame. They stay there when it is copied to another container.
func holdsCameraData(content *content, movie *mp4.Movie) bool {
	const mark = "\x9a\x66MDPM" // the end of their UUID, and their name
	const inFrame, inFile = 4 << 10, 1 << 20
	var opening []byte
	if movie != nil && !movie.Fragmented {
		opening = movie.Opening(inFrame)
	} else {
		opening, _ = io.ReadAll(io.NewSectionReader(content, 0, inFile))
	}
	return bytes.Contains(opening, []byte(mark))
}

// readMovie reads the index of a file of the MP4 family, and returns nil for any other.
func readMovie(content *content, file *File) (*mp4.Movie, error) {
	switch file.MIME {
	case mimeMP4, "audio/mp4":
		file.Container.Format = "mp4"
	case mimeQuickTime:
		file.Container.Format = "mov"
	case mime3GP:
		file.Container.Format = "3gp"
	default:
		return nil, nil
	}
	movie, err := mp4.Read(content.boxes())
	if err != nil {
		return nil, err
	}
	file.Container.IndexLast, file.Container.Fragmented = !movie.IndexFirst, movie.Fragmented
	file.HasLocation, file.Container.StrayData = len(movie.LocationBoxes()) > 0, len(movie.StrayData()) > 0
	return movie, movie.CheckWhole()
}

// summariseTracks derives the facts of the whole file from those of its tracks.
func (f *File) summariseTracks() {
	if audio := f.Audio; audio != nil {
		f.Duration = max(f.Duration, audio.Start+audio.Duration)
	}
	family, subtype, _ := strings.Cut(f.MIME, "/")
	video := f.Video
	if video == nil {
		if f.Kind = KindAudio; family == "video" {
			f.MIME = "audio/" + strings.Replace(subtype, "wmv", "wma", 1)
		}
		return
	}
	f.Kind, f.MIME = KindVideo, "video/"+subtype
	f.Duration = max(f.Duration, video.Timing.End())
	f.Width, f.Height = max(1, int(math.Round(float64(video.Width)*video.PixelAspect))), video.Height
	if slices.Contains([]int{90, -90}, video.Rotation) {
		f.Width, f.Height = f.Height, f.Width
	}
}

// orientation splits a display matrix into a flip and the turn that follows it.
func orientation(matrix mp4.Matrix) (rotation int, mirrored bool) {
	a, b, c, d := float64(matrix[0]), float64(matrix[1]), float64(matrix[2]), float64(matrix[3])
	if mirrored = a*d-b*c < 0; mirrored {
		a, b = -a, -b
	}
	if rotation = int(math.Round(-math.Atan2(b, a) * 180 / math.Pi)); rotation == -180 {
		rotation = 180
	}
	return rotation, mirrored
}
