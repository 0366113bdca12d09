package mcp

import sdk "github.com/modelcontextprotocol/go-sdk/mcp"

// ToolsIn returns a toolset's tools in the order of their declaration, which a client cannot see.
func (s *Server) ToolsIn(toolset Toolset) (tools []*sdk.Tool) {
	for _, t := range s.tools {
		if t.toolset == toolset {
			tools = append(tools, t.definition())
		}
	}
	return tools
}
