package pipeline

import (
	"fmt"
	"io/fs"
	"syscall"
	"time"
)

func systemIdentity(_ string, info fs.FileInfo) (id string, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, stat.Ino), time.Unix(stat.Ctim.Unix())
}
