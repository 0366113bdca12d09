package probe

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/vansante/go-ffprobe.v2"

	"github.com/chatferry/chatferry/internal/mp4"
)

// describeWithFFprobe takes the codecs from ffprobe, and the timing from the movie's index or else from the packets.
func describeWithFFprobe(ctx context.Context, program string, content *content, movie *mp4.Movie, file *File) error {
	indexed := movie != nil && !movie.Fragmented
	// Other bare sound formats state their length. A Matroska may also have a picture that sniffing did not reach.
	unmeasured := file.Kind == KindVideo || slices.Contains([]string{"audio/mp4", "audio/webm", "audio/x-matroska", "audio/aac"}, file.MIME)
	asked := question{program: program, content: content, mime: file.MIME, listPackets: !indexed && unmeasured}
	answer, err := asked.ask(ctx)
	if err == nil && answer.missedATrack() {
		asked.farAhead, file.Container.LateTrack = true, true
		answer, err = asked.ask(ctx)
	}
	if err != nil {
		return err
	}
	if movie == nil {
		file.Container.Format, file.Container.StopsAbruptly = answer.demuxer(), plainPackets.endsMidPacket(content)
	}
	if answer.isCutShort(content) {
		return content.damaged(mp4.ErrCutShort)
	}
	if indexed {
		file.Duration = movieLength(movie)
	}
	for _, stream := range answer.Streams {
		file.HasLocation = file.HasLocation || namesLocation(stream.TagList)
	}
	file.HasLocation = file.HasLocation || namesLocation(answer.Format.TagList)
	answer.chooseTracks(movie, file)
	if video := file.Video; video != nil && (video.Width <= 0 || video.Height <= 0 || video.PixelFormat == "") {
		return content.damaged(errors.New("its picture cannot be decoded"))
	}
	return nil
}

// chooseTracks takes the picture with the most frames, and the main sound track that can be decoded.
func (r *report) chooseTracks(movie *mp4.Movie, file *File) {
	var tracks []mp4.Track
	if movie != nil && !movie.Fragmented {
		tracks = movie.Tracks
	}
	bestSound := -1
	for _, stream := range r.Streams {
		if stream.Disposition.AttachedPic == 1 {
			continue
		}
		var track *mp4.Track
		if len(tracks) > 0 {
			track, tracks = &tracks[0], tracks[1:]
		}
		switch ffprobe.StreamType(stream.CodecType) {
		case ffprobe.StreamVideo:
			if video := r.video(stream, track); video.Timing.Frames > 0 && (file.Video == nil || video.Timing.Frames > file.Video.Timing.Frames) {
				file.Video = video
			}
		case ffprobe.StreamAudio:
			audio := r.audio(stream, track)
			if rank := 2*min(len(audio.Codec), 1) + stream.Disposition.Default; audio.Bytes > 0 && rank > bestSound {
				file.Audio, bestSound = audio, rank
			}
		}
	}
	file.Container.ExtraTracks = len(r.Streams)
	if file.Video != nil {
		file.Container.ExtraTracks--
	}
	if file.Audio != nil {
		file.Container.ExtraTracks--
	}
}

var alphaPixelFormat = regexp.MustCompile(`^(yuva|gbrap|ya\d|ayuv|rgba|bgra|argb|abgr)`)

func (r *report) video(stream *ffprobe.Stream, track *mp4.Track) *Video {
	video := &Video{
		Index: stream.Index, Codec: stream.CodecName, Profile: strings.TrimPrefix(stream.Profile, "Constrained "),
		// The range is a fact of its own, which some versions also spell with a j in the pixel format.
		PixelFormat: strings.Replace(stream.PixFmt, "yuvj", "yuv", 1),
		Width:       stream.Width, Height: stream.Height, PixelAspect: cmp.Or(fraction(stream.SampleAspectRatio), 1),
		Interlaced: slices.Contains([]string{"tt", "bb", "tb", "bt"}, stream.FieldOrder),
		Alpha:      alphaPixelFormat.MatchString(stream.PixFmt) || tag(stream.TagList, "alpha_mode") == "1",
		Color:      colorOf(stream),
	}
	if matrix, err := stream.SideDataList.GetDisplayMatrix(); err == nil {
		video.Rotation, video.Mirrored = orientation(parseMatrix(matrix.Data))
	}
	if log := r.packets[stream.Index]; log != nil {
		origin := r.Format.StartTimeSeconds
		video.Timing, video.Bytes = measure(log.since(origin), log.end-origin, log.hidden), log.bytes
		video.Timing.Unordered = log.untimed > 0 && stream.HasBFrames > 0
	} else if track != nil {
		video.readIndex(track)
	}
	return video
}

func colorOf(stream *ffprobe.Stream) Color {
	stated := func(name string) string {
		if name == "unknown" || name == "unspecified" || name == "reserved" {
			return ""
		}
		return name
	}
	color := Color{
		FullRange: stream.ColorRange == "pc" || strings.HasPrefix(stream.PixFmt, "yuvj"),
		Matrix:    stated(stream.ColorSpace), Transfer: stated(stream.ColorTransfer), Primaries: stated(stream.ColorPrimaries),
	}
	for _, data := range stream.SideDataList {
		switch data.Type {
		case ffprobe.SideDataTypeMasteringDisplayMetadata, ffprobe.SideDataTypeContentLightLevel, "Ambient viewing environment":
			color.HDRMetadata = true
		}
	}
	if record, err := stream.SideDataList.FindUnknownSideData("DOVI configuration record"); err == nil {
		// Before version 5 ffprobe leaves the compatibility out, and profile 5 is the one without.
		profile, _ := ffprobe.Tags(*record).GetInt("dv_profile")
		compatibility, err := ffprobe.Tags(*record).GetInt("dv_bl_signal_compatibility_id")
		color.DolbyVisionOnly = profile == 5 || profile >= 10 && err == nil && compatibility == 0
	}
	return color
}

func (r *report) audio(stream *ffprobe.Stream, track *mp4.Track) *Audio {
	audio := &Audio{
		Index: stream.Index, Codec: stream.CodecName, Profile: stream.Profile,
		Channels: stream.Channels, SampleRate: int(fraction(stream.SampleRate)),
	}
	// Apple's spatial sound has a name in newer versions, but no decoder.
	if stream.CodecTagString == "apac" || audio.Channels == 0 {
		audio.Codec = ""
	}
	switch log := r.packets[stream.Index]; {
	case track != nil:
		audio.readIndex(track)
	case log != nil && len(log.times) > 0:
		start := slices.Min(log.times)
		audio.Start, audio.Duration, audio.Bytes = seconds(start-r.Format.StartTimeSeconds), seconds(log.end-start), log.bytes
		audio.Edited = log.hasGaps()
	case r.packets == nil:
		audio.Duration, audio.Bytes = r.Format.Duration(), int64(fraction(r.Format.Size))
	}
	return audio
}

func namesLocation(tags ffprobe.Tags) bool {
	for name := range tags {
		if name = strings.ToLower(name); strings.Contains(name, "location") || strings.Contains(name, "gps") {
			return true
		}
	}
	return false
}

// tag looks a name up in either case, since Matroska writers use both.
func tag(tags ffprobe.Tags, name string) string {
	lower, _ := tags.GetString(name)
	upper, _ := tags.GetString(strings.ToUpper(name))
	return cmp.Or(lower, upper)
}

// fraction reads "30000/1001", "4:3" or a plain number, and gives zero for anything else.
func fraction(text string) float64 {
	above, below, divided := strings.Cut(strings.Replace(text, ":", "/", 1), "/")
	value, _ := strconv.ParseFloat(above, 64)
	if !divided {
		return value
	}
	if divisor, _ := strconv.ParseFloat(below, 64); divisor > 0 {
		return value / divisor
	}
	return 0
}

// parseMatrix reads ffprobe's dump of a display matrix: three rows, each a label and three numbers.
func parseMatrix(dump string) mp4.Matrix {
	cells := strings.Fields(dump)
	if len(cells) != 12 {
		return mp4.Identity
	}
	cell := func(i int) int32 { return int32(fraction(cells[i])) }
	return mp4.Matrix{cell(1), cell(2), cell(5), cell(6)}
}
