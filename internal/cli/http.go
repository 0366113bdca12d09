package cli

import (
	"context"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
)

func (p *program) serveHTTP(context.Context, app.Settings, serveOptions) error {
	return chat.Errorf(chat.Unsupported, "this build has no HTTP server")
}
