//go:build unix

package child

import (
	"fmt"
	"os/exec"
	"syscall"
)

// startTethered starts cmd in a process group that is killed on release, or when this process dies by any means.
//
// macOS has no signal for a parent's death. So the group is led by a shell that waits on a pipe
// which only we hold open, and kills the group when the pipe closes.
func startTethered(cmd *exec.Cmd) (release func(), err error) {
	guard := exec.Command("/bin/sh", "-c", "read _; kill -s KILL 0") //nolint:noctx // it ends with its pipe
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, fmt.Errorf("start a guard for %s: %w", cmd.Path, err)
	}
	killGroup := func() error { return syscall.Kill(-guard.Process.Pid, syscall.SIGKILL) }
	release = func() {
		_ = killGroup()
		_ = lifeline.Close()
		_ = guard.Wait()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	cmd.Cancel = killGroup
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
