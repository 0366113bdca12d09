package probe

import (
	"regexp"
	"strconv"
	"time"
)

// Container describes what wraps the picture and the sound.
type Container struct {
	// Format is "mp4", "mov" or "3gp", or else the name of ffmpeg's demuxer, such as "matroska".
	Format string
	// IndexLast and Fragmented each keep an MP4 from playing, or showing a preview, until all of it has arrived.
	IndexLast, Fragmented bool
	// ExtraTracks counts everything but [File.Video] and [File.Audio]: more of either, cover art, subtitles and data.
	ExtraTracks int
	// StrayData reports bytes of an MP4 that belong to no track and no known box. Dashcams keep their route there.
	StrayData bool `json:",omitzero"`
	// LateTrack reports a track that ffmpeg makes sense of only if it is told to read far ahead.
	LateTrack bool `json:",omitzero"`
	// StopsAbruptly reports an MPEG-TS that ends in mid-packet, as a stopped capture does and an unfinished copy too.
	StopsAbruptly bool `json:",omitzero"`
}

// Video describes a picture track. Codec, pixel format and colour names are ffmpeg's.
type Video struct {
	// Index is the stream's number for ffmpeg.
	Index                       int
	Codec, Profile, PixelFormat string
	// Width and Height are as stored.
	Width, Height int
	// PixelAspect is a pixel's width over its height.
	PixelAspect float64
	// Rotation is the turn to show the picture with, in degrees anticlockwise from -179 to 180.
	// A Mirrored picture is flipped left to right first.
	Rotation   int
	Mirrored   bool
	Interlaced bool
	Alpha      bool
	// CameraData reports AVCHD's notes inside the frames, where a camcorder with GPS writes its position.
	CameraData bool
	Color      Color
	Timing     Timing
	Bytes      int64
}

// Color says how to read a picture's values. An empty name means that the file does not say.
type Color struct {
	FullRange                   bool
	Matrix, Transfer, Primaries string
	// HDRMetadata reports a mastering display, light levels or a viewing environment in the container.
	HDRMetadata bool
	// DolbyVisionOnly reports Dolby Vision whose base layer is no ordinary picture.
	DolbyVisionOnly bool
}

// The transfer curves of HDR video.
const (
	TransferHLG = "arib-std-b67"
	TransferPQ  = "smpte2084"
)

// HDR returns "HLG" or "PQ", or nothing for a picture of standard range.
func (c Color) HDR() string {
	switch c.Transfer {
	case TransferHLG:
		return "HLG"
	case TransferPQ:
		return "PQ"
	}
	return ""
}

var deepPixelFormat = regexp.MustCompile(`(?:p|gray)0?(9|1[0-6])[lb]e$`)

// BitDepth is the number of bits in each value of a planar picture.
func (v *Video) BitDepth() int {
	if match := deepPixelFormat.FindStringSubmatch(v.PixelFormat); match != nil {
		depth, _ := strconv.Atoi(match[1])
		return depth
	}
	return 8
}

// Audio describes a sound track.
type Audio struct {
	// Index is the stream's number for ffmpeg.
	Index int
	// Codec is ffmpeg's name for it, or empty if ffmpeg cannot decode it.
	Codec, Profile       string
	Channels, SampleRate int
	// Start counts from the start of the file, as [Timing.Start] does.
	Start, Duration time.Duration
	// Edited reports that a copy of the track would hold sound that is not played, or leave gaps unfilled.
	Edited bool
	Bytes  int64
}
