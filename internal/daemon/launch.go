package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
)

// Arguments are those with which chatferry runs as a daemon.
func Arguments(as Starter, flags []string) []string {
	return append([]string{"--backend", chat.WhatsApp, "service", "run", "--as", string(as)}, flags...)
}

// Launch starts a daemon that outlives this process and holds none of its streams.
// The channel gives nil if the daemon gave way to another, and else the cause of its end.
func Launch(home string, as Starter, flags []string) (ended <-chan error, err error) {
	program, err := daemonProgram()
	if err != nil {
		return nil, err
	}
	log, err := OpenLog(home)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, err := startDetached(func() *exec.Cmd {
		cmd := exec.Command(program, Arguments(as, flags)...) //nolint:noctx // it must outlive the caller
		cmd.Dir, cmd.Stdout, cmd.Stderr = home, log.file, log.file
		cmd.Env = append(slices.DeleteFunc(os.Environ(), belongsToClient), "CHATFERRY_HOME="+home)
		return cmd
	})
	if err != nil {
		return nil, err
	}
	end := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		if err != nil {
			err = fmt.Errorf("%w; its log ends with: %s", err, lastLine(LogPath(home)))
		}
		end <- err
	}()
	return end, nil
}

func belongsToClient(setting string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
	return name == "BEEPER_ACCESS_TOKEN" || name == "BEEPER_DOWNLOAD_DIR"
}

// daemonProgram is this program, unless that is beeper-watch, which holds no WhatsApp client.
func daemonProgram() (string, error) {
	self, err := os.Executable()
	if build, ok := debug.ReadBuildInfo(); err != nil || !ok || !strings.HasSuffix(build.Path, "/cmd/beeper-watch") {
		return self, err
	}
	for _, name := range []string{filepath.Join(filepath.Dir(self), "chatferry"), "chatferry"} {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", errors.New("chatferry is neither beside this program nor on the PATH")
}

func lastLine(path string) []byte {
	text, _ := os.ReadFile(path) // without it, the exit status has to do
	text = bytes.TrimSpace(text)
	return text[bytes.LastIndexByte(text, '\n')+1:]
}
