package main

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"time"
)

//go:embed start.sh
var startScript []byte

const (
	startPath   = "server/start.sh"
	windowsPath = "server/windows/chatferry.exe"
)

// binaries pairs each path in the bundle with where goreleaser leaves that build. Windows on Arm runs the amd64 one.
var binaries = []struct{ path, pattern string }{
	{"server/darwin/chatferry", "*_darwin_all/chatferry"},
	{"server/linux-amd64/chatferry", "chatferry_linux_amd64*/chatferry"},
	{"server/linux-arm64/chatferry", "chatferry_linux_arm64*/chatferry"},
	{windowsPath, "chatferry_windows_amd64*/chatferry.exe"},
}

type manifest struct {
	ManifestVersion string `json:"manifest_version"`
	Name            string `json:"name"`
	Version         string `json:"version"`
	Description     string `json:"description"`
	LongDescription string `json:"long_description"`
	Homepage        string `json:"homepage"`
	License         string `json:"license"`
	Author          struct {
		Name string `json:"name"`
	} `json:"author"`
	Server struct {
		Type       string `json:"type"`
		EntryPoint string `json:"entry_point"`
		Launch     launch `json:"mcp_config"`
	} `json:"server"`
	ToolsGenerated bool `json:"tools_generated"`
}

type launch struct {
	Command   string            `json:"command"`
	Args      []string          `json:"args"`
	Env       map[string]string `json:"env"`
	Overrides map[string]launch `json:"platform_overrides,omitempty"`
}

func newManifest(version string) manifest {
	m := manifest{
		ManifestVersion: "0.3",
		Name:            name,
		Version:         version,
		Description:     description,
		LongDescription: description + " Needs Beeper Desktop running on this computer, and ffmpeg for video. Files are saved in Downloads.",
		Homepage:        repository,
		License:         "MIT",
		ToolsGenerated:  true,
	}
	m.Author.Name = "The chatferry authors"
	// Someone who only chats cannot get at a file in the temp folder.
	env := map[string]string{"BEEPER_DOWNLOAD_DIR": "${DOWNLOADS}"}
	m.Server.Type, m.Server.EntryPoint = "binary", startPath
	m.Server.Launch = launch{
		Command: "/bin/sh", Args: []string{"${__dirname}/" + startPath, "serve"}, Env: env,
		Overrides: map[string]launch{"win32": {Command: "${__dirname}/" + windowsPath, Args: []string{"serve"}, Env: env}},
	}
	return m
}

// buildBundle returns the .mcpb, which is a ZIP file. The same binaries always give the same bytes.
func buildBundle(dist, version string) ([]byte, error) {
	var bundle bytes.Buffer
	archive := zip.NewWriter(&bundle)
	if err := add(archive, "manifest.json", 0o644, indented(newManifest(version))); err != nil {
		return nil, err
	}
	if err := add(archive, startPath, 0o755, startScript); err != nil {
		return nil, err
	}
	for _, binary := range binaries {
		content, err := readOne(dist, binary.pattern)
		if err != nil {
			return nil, err
		}
		if err := add(archive, binary.path, 0o755, content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return bundle.Bytes(), err
}

func add(archive *zip.Writer, path string, mode fs.FileMode, content []byte) error {
	header := &zip.FileHeader{Name: path, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(mode)
	file, err := archive.CreateHeader(header)
	if err == nil {
		_, err = file.Write(content)
	}
	return err
}

func readOne(dist, pattern string) ([]byte, error) {
	matches, err := fs.Glob(os.DirFS(dist), pattern)
	if err != nil {
		return nil, err
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("%s holds %d files that match %s, where goreleaser should have built one", dist, len(matches), pattern)
	}
	return fs.ReadFile(os.DirFS(dist), matches[0])
}
