package cli

import "github.com/spf13/cobra"

func (p *program) allowCommand() *cobra.Command { return &cobra.Command{Use: "allow"} }
