// Release packs the binaries that goreleaser has built into the Claude Desktop bundle, and writes
// the server.json that describes that bundle to the MCP registry.
//
// Usage:
//
//	go run ./internal/release DIST VERSION
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/semver"
)

const (
	name        = "chatferry"
	repository  = "https://github.com/chatferry/chatferry"
	description = "Send and fetch chat files through Beeper or WhatsApp, with phone video fixed so that it plays."
	bundleName  = name + ".mcpb"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: release DIST VERSION")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(dist, version string) error {
	if semver.Canonical("v"+version) != "v"+version {
		return fmt.Errorf("version %q is not of the form 1.2.3", version)
	}
	bundle, err := buildBundle(dist, version)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dist, bundleName), bundle, 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dist, "server.json"), indented(newListing(version, bundle)), 0o644)
}

// A listing is server.json.
type listing struct {
	Schema      string `json:"$schema"`
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Version     string `json:"version"`
	Repository  struct {
		URL    string `json:"url"`
		Source string `json:"source"`
	} `json:"repository"`
	Packages [1]struct {
		RegistryType string `json:"registryType"`
		Identifier   string `json:"identifier"`
		FileSHA256   string `json:"fileSha256"`
		Transport    struct {
			Type string `json:"type"`
		} `json:"transport"`
	} `json:"packages"`
}

func newListing(version string, bundle []byte) listing {
	l := listing{
		Schema:      "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
		Name:        "io.github.chatferry/" + name,
		Title:       name,
		Description: description,
		Version:     version,
	}
	l.Repository.URL, l.Repository.Source = repository, "github"
	pkg := &l.Packages[0]
	pkg.RegistryType, pkg.Transport.Type = "mcpb", "stdio"
	pkg.Identifier = repository + "/releases/download/v" + version + "/" + bundleName
	pkg.FileSHA256 = fmt.Sprintf("%x", sha256.Sum256(bundle))
	return l
}

func indented[T listing | manifest](document T) []byte {
	text, _ := json.MarshalIndent(document, "", "  ") // neither type holds anything that could fail
	return append(text, '\n')
}
