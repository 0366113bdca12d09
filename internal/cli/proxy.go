package cli

import (
	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/mcp"
)

func upstreamOf(*app.App) *mcp.Upstream { return nil }
