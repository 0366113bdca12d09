package mcp

import sdk "github.com/modelcontextprotocol/go-sdk/mcp"

func (s *Server) prepareChannel(*sdk.ServerOptions) {}

func (s *Server) channelTransport(inner sdk.Transport) sdk.Transport { return inner }
