package cli

import "github.com/spf13/cobra"

func (p *program) installCommands() []*cobra.Command { return nil }
