package transcode_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func Example() {
	ctx := context.Background()
	file, err := probe.Inspect(ctx, "../testdata/media/phone.mov")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := transcode.NewPlan(file, transcode.Target{Limits: transcode.Limits{MaxBytes: 16 << 20}})
	if err != nil {
		log.Fatal(err)
	}
	for _, reason := range plan.Reasons {
		fmt.Println(reason.Text)
	}

	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	fixed, err := transcode.NewRunner(transcode.RunnerOptions{}).Run(ctx, plan, filepath.Join(dir, "fixed"+plan.Extension), transcode.RunOptions{})
	fmt.Println(plan.Action, "to", fixed.Summary(), err)
	// Output:
	// video codec hevc
	// full-range color
	// rotation metadata (-90°)
	// 60 fps
	// container mov
	// location metadata
	// encode to H.264, 96x160, 30 fps, AAC stereo <nil>
}
