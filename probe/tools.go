package probe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Paths holds the absolute paths of the two programs.
type Paths struct{ FFmpeg, FFprobe string }

// Tools finds ffmpeg and ffprobe without starting them. BEEPER_FFMPEG and BEEPER_FFPROBE come first.
// Otherwise ffmpeg is looked for on PATH and then in the usual install folders, since desktop apps start
// their servers with a bare PATH, and ffprobe beside it first. The error wraps [ErrNoFFmpeg].
func Tools() (Paths, error) {
	ffmpeg, err := findTool("ffmpeg", "BEEPER_FFMPEG")
	if err != nil {
		return Paths{}, err
	}
	ffprobe, err := findTool("ffprobe", "BEEPER_FFPROBE", filepath.Join(filepath.Dir(ffmpeg), "ffprobe"))
	if err != nil {
		return Paths{}, err
	}
	return Paths{FFmpeg: ffmpeg, FFprobe: ffprobe}, nil
}

func findTool(name, variable string, candidates ...string) (string, error) {
	if chosen := os.Getenv(variable); chosen != "" {
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("%w: %s names %q, which is not a program; correct it, or %s", ErrNoFFmpeg, variable, chosen, InstallHint())
		}
		return filepath.Abs(path)
	}
	candidates = append(candidates, name)
	for _, folder := range installFolders() {
		candidates = append(candidates, filepath.Join(folder, name))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%w: found no %s; %s", ErrNoFFmpeg, name, InstallHint())
}

func installFolders() []string {
	switch runtime.GOOS {
	case "darwin":
		return []string{"/opt/homebrew/bin", "/usr/local/bin", "/opt/homebrew/opt/ffmpeg-full/bin", "/opt/local/bin"}
	case "windows":
		return []string{
			os.ExpandEnv(`${LOCALAPPDATA}\Microsoft\WinGet\Links`), os.ExpandEnv(`${USERPROFILE}\scoop\shims`),
			os.ExpandEnv(`${ProgramData}\chocolatey\bin`), os.ExpandEnv(`${ProgramFiles}\ffmpeg\bin`),
		}
	}
	return []string{"/usr/local/bin", "/usr/bin", "/snap/bin", "/home/linuxbrew/.linuxbrew/bin"}
}

// InstallHint says how to install ffmpeg on this system, as a clause that starts with "install".
func InstallHint() string {
	switch runtime.GOOS {
	case "darwin":
		return "install ffmpeg with `brew install ffmpeg`"
	case "windows":
		return "install ffmpeg with `winget install Gyan.FFmpeg`"
	}
	return "install ffmpeg with your package manager, such as `sudo apt install ffmpeg`"
}
