package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/userpath"
)

// entryFlags are the flags that a client starts the server with.
type entryFlags struct {
	backend, config          string
	toolsets                 []string
	proxy, channel, readOnly bool
}

func (f *entryFlags) addTo(flags *pflag.FlagSet) {
	flags.BoolVar(&f.proxy, "proxy", false, "have the server offer Beeper's built-in tools too")
	flags.BoolVar(&f.channel, "channel", false, "have the server push watched chats' messages into Claude Code")
	flags.StringSliceVar(&f.toolsets, "toolsets", nil, "have the server also serve this `LIST`: chats, triage, voice, organize, or all")
	flags.BoolVar(&f.readOnly, "read-only", false, "leave out the tools that change a chat, and log in only to read")
}

// over fills in the flags that were not typed from an entry's earlier arguments,
// so that installing again never drops a --read-only or a --config unasked.
func (f entryFlags) over(earlierArgs []string, typed func(flag string) bool) entryFlags {
	var earlier entryFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringVar(&earlier.backend, "backend", "", "")
	flags.StringVar(&earlier.config, "config", "", "")
	earlier.addTo(flags)
	_ = flags.Parse(earlierArgs) // the server could not have started on what fails here

	return entryFlags{
		backend:  pick(typed("backend"), f.backend, earlier.backend),
		config:   pick(typed("config"), f.config, earlier.config),
		toolsets: pick(typed("toolsets"), f.toolsets, earlier.toolsets),
		proxy:    pick(typed("proxy"), f.proxy, earlier.proxy),
		channel:  pick(typed("channel"), f.channel, earlier.channel),
		readOnly: pick(typed("read-only"), f.readOnly, earlier.readOnly),
	}
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (f entryFlags) args() []string {
	var args []string
	add := func(wanted bool, words ...string) {
		if wanted {
			args = append(args, words...)
		}
	}
	add(f.backend != "", "--backend", f.backend)
	add(f.config != "", "--config", f.config)
	add(len(f.toolsets) > 0, "--toolsets", strings.Join(f.toolsets, ","))
	add(f.proxy, "--proxy")
	add(f.channel, "--channel")
	add(f.readOnly, "--read-only")
	return args
}

// entryEnv returns the settings that this shell has and a client would not. The token is never among them.
func entryEnv(env config.Env) map[string]string {
	settings := map[string]string{
		"CHATFERRY_HOME":               env.Home,
		"CHATFERRY_KEYRING":            os.Getenv("CHATFERRY_KEYRING"),
		"BEEPER_URL":                   env.BeeperURL,
		"BEEPER_TOKEN_FILE":            env.TokenFile,
		"BEEPER_DOWNLOAD_DIR":          env.DownloadDir,
		"BEEPER_FFMPEG":                absoluteProgram(os.Getenv("BEEPER_FFMPEG")),
		"BEEPER_FFPROBE":               absoluteProgram(os.Getenv("BEEPER_FFPROBE")),
		"BEEPER_ADDON_NO_UPDATE_CHECK": os.Getenv("BEEPER_ADDON_NO_UPDATE_CHECK"),
	}
	for name := range settings {
		if os.Getenv(name) == "" {
			delete(settings, name)
		}
	}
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
