//go:build unix

package watchcli

import (
	"os"

	"golang.org/x/sys/unix"
)

// readerLeft lets "beeper-watch | head -1" end without waiting for a second message.
func readerLeft(pipe *os.File) bool {
	fds := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(fds, 0)
	return err == nil && fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
