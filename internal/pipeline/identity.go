package pipeline

import (
	"io/fs"
	"time"
)

// Identity changes whenever a file is replaced or written to.
func Identity(path string, info fs.FileInfo) string {
	id, changed := systemIdentity(path, info)
	return Key(id, info.Size(), info.ModTime().UnixNano(), changed.UnixNano())
}

// settled reports that the file's clock has ticked since its last change, so that the next change will show.
func settled(info fs.FileInfo) bool {
	_, changed := systemIdentity("", info)
	tick := 20 * time.Millisecond
	if changed.Nanosecond()%int(10*time.Millisecond) == 0 {
		tick = 2 * time.Second // FAT and some network drives
	}
	return time.Since(changed).Abs() > tick
}
