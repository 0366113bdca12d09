package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/cli"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/doctest"
	"github.com/chatferry/chatferry/internal/fixcli"
	"github.com/chatferry/chatferry/internal/watchcli"
)

func TestEveryCommandIsDocumented(t *testing.T) {
	var page strings.Builder
	c := &console.Console{}
	for _, cmd := range append(cli.Command(c).Commands(), fixcli.Command(c), watchcli.Command(c)) {
		documentCommand(&page, cmd)
	}
	doctest.Match(t, "../../docs/commands.md", page.String())
}

func documentCommand(page *strings.Builder, cmd *cobra.Command) {
	if cmd.Hidden {
		return
	}
	cmd.DisableFlagsInUseLine = true
	usage := []string{cmd.UseLine()}
	for _, sub := range cmd.Commands() {
		usage = append(usage, fmt.Sprintf("  %-14s %s", sub.Use, sub.Short))
		if flags := sub.LocalFlags().FlagUsages(); flags != "" {
			usage = append(usage, strings.TrimRight(flags, "\n"))
		}
	}
	if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
		usage = append(usage, strings.TrimRight(flags, "\n"))
	}
	fmt.Fprintf(page, "\n## %s\n\n%s.\n\n```\n%s\n```\n", cmd.CommandPath(), cmd.Short, strings.Join(usage, "\n"))
}
