package cli

import (
	"context"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/console"
)

// OfferChats asks what login asks at a terminal.
func OfferChats(ctx context.Context, c *console.Console, a *app.App) error {
	return (&program{Console: c}).offerChats(ctx, a, true)
}
