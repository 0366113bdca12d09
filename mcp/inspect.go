package mcp

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

type inspectInput struct {
	FilePath string `json:"filePath" jsonschema:"Absolute, ~/ or file:// path"`
	ChatID   string `json:"chatID,omitempty" jsonschema:"Judge it by this chat's limits"`
	conversion
	As      transcode.Form `json:"as,omitempty" enum:"auto,voice,gif,file"`
	Preview bool           `json:"preview,omitempty" jsonschema:"Also show the picture, a video's contact sheet or a text's opening lines"`
	Offset  int            `json:"offset,omitempty" range:"0,1000000" jsonschema:"nextOffset of a long folder"`
}

type inspection struct {
	Kind        probe.Kind `json:"kind"`
	Summary     string     `json:"summary"`
	HasLocation bool       `json:"hasLocation"`
	outbox.Result
	preview
}

func (s *Server) inspectFile(ctx context.Context, c *call, in inspectInput) (any, error) {
	path, err := userpath.Existing(in.FilePath)
	if err != nil {
		return nil, err
	}
	if userpath.IsFolder(path) {
		return s.listFolder(path, in.Offset)
	}
	target := transcode.Target{Convert: in.Convert, Quality: in.Quality, As: outbox.FormAsked(in.As)}
	if in.ChatID != "" {
		to, err := s.Chats.Chat(ctx, in.ChatID)
		if err != nil {
			return nil, err
		}
		target.Limits = to.Limits
	}
	input, err := outbox.OpenAllowed(s.Files, path)
	if err != nil {
		return nil, err
	}
	plan, err := s.Pipeline.Plan(ctx, input, target)
	if err != nil {
		return nil, err
	}
	file := plan.Source
	result := inspection{Kind: file.Kind, Summary: file.Summary(), HasLocation: file.HasLocation, Result: outbox.Result{
		Path: path, FileName: filepath.Base(path), MIMEType: file.MIME, Action: plan.Action, Reasons: pipeline.ReasonTexts(plan), Warning: plan.Warning,
	}}
	if result.Describe(file); in.Preview {
		result.preview = s.previewOf(ctx, c, file)
	}
	return result, nil
}

type listing struct {
	Kind       string        `json:"kind"`
	Path       string        `json:"path"`
	Total      int           `json:"total"`
	Entries    []folderEntry `json:"entries"`
	Withheld   int           `json:"withheld,omitempty"`
	NextOffset int           `json:"nextOffset,omitempty"`
}

type folderEntry struct {
	Name      string    `json:"name"`
	Kind      string    `json:"kind,omitempty"`
	SizeBytes int64     `json:"sizeBytes,omitempty"`
	Modified  time.Time `json:"modified"`
}

// listFolder lists a folder newest first, since "the video I just saved" is the usual question.
func (s *Server) listFolder(path string, offset int) (listing, error) {
	resolved, err := s.Files.ForReading(path)
	if err != nil {
		return listing{}, err
	}
	entries, err := os.ReadDir(resolved)
	if err != nil {
		return listing{}, err
	}
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(resolved, entry.Name())); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	page := upTo(maxItems, from(files, offset))
	result := listing{Kind: "folder", Path: path, Total: len(files), Entries: []folderEntry{}, NextOffset: nextOffset(offset, len(page), len(files))}
	for _, info := range page {
		allowed, err := s.Files.ForReading(filepath.Join(resolved, info.Name()))
		if err != nil {
			result.Withheld++
			continue
		}
		entry := folderEntry{Name: plain.Line(info.Name(), plain.MaxText), Kind: "folder", Modified: info.ModTime().Truncate(time.Second)}
		if !info.IsDir() {
			file, _ := probe.Sniff(allowed) // one that cannot be read is listed without a kind
			entry.Kind, entry.SizeBytes = string(file.Kind), info.Size()
		}
		result.Entries = append(result.Entries, entry)
	}
	return result, nil
}
