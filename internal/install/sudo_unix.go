//go:build unix

package install

import (
	"os"
	"strconv"
	"syscall"
)

// UnderSudo reports a run as one user in the home of the other who typed sudo, as is the default on macOS.
// Files written then would be closed to that user, and to their clients.
func (s System) UnderSudo() bool {
	info, err := os.Stat(s.UserHome)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) != os.Geteuid() && strconv.Itoa(int(stat.Uid)) == s.Getenv("SUDO_UID")
}
