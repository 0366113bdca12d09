package transcode

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

const (
	mimeGIF = photo.GIF
	mimeMP4 = "video/mp4"
)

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
		Form: FormImage, MIME: encoded.mime, Extension: probe.Extension(encoded.mime), fix: encoded,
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
	// Viewers go by the name. An original keeps its own, which says more than its type: many raw formats are TIFF inside.
	keepsName := file.Picture.Original != "" || file.MIME == photo.TIFF
	if extension := probe.Extension(file.MIME); !keepsName && !hasExtension(file.Path, extension) {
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
