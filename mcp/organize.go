package mcp

func (s *Server) organizeTools() []tool { return nil }
