package child

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
)

// Browse shows a web address in the program that BROWSER names, or else in the system's browser.
// The browser may outlive us. It gets no secret, and none of our streams, which may be carrying a protocol.
func Browse(address string) (err error) {
	for _, opener := range [][]string{{os.Getenv("BROWSER")}, systemOpener()} {
		cmd := exec.Command(opener[0], append(opener[1:], address)...) //nolint:noctx // closing the browser is up to the user
		cmd.Env = slices.DeleteFunc(os.Environ(), isSecret)
		if err = cmd.Start(); err == nil {
			go func() { _ = cmd.Wait() }()
			break
		}
	}
	return err
}

func systemOpener() []string {
	switch runtime.GOOS {
	case "darwin":
		return []string{"open"}
	case "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return []string{"xdg-open"}
}
