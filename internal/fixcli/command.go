// Package fixcli is the fix-video command.
package fixcli

import (
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/transcode"
)

type options struct {
	target           transcode.Target
	network, maxSize string
	output, outDir   string
	preview          string
	check, force     bool
}

// Command builds the fix-video command.
func Command(c *console.Console) *cobra.Command {
	var o options
	var shell string
	cmd := &cobra.Command{
		Use:   "fix-video [flags] FILE|FOLDER...",
		Short: "Make videos play on any phone",
		Long: `Make videos play on any phone, changing only what needs it.

A result is NAME.fixed.mp4 beside its input, which is never changed. Folders are
searched for videos; a photo or a sound file is fixed too when named itself.
Exit codes: 0 done, 1 something failed, 2 wrong usage, 3 --check found something to fix.`,
		Example: "  fix-video IMG_0042.MOV\n  fix-video --for discord --out-dir ready ~/Movies/trip",
		// Scripts come from a flag, since a subcommand would shadow a file of its name.
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		Args: func(cmd *cobra.Command, paths []string) error {
			if shell != "" {
				return cobra.ExactArgs(0)(cmd, paths)
			}
			return cobra.MinimumNArgs(1)(cmd, paths)
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			if shell != "" {
				return writeCompletion(cmd, shell)
			}
			if err := o.resolve(paths); err != nil {
				return err
			}
			return run(cmd.Context(), c, o, paths)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.check, "check", false, "only say what would be fixed")
	console.ConvertFlags(cmd, &o.target.Convert, &o.target.Quality)
	flags.StringVar(&o.network, "for", "", "fit the limits of a `NETWORK`: "+strings.Join(transcode.Networks(), ", "))
	flags.StringVar(&o.maxSize, "max-size", "", "fit a `SIZE`, such as 16MB")
	flags.StringVarP(&o.output, "output", "o", "", "write the one result to `FILE`")
	flags.StringVar(&o.outDir, "out-dir", "", "write results under `FOLDER`, fine videos too")
	flags.StringVar(&o.preview, "preview", "", "write a contact sheet of the one result to `FILE.jpg`")
	flags.BoolVar(&o.force, "force", false, "replace existing results")
	flags.BoolVar(&c.JSON, "json", false, "print one JSON object for each file")
	console.Choice(cmd, flags, &shell, "completion", "print the completion script for a `SHELL`: bash, zsh, fish or powershell", "bash", "zsh", "fish", "powershell")
	cmd.MarkFlagsMutuallyExclusive("output", "out-dir")
	_ = cmd.MarkFlagDirname("out-dir")
	_ = cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions(transcode.Networks(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func writeCompletion(cmd *cobra.Command, shell string) error {
	switch out := cmd.OutOrStdout(); shell {
	case "bash":
		return cmd.GenBashCompletionV2(out, true)
	case "zsh":
		return cmd.GenZshCompletion(out)
	case "fish":
		return cmd.GenFishCompletion(out, true)
	default:
		return cmd.GenPowerShellCompletionWithDesc(out)
	}
}

// resolve turns the flags' text into a target and absolute paths.
func (o *options) resolve(paths []string) (err error) {
	if o.network != "" {
		var known bool
		if o.target.Limits, known = transcode.LimitsFor(o.network); !known {
			return console.Usagef("--for: %q is not one of %s", o.network, strings.Join(transcode.Networks(), ", "))
		}
	}
	if o.maxSize != "" {
		if o.target.Limits.MaxBytes, err = parseSize(o.maxSize); err != nil {
			return console.Usagef("--max-size %q: %w", o.maxSize, err)
		}
	}
	if userpath.NamesFolder(o.output) {
		o.output, o.outDir = "", o.output
	}
	if (o.output != "" || o.preview != "") && (len(paths) > 1 || userpath.NamesFolder(paths[0])) {
		return console.Usagef("-o and --preview take one input file; for several, use --out-dir")
	}
	for _, path := range []*string{&o.output, &o.outDir, &o.preview} {
		if *path != "" && err == nil {
			*path, err = userpath.Expand(*path)
		}
	}
	return err
}

func parseSize(typed string) (int64, error) {
	// The parser drops commas, and would read "1,5MB" as fifteen.
	size, err := humanize.ParseBytes(typed)
	if err != nil || size < 1000 || size > 1<<50 || strings.Contains(typed, ",") {
		return 0, errors.New("write a size with its unit, like 16MB or 9.5MiB")
	}
	return int64(size), nil
}
