//go:build !linux && !darwin

package pipeline

import (
	"io/fs"
	"time"
)

// systemIdentity goes by the path where a file's number and change time are not at hand.
func systemIdentity(path string, info fs.FileInfo) (id string, changed time.Time) {
	return path, info.ModTime()
}
