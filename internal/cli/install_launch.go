package cli

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/userpath"
)

// shellSettings returns the variables that this shell sets, and that a client or a login item would lack.
// Their paths work from any folder. The token is never among them.
func shellSettings(env config.Env) map[string]string {
	settings := map[string]string{
		"CHATFERRY_HOME":      env.Home,
		"BEEPER_URL":          env.BeeperURL,
		"BEEPER_TOKEN_FILE":   env.TokenFile,
		"BEEPER_DOWNLOAD_DIR": env.DownloadDir,
		"BEEPER_FFMPEG":       absoluteProgram(os.Getenv("BEEPER_FFMPEG")),
		"BEEPER_FFPROBE":      absoluteProgram(os.Getenv("BEEPER_FFPROBE")),
	}
	for _, name := range []string{"CHATFERRY_HARDWARE", "CHATFERRY_KEYRING", "BEEPER_ADDON_NO_UPDATE_CHECK"} {
		settings[name] = os.Getenv(name)
	}
	maps.DeleteFunc(settings, func(name, _ string) bool { return os.Getenv(name) == "" })
	return settings
}

// absoluteProgram returns a path that works from any folder and under any PATH.
func absoluteProgram(name string) string {
	if found, err := exec.LookPath(name); err == nil {
		name = found
	}
	path, _ := userpath.Expand(name)
	return path
}

// lastingExecutable prefers the name on the PATH when it is this program: a package
// manager's link there outlives the versioned folder that it points into.
func lastingExecutable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	onPath, _ := exec.LookPath("chatferry")
	selfInfo, selfErr := os.Stat(self)
	if info, err := os.Stat(onPath); err == nil && selfErr == nil && os.SameFile(info, selfInfo) {
		return filepath.Abs(onPath)
	}
	return self, nil
}
