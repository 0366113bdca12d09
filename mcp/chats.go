package mcp

func (s *Server) chatTools() []tool { return nil }
