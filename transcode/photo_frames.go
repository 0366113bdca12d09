package transcode

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/heif"
	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

// still is an open picture that ffmpeg is to decode.
type still struct {
	file pictureFile
	photo.Info
}

// uprightFilters undoes each EXIF orientation.
var uprightFilters = map[int][]string{
	2: {"hflip"}, 3: {"hflip", "vflip"}, 4: {"vflip"},
	5: {"transpose=cclock_flip"}, 6: {"transpose=clock"}, 7: {"transpose=clock_flip"}, 8: {"transpose=cclock"},
}

// onWhite flattens transparency. Multiplying by alpha lays a picture on black, so it is done to the negative.
var onWhite = []string{"format=gbrap", "negate", "premultiply=inplace=1", "negate", "format=gbrp"}

// frames returns the picture as an encode wants it, and the colour profile that then describes it.
func (s still) frames(job job, files *scratch, want photoEncode) (frames *ffmpeg.Stream, profile []byte, err error) {
	width, height := want.width, want.height
	if s.Orientation >= 5 {
		width, height = height, width
	}
	levels := ""
	switch profile = s.ICC; {
	case s.HEIF != nil:
		if frames, levels, err = s.decodeHEIF(job, files); hdrOf(s.HEIF.Picture.Color).HDR() != "" {
			profile = nil
		}
	case s.Misread:
		frames, err = s.decodeInGo(job, files)
	default:
		frames = s.decode(width)
	}
	if err != nil {
		return nil, nil, explainDamage(err, "picture")
	}
	resize := fmt.Sprintf("scale=%d:%d%s", width, height, levels)
	filters := slices.Concat(want.toPixels(resize, s.Alpha), uprightFilters[s.Orientation], []string{"setsar=1"})
	return chain(frames, filters...), profile, nil
}

// toPixels completes a scale filter so that in one pass it also makes the pixels that the format stores.
func (p photoEncode) toPixels(scale string, alpha bool) (filters []string) {
	if p.mime == photo.PNG {
		return []string{scale, "format=rgb24|rgba|rgb48be|rgba64be"}
	}
	if alpha {
		filters = onWhite
	}
	// Full chroma is kept where the source has it, as a screenshot's text needs.
	pixels := "format=yuvj420p|yuvj444p"
	if p.glance {
		pixels = "format=yuvj420p"
	}
	// JPEG knows one matrix and one range. In ffmpeg 4.4 only the accurate way between matrices heeds the range.
	return slices.Concat(filters, []string{scale + ":out_color_matrix=bt601:out_range=pc:flags=bicubic+accurate_rnd", pixels})
}

// decode opens a picture that ffmpeg reads by itself, for a result of some width.
func (s still) decode(width int) *ffmpeg.Stream {
	// image2 hands the decoder the whole file, which is told what it is and not left to guess by the name.
	options := ffmpeg.KwArgs{
		"format": "image2", "format_whitelist": "image2", "pattern_type": "none", "noautorotate": "",
		"c:v": map[string]string{photo.JPEG: "mjpeg", photo.PNG: "png", photo.GIF: "gif", photo.WebP: "webp", photo.BMP: "bmp", photo.TIFF: "tiff"}[s.MIME],
	}
	if s.MIME == photo.JPEG {
		options["err_detect"] = "explode" // else it fills in what is missing; TIFF's would refuse harmless tags
		if s.Width >= 16*width {
			options["lowres"] = 3 // an eighth of the size, for a fraction of the work
		}
	}
	return openInput(s.file.Name(), options).Video()
}

func (s still) decodeInGo(job job, files *scratch) (*ffmpeg.Stream, error) {
	path, err := files.write(filepath.Dir(job.output), func(w io.Writer) error {
		decoded, err := photo.Decode(s.file, s.file.size, s.Info)
		if err == nil {
			_, err = w.Write(decoded.Pix)
		}
		return err
	})
	return openInput(path, s.rawPixels()).Video(), err
}

// rawPixels returns the input options for frames that were decoded in Go.
func (s still) rawPixels() ffmpeg.KwArgs {
	return ffmpeg.KwArgs{
		"format": "rawvideo", "format_whitelist": "rawvideo", "pixel_format": "rgba", "video_size": fmt.Sprintf("%dx%d", s.Width, s.Height),
	}
}

// decodeHEIF returns a HEIC or AVIF picture with its transparency, and the options that tell a scale filter how to read its values.
func (s still) decodeHEIF(job job, files *scratch) (frames *ffmpeg.Stream, levels string, err error) {
	main := &s.HEIF.Picture
	if frames, err = s.joinTiles(job, files, main); err != nil {
		return nil, "", err
	}
	levels = levelsOf(main.Color)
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
	layers := []*ffmpeg.Stream{chain(frames, size+levels, "format=gbrap"), chain(alpha, "extractplanes=y", size+":in_range=pc:out_range=pc", "format=gray")}
	return ffmpeg.Filter(layers, "alphamerge", nil), "", nil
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
