package transcode

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

const (
	mimeGIF = photo.GIF
	mimeMP4 = "video/mp4"
)

// pictureExtensions names the result for a viewer that goes by the name, whatever the source was called.
var pictureExtensions = map[string]string{
	photo.JPEG: ".jpg", photo.PNG: ".png", photo.GIF: ".gif", photo.WebP: ".webp", photo.BMP: ".bmp", photo.HEIC: ".heic", photo.AVIF: ".avif",
}

func planPhoto(file probe.File, limits Limits) (Plan, error) {
	rule := limits.rule(FormImage)
	accepted := rule.Accepts(file.MIME) >= Converted
	if file.Picture.Original != "" {
		plan := planLossless(file, FormFile)
		plan.warn(fmt.Sprintf("it goes as a file, not as a photo (%s)", file.Picture.Original))
		return plan, nil
	}
	scale := photoScale(file, rule, limits.Network)
	var reasons faults
	reasons.note(!accepted, "image-format", "image format %s", formatName(file.MIME))
	// Bridges and viewers that ignore EXIF show the photo sideways. A HEIF's turn is part of its format.
	reasons.note(file.Picture.Orientation > 1 && file.MIME != photo.HEIC && file.MIME != photo.AVIF,
		"rotation", "EXIF orientation %d", file.Picture.Orientation)
	reasons.note(scale < 1, "resolution", "%dx%d, larger than this chat takes", file.Width, file.Height)
	reasons.overLimit(file.Size, rule.MaxBytes)

	if len(reasons) == 0 || file.Unprobed {
		plan := planLossless(file, FormImage)
		if len(reasons) > 0 {
			plan.warn(withoutFFmpeg("picture"))
		}
		if !accepted || scale < 1 {
			plan.Form = FormFile
		}
		return plan, nil
	}
	reasons.note(file.HasLocation, codeLocation, "location metadata")
	encoded := photoEncode{mime: photo.JPEG, width: scaled(file.Width, scale), height: scaled(file.Height, scale)}
	// A PNG that is only turned or trimmed stays lossless. One that is too heavy loses less as a JPEG than as a smaller PNG.
	if file.MIME == photo.PNG && accepted && within(file.Size, rule.MaxBytes) {
		encoded.mime = photo.PNG
	}
	// A limit that cannot bind is left out, so that chats share the result.
	if worstCase := 8*int64(encoded.width)*int64(encoded.height) + mib; rule.MaxBytes < worstCase {
		encoded.maxBytes = rule.MaxBytes
	}
	return Plan{
		Source: file, Action: ActionEncode, Reasons: reasons,
		Form: FormImage, MIME: encoded.mime, Extension: pictureExtensions[encoded.mime], fix: encoded,
	}, nil
}

func formatName(mime string) string {
	_, subtype, _ := strings.Cut(mime, "/")
	return strings.ToUpper(subtype)
}

// photoScale returns the scale, at most 1, at which the chat shows a picture as a photo.
func photoScale(file probe.File, rule Rule, network string) float64 {
	scale := boundedBy(file, rule)
	if network == "telegram" { // which turns anything larger into a document
		const mostPixels, longestSides = 4096 * 4096, 10000
		width, height := float64(file.Width), float64(file.Height)
		scale = min(scale, math.Sqrt(mostPixels/(width*height)), longestSides/(width+height))
	}
	return scale
}

// scaled rounds down, but not for an error in the last digit.
func scaled(side int, scale float64) int { return max(1, int(float64(side)*scale+1e-6)) }

// planLossless sends a picture as it is, less its location.
func planLossless(file probe.File, form Form) Plan {
	plan := untouched(file, form)
	if extension := pictureExtensions[file.MIME]; !hasExtension(file.Path, extension) {
		plan.Extension = extension
	}
	if file.HasLocation {
		plan.Action, plan.Reasons, plan.fix = ActionRemux, []Reason{{codeLocation, "location metadata"}}, scrub{}
	}
	return plan
}

// hasExtension accepts any spelling of an extension, such as ".JPEG" for ".jpg".
func hasExtension(path, extension string) bool {
	spellings := map[string][]string{".jpg": {".jpeg", ".jpe"}, ".heic": {".heif", ".hif"}, ".ogg": {".opus", ".oga"}, ".m4a": {".m4b"}}
	return slices.ContainsFunc(append(spellings[extension], extension), func(spelling string) bool {
		return strings.HasSuffix(strings.ToLower(path), spelling)
	})
}

// scrub copies a picture and overwrites its location in the copy. It needs no ffmpeg.
type scrub struct{}

func (scrub) recipe() string { return "scrub picture" }

func (scrub) apply(ctx context.Context, job job) (probe.File, error) {
	if err := copyFile(ctx, job.source.Path, job.output); err != nil {
		return probe.File{}, err
	}
	copied, info, err := openPicture(job.output, os.O_RDWR)
	if err != nil {
		return probe.File{}, err
	}
	if err := errors.Join(info.Scrub.Apply(copied), copied.Close()); err != nil {
		return probe.File{}, err
	}
	return checkCleaned(ctx, job)
}

// checkCleaned inspects a result, and fails if it still says where it was recorded.
func checkCleaned(ctx context.Context, job job) (probe.File, error) {
	result, err := probe.Inspect(ctx, job.output)
	if err == nil && result.HasLocation {
		return probe.File{}, fmt.Errorf("%w: the location could not be removed from this file; export it without one", ErrUnsupported)
	}
	return result, err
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
