package transcode

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	ffmpeg "github.com/u2takey/ffmpeg-go"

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
	case s.UnmarkedEnd > 0:
		frames, err = s.decodeWithoutTrailer(job, files, width)
	default:
		frames = s.decode(s.file.Name(), width)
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
	switch {
	case p.mime == photo.PNG && alpha: // given the choice, ffmpeg drops a palette's transparency
		return []string{scale, "format=rgba|rgba64be"}
	case p.mime == photo.PNG:
		return []string{scale, "format=rgb24|rgb48be"}
	case alpha:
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
func (s still) decode(path string, width int) *ffmpeg.Stream {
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
	return openInput(path, options).Video()
}

// decodeWithoutTrailer keeps ffmpeg from reading on past the picture, and taking what follows for damage.
func (s still) decodeWithoutTrailer(job job, files *scratch, width int) (*ffmpeg.Stream, error) {
	const endMarker = "\xff\xd9"
	path, err := files.write(filepath.Dir(job.output), func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(io.NewSectionReader(s.file, 0, s.UnmarkedEnd), strings.NewReader(endMarker)))
		return err
	})
	return s.decode(path, width), err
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

// pictureFile is an open picture.
type pictureFile struct {
	*os.File
	size int64
}

// openPicture reads what a plan does not carry: the profile, the tiles and the places to overwrite.
func openPicture(path string, flag int) (pictureFile, photo.Info, error) {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return pictureFile{}, photo.Info{}, err
	}
	var info photo.Info
	stat, err := file.Stat()
	if err == nil {
		info, err = photo.Read(file, stat.Size())
	}
	if errors.Is(err, photo.ErrTooManyPixels) {
		err = fmt.Errorf("%w: %w", ErrTooLarge, err)
	} else if errors.Is(err, photo.ErrDamaged) {
		err = fmt.Errorf("%w: %w", probe.ErrBadMedia, err)
	}
	if err != nil {
		return pictureFile{}, photo.Info{}, errors.Join(err, file.Close())
	}
	return pictureFile{file, stat.Size()}, info, nil
}
