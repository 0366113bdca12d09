// Command demo sends a generated phone video, with the built chatferry, to a stand-in Beeper. "make run" runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), filepath.Join("bin", "demo")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, folder string) error {
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o755)); err != nil {
		return err
	}
	clip := filepath.Join(folder, "IMG_0042.MOV")
	if err := (mediatest.PhoneClip{}).Write(ctx, clip); err != nil {
		return err
	}
	if err := describe(ctx, "A phone-style video:", clip); err != nil {
		return err
	}
	beeper, err := beepertest.Start(beepertest.Options{})
	if err != nil {
		return err
	}
	defer beeper.Close()

	fmt.Printf("\n$ chatferry send Family %s\n", clip)
	send := exec.CommandContext(ctx, filepath.Join("bin", "chatferry"), "send", "Family", clip)
	send.Env = append(os.Environ(), "BEEPER_URL="+beeper.URL, "BEEPER_ACCESS_TOKEN="+beeper.Token, "CHATFERRY_HOME="+filepath.Join(folder, "home"))
	send.Stdout, send.Stderr = os.Stdout, os.Stderr
	if err := send.Run(); err != nil {
		return err
	}

	arrived := beeper.Received(beepertest.FamilyGroup)[0]
	content, err := os.ReadFile(arrived.Path)
	if err != nil {
		return err
	}
	kept := filepath.Join(folder, "delivered-"+arrived.FileName)
	if err := os.WriteFile(kept, content, 0o644); err != nil {
		return err
	}
	return describe(ctx, "\nWhat the stand-in Beeper received:", kept)
}

func describe(ctx context.Context, heading, path string) error {
	file, err := probe.Inspect(ctx, path)
	if err == nil {
		fmt.Printf("%s\n  %s\n  %s\n", heading, path, file.Summary())
	}
	return err
}
