package photo

import (
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/tiff"
)

// Decode reads a picture that is marked [Info.Misread]. It is several times slower than ffmpeg.
func Decode(file io.ReaderAt, size int64, info Info) (*image.NRGBA, error) {
	decoded, err := decode(io.NewSectionReader(file, 0, size), info)
	if err != nil {
		return nil, err
	}
	pixels := image.NewNRGBA(image.Rect(0, 0, info.Width, info.Height))
	draw.Draw(pixels, pixels.Rect, decoded, image.Point{}, draw.Src)
	return pixels, nil
}

func decode(file *io.SectionReader, info Info) (image.Image, error) {
	if info.MIME == WebP {
		for frame, err := range WebPFrames(file, file.Size(), info.Width, info.Height) {
			return frame.RGBA, err
		}
		return nil, errCutShort
	}
	decoded, err := map[string]func(io.Reader) (image.Image, error){JPEG: jpeg.Decode, PNG: png.Decode, TIFF: tiff.Decode}[info.MIME](file)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return decoded, nil
}
