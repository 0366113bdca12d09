package main

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// release runs the program on scripts that stand in for the binaries, each of which prints its own path and arguments.
func release(t *testing.T) (dist string) {
	t.Helper()
	built := fstest.MapFS{}
	for _, path := range []string{
		"universal_darwin_all/chatferry", "chatferry_darwin_arm64_v8.0/chatferry", "chatferry_linux_amd64_v1/chatferry",
		"chatferry_linux_arm64_v8.0/chatferry", "chatferry_windows_amd64_v1/chatferry.exe", "fix-video_linux_amd64_v1/fix-video",
	} {
		built[path] = &fstest.MapFile{Data: []byte("#!/bin/sh\necho " + path + ` "$@"` + "\n")}
	}
	dist = t.TempDir()
	if err := os.CopyFS(dist, built); err != nil {
		t.Fatal(err)
	}
	if err := run(dist, "1.2.3"); err != nil {
		t.Fatal(err)
	}
	return dist
}

func decode[T any](t *testing.T, files fs.FS, path string) (document T) {
	t.Helper()
	if err := json.Unmarshal(must(fs.ReadFile(files, path)), &document); err != nil {
		t.Fatal(err)
	}
	return document
}

func TestTheBundleStartsTheRightBuildEvenWithoutExecutableBits(t *testing.T) {
	bundle := must(zip.OpenReader(filepath.Join(release(t), bundleName)))
	defer bundle.Close()
	unpacked := filepath.Join(t.TempDir(), "Application Support")
	if err := os.CopyFS(unpacked, bundle); err != nil {
		t.Fatal(err)
	}
	for _, file := range bundle.File {
		if err := os.Chmod(filepath.Join(unpacked, file.Name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	start := decode[manifest](t, bundle, "manifest.json").Server.Launch
	windows := start.Overrides["win32"]
	expand := strings.NewReplacer("${__dirname}", unpacked).Replace

	if start.Env["BEEPER_DOWNLOAD_DIR"] != "${DOWNLOADS}" || windows.Env["BEEPER_DOWNLOAD_DIR"] != "${DOWNLOADS}" {
		t.Errorf("downloads do not go to Downloads: %+v", start)
	}
	if exe := string(must(os.ReadFile(expand(windows.Command)))); !strings.Contains(exe, "windows_amd64") {
		t.Errorf("Windows would start %q", exe)
	}
	if runtime.GOOS == "windows" {
		return
	}
	want := map[string]string{"darwin": "darwin_all", "linux": "linux_" + runtime.GOARCH}[runtime.GOOS]
	out := string(must(exec.CommandContext(t.Context(), start.Command, expand(start.Args[0]), start.Args[1]).Output()))
	if !strings.Contains(out, want) || !strings.HasSuffix(out, "/chatferry serve\n") {
		t.Errorf("started %q, want the %s build", out, want)
	}
}

func TestTheListingCarriesTheBundlesAddressAndARepeatableHash(t *testing.T) {
	got := decode[listing](t, os.DirFS(release(t)), "server.json")
	rebuilt := must(os.ReadFile(filepath.Join(release(t), bundleName)))
	pkg := got.Packages[0]
	if want := fmt.Sprintf("%x", sha256.Sum256(rebuilt)); pkg.FileSHA256 != want {
		t.Errorf("hash is %s, want %s", pkg.FileSHA256, want)
	}
	if !strings.HasSuffix(pkg.Identifier, "/releases/download/v1.2.3/chatferry.mcpb") || got.Version != "1.2.3" || len(got.Description) > 100 {
		t.Errorf("got %+v", got)
	}
}

func TestAMissingBinaryOrABadVersionWritesNothing(t *testing.T) {
	for version, want := range map[string]string{"1.2.3": "darwin_all", "v1.2.3": "1.2.3", "1.2": "1.2.3"} {
		dist := t.TempDir()
		if err := run(dist, version); err == nil || !strings.Contains(err.Error(), want) || len(must(os.ReadDir(dist))) > 0 {
			t.Errorf("%s: got %v", version, err)
		}
	}
}
