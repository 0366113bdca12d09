package cli

import (
	"io"
	"strings"

	"github.com/spf13/pflag"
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
