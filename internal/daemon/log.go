package daemon

import (
	"os"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

const maxLogBytes = 1 << 20

// LogPath is the daemon's log. What came before its last megabyte is beside it, ending in ".1".
func LogPath(home string) string { return folderIn(home).path("daemon.log") }

// Log appends to the daemon's log, and keeps it small.
type Log struct{ file *os.File }

// OpenLog opens the log of a state folder.
func OpenLog(home string) (Log, error) {
	if err := folderIn(home).create(); err != nil {
		return Log{}, err
	}
	file, err := os.OpenFile(LogPath(home), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		Log{file}.rotate()
	}
	return Log{file}, err
}

func (l Log) Write(line []byte) (int, error) {
	l.rotate()
	return l.file.Write(line)
}

// rotate copies and truncates, since the file is also the standard error of a detached daemon.
func (l Log) rotate() {
	if info, err := l.file.Stat(); err != nil || info.Size() < maxLogBytes {
		return
	}
	if old, err := os.ReadFile(l.file.Name()); err == nil {
		_ = atomicfile.Write(l.file.Name()+".1", old, 0o600) // there is nowhere to report a failure
	}
	_ = os.Truncate(l.file.Name(), 0)
}

// Close closes the file.
func (l Log) Close() error { return l.file.Close() }
