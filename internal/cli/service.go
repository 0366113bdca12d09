package cli

import "github.com/spf13/cobra"

func (p *program) serviceCommand() *cobra.Command { return &cobra.Command{Use: "service"} }
