// Package version says which build of chatferry this is.
package version

import (
	"runtime/debug"
	"strings"
)

// A release sets these with -ldflags "-X". A build from source leaves them empty.
var (
	release    string
	releaseURL string
)

// String returns the version without a leading "v": the release's, else the module's, else "dev".
func String() string {
	version := release
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		version = info.Main.Version
	}
	if version == "" || version == "(devel)" {
		return "dev"
	}
	return strings.TrimPrefix(version, "v")
}

// ReleaseURL returns the address that describes the latest release, or "" in a build from source.
func ReleaseURL() string { return releaseURL }
