//go:build unix

package daemon

import (
	"os/exec"
	"syscall"
)

// startDetached gives the process a session of its own, out of reach of the terminal's signals.
func startDetached(command func() *exec.Cmd) (*exec.Cmd, error) {
	cmd := command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}
