package mcp

func (s *Server) voiceTools() []tool { return nil }

func (s *Server) addVoiceInstructions(text string) string { return text }
