package mcp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
)

// Toolset names a family of tools.
type Toolset string

// The toolsets.
const (
	Files    Toolset = "files"
	People   Toolset = "people"
	Watch    Toolset = "watch"
	Chats    Toolset = "chats"
	Triage   Toolset = "triage"
	Voice    Toolset = "voice"
	Organize Toolset = "organize"
)

var (
	alwaysOn = []Toolset{Files, People, Watch}
	// AllToolsets is what "all" stands for.
	AllToolsets = []Toolset{Files, People, Watch, Chats, Triage, Voice, Organize}
)

// ParseToolsets reads names as the user typed them. None gives nil, the backend's default.
func ParseToolsets(names []string) ([]Toolset, error) {
	var toolsets []Toolset
	for _, name := range names {
		switch toolset := Toolset(strings.ToLower(strings.TrimSpace(name))); {
		case toolset == "all":
			toolsets = append(toolsets, AllToolsets...)
		case slices.Contains(AllToolsets, toolset):
			toolsets = append(toolsets, toolset)
		default:
			return nil, fmt.Errorf("%q is not a toolset; use all, or some of %v", name, AllToolsets)
		}
	}
	return toolsets, nil
}

// serves reports whether a toolset is on. Beeper's own MCP server covers text, hence its small default.
func (s *Server) serves(toolset Toolset) bool {
	if s.Toolsets == nil && s.Chats.Traits().Name == chat.WhatsApp {
		return true
	}
	return slices.Contains(alwaysOn, toolset) || slices.Contains(s.Toolsets, toolset)
}

type family struct {
	toolset Toolset
	tools   func() []tool
}

// families returns the families that are on.
func (s *Server) families() []family {
	return slices.DeleteFunc([]family{
		{Files, s.fileTools},
		{Files, s.jobTools},
		{People, s.peopleTools},
		{Watch, s.watchTools},
		{Chats, s.chatTools},
		{Triage, s.triageTools},
		{Voice, s.voiceTools},
		{Organize, s.organizeTools},
	}, func(f family) bool { return !s.serves(f.toolset) })
}
