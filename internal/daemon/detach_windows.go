package daemon

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// startDetached gives the process a hidden console of its own. It also leaves the job with which
// an MCP client kills its servers, where that job allows it.
func startDetached(command func() *exec.Cmd) (cmd *exec.Cmd, err error) {
	for _, leaveJob := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		cmd = command()
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP | leaveJob}
		if err = cmd.Start(); err == nil {
			break
		}
	}
	return cmd, err
}
