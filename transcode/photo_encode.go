package transcode

import (
	"context"
	"fmt"
	"math"
	"os"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

// JPEG quantisers, where lower is better.
const (
	bestQuality = 2
	goodQuality = 4
	// goodQualityShare is about how much of the best quality's size the good one takes.
	goodQualityShare = 0.6
)

// photoEncode makes an upright JPEG or PNG that carries its colour profile and no other metadata.
type photoEncode struct {
	mime          string
	width, height int
	// maxBytes is zero for no limit.
	maxBytes int64
	// glance makes a picture that is only glanced at: lighter, and with no profile.
	glance bool
}

func (p photoEncode) recipe() string { return fmt.Sprintf("photo %+v", p) }

func (p photoEncode) apply(ctx context.Context, job job) (probe.File, error) {
	encoded, err := p.render(ctx, job)
	if err != nil {
		return probe.File{}, err
	}
	if err := os.WriteFile(job.output, encoded, 0o600); err != nil {
		return probe.File{}, err
	}
	return checkCleaned(ctx, job)
}

// render gives up quality first, and then size, until the picture fits.
func (p photoEncode) render(ctx context.Context, job job) ([]byte, error) {
	const attempts, smallestSide, margin = 8, 16, 0.9
	file, info, err := openPicture(job.source.Path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	quality := bestQuality
	if p.glance {
		quality = goodQuality
	}
	for range attempts {
		encoded, err := p.attempt(ctx, job, still{file, info}, quality)
		if err != nil || within(int64(len(encoded)), p.maxBytes) {
			return encoded, err
		}
		room := margin * float64(p.maxBytes) / float64(len(encoded))
		if p.mime == photo.JPEG && quality == bestQuality {
			quality, room = goodQuality, room/goodQualityShare
		}
		scale := math.Sqrt(min(room, 1))
		if p.width, p.height = scaled(p.width, scale), scaled(p.height, scale); max(p.width, p.height) < smallestSide {
			break
		}
	}
	return nil, fmt.Errorf("%w: the picture cannot be shrunk to %s; share a link to it", ErrTooLarge, sizeText(p.maxBytes))
}

func (p photoEncode) attempt(ctx context.Context, job job, source still, quality int) ([]byte, error) {
	var files scratch
	defer files.remove()
	frames, profile, err := source.frames(job, &files, p)
	if err != nil {
		return nil, err
	}
	options := ffmpeg.KwArgs{"c:v": "mjpeg", "q:v": quality}
	if p.mime == photo.PNG {
		options = ffmpeg.KwArgs{"c:v": "png", "pred": "paeth", "compression_level": 4}
	}
	output := writeOutput(job.output, []*ffmpeg.Stream{frames}, options, ffmpeg.KwArgs{"format": "image2pipe", "frames:v": 1})
	// By default ffmpeg papers over damage, and a torn photo would pass for a whole one.
	if err := job.runFFmpeg(ctx, output, "-xerror"); err != nil {
		return nil, explainDamage(err, "picture")
	}
	encoded, err := os.ReadFile(job.output)
	if err != nil {
		return nil, err
	}
	if p.glance {
		profile = nil
	}
	if encoded, err = photo.Restamp(encoded, profile); err != nil {
		return nil, explainDamage(fmt.Errorf("%w: ffmpeg found no picture in it", probe.ErrBadMedia), "picture")
	}
	return encoded, nil
}
