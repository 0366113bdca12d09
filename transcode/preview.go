package transcode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

const (
	// MaxPreviewBytes bounds a preview, so that it stays under a megabyte as base64.
	MaxPreviewBytes = 690_000
	// previewSide is about the most that a model takes in without shrinking it again.
	previewSide   = 1536
	thumbnailSide = 96
)

// Preview is a picture of a file, for a person or a model to look at.
type Preview struct {
	JPEG []byte
	// FrameTimes is when each frame of a contact sheet is shown, in reading order. It is nil for a photo.
	FrameTimes []time.Duration
}

// Preview returns an inspected photo scaled down, or a contact sheet of a video or an animation.
// It is upright, in standard range, at most [MaxPreviewBytes] long, and holds no location.
// For any other file the error wraps [ErrUnsupported].
func (r *Runner) Preview(ctx context.Context, file probe.File) (Preview, error) {
	return r.look(ctx, file, previewSide, sheetFrames)
}

// Thumbnail returns a JPEG of at most 96 pixels a side, which a chat shows until the file has loaded.
// It is of an inspected photo, or of the first frame of a video or an animation.
func (r *Runner) Thumbnail(ctx context.Context, file probe.File) ([]byte, error) {
	preview, err := r.look(ctx, file, thumbnailSide, 1)
	return preview.JPEG, err
}

// look shows a file within a square, by at most a number of frames.
func (r *Runner) look(ctx context.Context, file probe.File, side, frames int) (Preview, error) {
	if _, err := probe.Tools(); err != nil {
		return Preview{}, err
	}
	if file.Video == nil && (file.Picture == nil || file.Picture.Original != "") {
		return Preview{}, fmt.Errorf("%w: there is no preview of %s", ErrUnsupported, file.MIME)
	}
	dir, err := os.MkdirTemp("", "chatferry-preview-")
	if err != nil {
		return Preview{}, err
	}
	defer os.RemoveAll(dir)
	job := job{RunOptions: RunOptions{}.withDefaults(), runner: r, source: file, output: filepath.Join(dir, "preview")}
	if file.Kind != probe.KindImage {
		return contactSheet(ctx, job, side, frames)
	}
	scale := min(1, float64(side)/float64(max(file.Width, file.Height)))
	small := photoEncode{
		mime: photo.JPEG, width: scaled(file.Width, scale), height: scaled(file.Height, scale), maxBytes: MaxPreviewBytes, glance: true,
	}
	encoded, err := small.render(ctx, job)
	return Preview{JPEG: encoded}, err
}
