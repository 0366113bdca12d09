package transcode

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"time"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

const (
	sheetFrames = 9
	sheetGap    = 4
)

// contactSheet lays at most count frames out in a grid that fits a square.
func contactSheet(ctx context.Context, job job, side, count int) (Preview, error) {
	file := job.source
	if file.Video != nil {
		count = min(count, file.Video.Timing.Frames)
	} else {
		count = min(count, file.Picture.Frames)
	}
	columns := columnsFor(count)
	scale := min(1, float64(side-(columns-1)*sheetGap)/float64(columns*max(file.Width, file.Height)))
	cell := animationEncode{width: file.Width, height: file.Height}.scaledBy(scale)
	shots, err := sampler{job: job, cell: image.Pt(cell.width, cell.height), count: count}.shots(ctx)
	if err != nil {
		return Preview{}, err
	}
	var preview Preview
	for _, shot := range shots {
		if preview.FrameTimes = append(preview.FrameTimes, shot.time); count > 1 {
			stamp(shot)
		}
	}
	sheet := layOut(shots)
	for quality := 80; preview.JPEG == nil || len(preview.JPEG) > MaxPreviewBytes; quality /= 2 {
		var encoded bytes.Buffer
		if err := jpeg.Encode(&encoded, sheet, &jpeg.Options{Quality: quality}); err != nil {
			return Preview{}, err
		}
		preview.JPEG = encoded.Bytes()
	}
	return preview, nil
}

func columnsFor(count int) int { return int(math.Ceil(math.Sqrt(float64(count)))) }

func layOut(shots []shot) *image.RGBA {
	columns := columnsFor(len(shots))
	rows := (len(shots) + columns - 1) / columns
	pitch := shots[0].Rect.Max.Add(image.Pt(sheetGap, sheetGap))
	sheet := image.NewRGBA(image.Rect(0, 0, columns*pitch.X-sheetGap, rows*pitch.Y-sheetGap))
	for i, shot := range shots {
		draw.Draw(sheet, shot.Rect.Add(image.Pt(i%columns*pitch.X, i/columns*pitch.Y)), shot, image.Point{}, draw.Src)
	}
	return sheet
}

// stamp writes a shot's time in its lower left corner.
func stamp(s shot) {
	const padding, largeCell = 2, 240
	face, text := basicfont.Face7x13, clockText(s.time)
	tag := image.NewRGBA(image.Rect(0, 0, len(text)*face.Advance+2*padding, face.Height))
	draw.Draw(tag, tag.Rect, image.NewUniform(color.Black), image.Point{}, draw.Src)
	(&font.Drawer{Dst: tag, Src: image.White, Face: face, Dot: fixed.P(padding, face.Ascent)}).DrawString(text)
	size := tag.Rect.Max
	if s.Rect.Dx() >= largeCell {
		size = size.Mul(2)
	}
	draw.NearestNeighbor.Scale(s.RGBA, image.Rect(0, s.Rect.Dy()-size.Y, size.X, s.Rect.Dy()), tag, tag.Rect, draw.Src, nil)
}

func clockText(moment time.Duration) string {
	moment = moment.Round(10 * time.Millisecond)
	return fmt.Sprintf("%d:%05.2f", int(moment.Minutes()), (moment % time.Minute).Seconds())
}
