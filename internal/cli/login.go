package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
)

func (p *program) loginCommand() *cobra.Command  { return &cobra.Command{Use: "login"} }
func (p *program) logoutCommand() *cobra.Command { return &cobra.Command{Use: "logout"} }

// ensureLogin logs in to the backend of the settings, unless that is done already.
func (p *program) ensureLogin(ctx context.Context, settings app.Settings, readOnly bool) error {
	return chat.Errorf(chat.Unsupported, "this build cannot log in")
}
