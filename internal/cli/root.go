// Package cli is the chatferry command and its subcommands, one file each.
package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/outbox"
)

// program is the console and the flags that every subcommand takes.
type program struct {
	*console.Console
	// backend and configPath are empty unless given.
	backend, configPath string
}

// Command builds the chatferry command.
func Command(c *console.Console) *cobra.Command {
	p := &program{Console: c}
	root := p.serveCommand()
	root.Use, root.Args = "chatferry", nil
	root.Short = "Send and fetch files in your chats, fixed so that they play"
	root.Long = root.Short + ".\n\nWith no command, chatferry is an MCP server on standard input and output."
	root.Example = "  chatferry install\n  chatferry send Family IMG_0042.MOV --text \"First steps!\""
	flags := root.PersistentFlags()
	console.Choice(root, flags, &p.backend, "backend", "reach chats through Beeper Desktop, or as a linked WhatsApp device", chat.Beeper, chat.WhatsApp)
	flags.StringVar(&p.configPath, "config", "", "read rights and settings from `FILE`")
	flags.BoolVar(&c.JSON, "json", false, "print one JSON object a line")

	addGroup(root, "Files and messages:", p.sendCommand(), p.downloadCommand(), p.forwardCommand(), p.jobsCommand(), p.chatsCommand(), p.watchCommand())
	addGroup(root, "Setting up:", append(p.installCommands(), p.loginCommand(), p.logoutCommand(), p.allowCommand(), p.statusCommand(), p.doctorCommand())...)
	addGroup(root, "Serving:", p.serveCommand(), p.serviceCommand(), p.tokenCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

func (p *program) settings() (app.Settings, error) { return app.Load(p.backend, p.configPath) }

// withApp makes a command's RunE of a function that works with the open App.
func (p *program) withApp(run func(ctx context.Context, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := p.settings()
		if err != nil {
			return err
		}
		a, err := app.Open(settings, app.Options{Origin: outbox.FromCLI})
		if err != nil {
			return err
		}
		return errors.Join(run(cmd.Context(), a, args), a.Close())
	}
}
