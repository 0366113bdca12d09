package probe

import (
	"errors"
	"time"

	"github.com/chatferry/chatferry/internal/photo"
)

// MaxPixels is the size of the largest picture that is converted, or read beyond its header.
const MaxPixels = photo.MaxPixels

// Picture describes a photo or an animation.
type Picture struct {
	// Orientation is how the stored pixels are turned for showing, numbered as in EXIF from 1 (as stored) to 8.
	Orientation int
	// Alpha reports that parts of it may be transparent.
	Alpha bool
	// Frames is over 1 for an animation.
	Frames int
	// Tick is the longest step on which the frames' times fall, give or take rounding.
	Tick time.Duration `json:",omitzero"`
	// Original says why no JPEG can stand in for it, as in "camera raw" or "several pages". It is empty when one can.
	Original string `json:",omitzero"`
}

// inspectPicture reads the picture's structure. It decodes nothing and starts no program.
func inspectPicture(content *content, file File) (File, error) {
	info, err := photo.Read(content, content.size)
	if errors.Is(err, photo.ErrDamaged) {
		return File{}, content.damaged(err)
	} else if err != nil && !errors.Is(err, photo.ErrTooManyPixels) {
		return File{}, err
	}
	file.MIME, file.HasLocation = info.MIME, len(info.Scrub) > 0
	file.Picture = &Picture{Orientation: info.Orientation, Alpha: info.Alpha, Frames: info.Frames, Tick: info.Tick, Original: info.Original}
	if file.Width, file.Height = info.Width, info.Height; info.Orientation >= 5 {
		file.Width, file.Height = info.Height, info.Width
	}
	_, err = Tools()
	file.Unprobed = err != nil
	if info.Frames > 1 {
		file.Kind, file.Duration = KindAnimation, info.Duration
	}
	return file, nil
}
