package cli

import (
	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/watchcli"
)

func (p *program) watchCommand() *cobra.Command {
	return watchcli.Subcommand(p.Console, "chatferry watch", p.settings)
}
