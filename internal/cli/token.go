package cli

import "github.com/spf13/cobra"

func (p *program) tokenCommand() *cobra.Command { return &cobra.Command{Use: "token"} }
