package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chatferry/chatferry/transcode"
)

// Choice adds a flag that takes one of a few words, and completes them in the shell.
func Choice[T ~string](cmd *cobra.Command, flags *pflag.FlagSet, value *T, name, usage string, choices ...T) {
	flag := choice[T]{value: value}
	for _, word := range choices {
		flag.words = append(flag.words, string(word))
	}
	flags.Var(flag, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(flag.words, cobra.ShellCompDirectiveNoFileComp)) // the flag was just added
}

type choice[T ~string] struct {
	value *T
	words []string
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return strings.Join(c.words, "|") }

func (c choice[T]) Set(typed string) error {
	word := strings.ToLower(typed)
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("use %s", strings.Join(c.words, ", "))
	}
	*c.value = T(word)
	return nil
}

// ConvertFlags adds --convert and --quality.
func ConvertFlags(cmd *cobra.Command, convert *transcode.Mode, quality *transcode.Quality) {
	*convert, *quality = transcode.Auto, transcode.Standard
	Choice(cmd, cmd.Flags(), convert, "convert", "fix what needs it, encode even a fine video, or keep the exact bytes", transcode.Auto, transcode.Always, transcode.Never)
	Choice(cmd, cmd.Flags(), quality, "quality", "an encoded video's longer side is at most 1280 or 1920", transcode.Standard, transcode.HD)
}

// WordsOnlyAfter lets bare words continue one flag's list, and refuses them anywhere else,
// where they are the rest of some other value that lacks its quotes. Call it once the flags are added.
func WordsOnlyAfter(flags *pflag.FlagSet, name string) cobra.PositionalArgs {
	var follows []string // for each bare word so far, the flag that came before it
	var latest string
	note := func(next string) {
		follows, latest = append(follows, slices.Repeat([]string{latest}, flags.NArg()-len(follows))...), next
	}
	flags.VisitAll(func(flag *pflag.Flag) { flag.Value = noticed{flag.Value, func() { note(flag.Name) }} })
	return func(_ *cobra.Command, words []string) error {
		note("")
		if stray := slices.IndexFunc(follows, func(flag string) bool { return flag != name }); stray >= 0 {
			return fmt.Errorf("%q belongs to no flag; put a value with spaces in quotes, and repeat a flag to give it twice", words[stray])
		}
		return nil
	}
}

type noticed struct {
	pflag.Value
	onSet func()
}

func (n noticed) Set(value string) error {
	n.onSet()
	return n.Value.Set(value)
}
