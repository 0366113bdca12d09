package child_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/child"
)

// TestMain lets the test binary play the programs that the tests run.
func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:], " ") {
	case "environment":
		fmt.Println(os.Environ())
	case "complain":
		fmt.Fprint(os.Stderr, "first", strings.Repeat("again", 1<<16), "last")
		os.Exit(3)
	case "linger":
		fmt.Println("started")
		time.Sleep(time.Hour)
	case "parent":
		_ = child.Program{Path: os.Args[0], Args: []string{"linger"}, Stdout: os.Stdout}.Run(context.Background())
	default:
		os.Exit(m.Run())
	}
}

func TestAChildSeesEverythingButTheToken(t *testing.T) {
	t.Setenv("BEEPER_ACCESS_TOKEN", "hush")
	t.Setenv("ORDINARY", "kept")
	var seen strings.Builder
	err := child.Program{Path: os.Args[0], Args: []string{"environment"}, Stdout: &seen}.Run(t.Context())
	if err != nil || strings.Contains(seen.String(), "hush") || !strings.Contains(seen.String(), "ORDINARY=kept") || !child.EnvironmentHoldsSecret() {
		t.Errorf("the token was passed on, or the rest was not (%v)", err)
	}
}

func TestAFailureKeepsItsExitCodeAndBothEndsOfItsComplaint(t *testing.T) {
	err := child.Program{Path: os.Args[0], Args: []string{"complain"}}.Run(t.Context())
	failure, failed := errors.AsType[*child.Failure](err)
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !failed || !exited || exit.ExitCode() != 3 {
		t.Fatalf("got %.100v", err)
	}
	if said := failure.Stderr; !strings.HasPrefix(said, "first") || !strings.HasSuffix(said, "last") || len(said) > 10_000 {
		t.Errorf("kept %d bytes", len(said))
	}
}

// expectEnd stops a parent whose child writes to the same pipe, which ends only when both are gone.
func expectEnd(t *testing.T, run func(stdout *os.File) error, stop func()) error {
	t.Helper()
	output, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	ended := make(chan error)
	go func() {
		err := run(stdout)
		_ = stdout.Close()
		ended <- err
	}()
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	stop()
	_ = output.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.Copy(io.Discard, output); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
	return <-ended
}

func TestCancellingEndsAChildAndWhatItStarted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := expectEnd(t, func(stdout *os.File) error {
		return child.Program{Path: os.Args[0], Args: []string{"parent"}, Stdout: stdout}.Run(ctx)
	}, cancel)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAChildDiesWithAParentThatIsKilled(t *testing.T) {
	ctx, kill := context.WithCancel(t.Context())
	err := expectEnd(t, func(stdout *os.File) error {
		parent := exec.CommandContext(ctx, os.Args[0], "parent")
		parent.Stdout = stdout
		return parent.Run()
	}, kill)
	if err == nil {
		t.Error("the parent was not killed")
	}
}
