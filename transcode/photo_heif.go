package transcode

import (
	"fmt"
	"io"
	"path/filepath"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/heif"
	"github.com/chatferry/chatferry/probe"
)

// decodeHEIF returns a HEIC or AVIF picture with its transparency, and the options that tell a scale filter how to read its values.
func (s still) decodeHEIF(job job, files *scratch) (frames *ffmpeg.Stream, levels string, err error) {
	main := &s.HEIF.Picture
	if frames, err = s.joinTiles(job, files, main); err != nil {
		return nil, "", err
	}
	if levels = levelsOf(main.Color); levels == "" && main.Deep {
		frames = chain(frames, "format=gbrp") // ffmpeg 4.4 heeds a deep stream's own range only on the way to RGB
	}
	if color := hdrOf(main.Color); color.HDR() != "" {
		width, height := max(s.Width&^1, 2), max(s.Height&^1, 2)
		frames = chain(frames, fmt.Sprintf("scale=%d:%d%s:out_color_matrix=bt2020:out_range=tv", width, height, levels), "format=yuv420p10le")
		var cleanUp func()
		if frames, cleanUp, err = toneMap(frames, job, color, width, height); err != nil {
			return nil, "", err
		}
		*files = append(*files, cleanUp)
		levels = ":in_color_matrix=bt709:in_range=tv"
	}
	if s.HEIF.Alpha == nil {
		return frames, levels, nil
	}
	alpha, err := s.joinTiles(job, files, s.HEIF.Alpha)
	if err != nil {
		return nil, "", err
	}
	size := fmt.Sprintf("scale=%d:%d", s.Width, s.Height)
	frames, alpha = chain(frames, size+levels, "format=gbrp"), chain(alpha, size+":in_range=pc:out_range=pc", "format=gray")
	if s.HEIF.Premultiplied {
		// The white that shows through is added here, since ffmpeg 9 does not unpremultiply what it takes for straight.
		return ffmpeg.Filter([]*ffmpeg.Stream{frames, chain(alpha, "format=gbrp", "negate")}, "blend", nil, ffmpeg.KwArgs{"all_mode": "addition"}), "", nil
	}
	return ffmpeg.Filter([]*ffmpeg.Stream{chain(frames, "format=gbrap"), alpha}, "alphamerge", nil), "", nil
}

// joinTiles decodes the tiles as the frames of a video, which every core can share, and lays them side by side.
func (s still) joinTiles(job job, files *scratch, img *heif.Image) (*ffmpeg.Stream, error) {
	path, err := files.write(filepath.Dir(job.output), func(w io.Writer) error { return img.WriteStream(w, s.file) })
	if err != nil {
		return nil, err
	}
	tiles := openInput(path, ffmpeg.KwArgs{
		"format": img.Format, "format_whitelist": img.Format, "noautorotate": "", "err_detect": "explode",
		"probesize": 32, // there is nothing to find out, and finding it out means decoding twice
	}).Video()
	crop := img.Crop
	return chain(tiles,
		fmt.Sprintf("crop=%d:%d:0:0:exact=1", img.TileSize.X, img.TileSize.Y),
		fmt.Sprintf("tile=%dx%d", img.Columns, img.Rows),
		fmt.Sprintf("crop=w=%d:h=%d:x=%d:y=%d:exact=1", crop.Dx(), crop.Dy(), crop.Min.X, crop.Min.Y)), nil
}

// levelsOf lets the file's colour box overrule the stream, as the format requires.
func levelsOf(color *heif.Color) string {
	if color == nil {
		return ""
	}
	levels := ":in_range=tv"
	if color.FullRange {
		levels = ":in_range=pc"
	}
	if matrix, known := map[int]string{1: "bt709", 5: "bt601", 6: "bt601", 9: "bt2020"}[color.Matrix]; known {
		levels += ":in_color_matrix=" + matrix
	}
	return levels
}

func hdrOf(color *heif.Color) probe.Color {
	if color == nil {
		return probe.Color{}
	}
	return probe.Color{
		Transfer:  map[int]string{16: probe.TransferPQ, 18: probe.TransferHLG}[color.Transfer],
		Primaries: map[int]string{1: "bt709", 9: "bt2020", 12: "smpte432"}[color.Primaries],
	}
}
