package mcp

func (s *Server) peopleTools() []tool { return nil }
