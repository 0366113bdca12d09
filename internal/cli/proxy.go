package cli

import (
	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/mcp"
)

func upstreamOf(a *app.App) *mcp.Upstream {
	endpoint, calls, quiet := a.BeeperMCP()
	return &mcp.Upstream{Endpoint: endpoint, Client: calls, Quiet: quiet}
}
