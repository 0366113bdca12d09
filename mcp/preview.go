package mcp

import (
	"context"

	"github.com/chatferry/chatferry/probe"
)

type preview struct{}

func (s *Server) previewOf(ctx context.Context, c *call, file probe.File) preview   { return preview{} }
func (s *Server) previewDownload(ctx context.Context, c *call, r jobResult) preview { return preview{} }
