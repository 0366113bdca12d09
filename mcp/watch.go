package mcp

type live struct{}

func (s *Server) watchTools() []tool { return nil }

func (s *Server) watchInstructions() string { return "" }
