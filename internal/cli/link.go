package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
)

// linkOptions are the flags of login that only WhatsApp takes.
type linkOptions struct {
	browser, force bool
	phone          string
}

func (o *linkOptions) addFlags(*cobra.Command) {}

func (p *program) loginWhatsApp(context.Context, app.Settings, linkOptions) error { return nil }
func (p *program) logoutWhatsApp(context.Context, app.Settings) error             { return nil }
