package mcp

func (s *Server) triageTools() []tool { return nil }
