package mcp

import "net/http"

// Upstream is another MCP server, reached over Streamable HTTP.
type Upstream struct {
	Endpoint string
	Client   *http.Client
}

func (s *Server) attachProxy() {}
