package photo

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/draw"
	"io"
	"iter"
	"time"

	"golang.org/x/image/webp"
)

// Frame is an animation's whole canvas at one moment. Its pixels change when the next is drawn.
type Frame struct {
	*image.RGBA
	Delay time.Duration
}

// WebPFrames plays an animated WebP of the given size, which ffmpeg can do only from version 9.
func WebPFrames(file io.ReaderAt, size int64, width, height int) iter.Seq2[Frame, error] {
	const disposeFlag, overwriteFlag = 1, 2
	return func(yield func(Frame, error) bool) {
		canvas := image.NewRGBA(image.Rect(0, 0, width, height))
		for ch, err := range riffChunks(webpBody(newView(file, size))) {
			if err != nil {
				yield(Frame{}, err)
				return
			}
			if ch.kind != "ANMF" {
				continue
			}
			head := ch.head()
			area := image.Rect(0, 0, uint24(head[6:])+1, uint24(head[9:])+1).Add(image.Pt(2*uint24(head), 2*uint24(head[3:])))
			patch, err := decodeWebPFrame(ch, area, canvas.Rect)
			if err != nil {
				yield(Frame{}, fmt.Errorf("%w: %w", ErrDamaged, err))
				return
			}
			op := draw.Over
			if head[15]&overwriteFlag != 0 {
				op = draw.Src
			}
			draw.Draw(canvas, area, patch, image.Point{}, op)
			if !yield(Frame{canvas, shownFor(time.Duration(uint24(head[12:])) * time.Millisecond)}, nil) {
				return
			}
			if head[15]&disposeFlag != 0 {
				draw.Draw(canvas, area, image.Transparent, image.Point{}, draw.Src)
			}
		}
	}
}

// decodeWebPFrame wraps one frame as a still picture, and decodes that.
func decodeWebPFrame(frame chunk, area, canvas image.Rectangle) (image.Image, error) {
	data := frame.from(16)
	still := []byte("RIFF\x00\x00\x00\x00WEBP")
	if data.hasPrefix("ALPH") {
		still = append(append(still, "VP8X\x0a\x00\x00\x00\x10\x00\x00\x00"...), frame.head()[6:12]...)
	}
	still = append(still, data.bytes()...)
	binary.LittleEndian.PutUint32(still[4:], uint32(len(still)-8))

	if info, err := Read(bytes.NewReader(still), int64(len(still))); err != nil || !area.In(canvas) || area.Size() != image.Pt(info.Width, info.Height) {
		return nil, fmt.Errorf("a frame does not fit its place %v", area)
	}
	decoded, err := webp.Decode(bytes.NewReader(still))
	switch lossy := decoded.(type) {
	case *image.YCbCr:
		expandRange(lossy)
	case *image.NYCbCrA:
		expandRange(&lossy.YCbCr)
	}
	return decoded, err
}

// expandRange stretches VP8's video levels to the full range that package image assumes.
func expandRange(img *image.YCbCr) {
	stretch := func(plane []byte, zero, newZero, span int) {
		var table [256]byte
		for level := range table {
			table[level] = byte(min(max(((level-zero)*255+newZero*span+span/2)/span, 0), 255))
		}
		for i, level := range plane {
			plane[i] = table[level]
		}
	}
	stretch(img.Y, 16, 0, 219)
	stretch(img.Cb, 128, 128, 224)
	stretch(img.Cr, 128, 128, 224)
}
