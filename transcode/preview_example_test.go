package transcode_test

import (
	"context"
	"fmt"
	"log"

	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func ExampleRunner_Preview() {
	ctx := context.Background()
	file, err := probe.Inspect(ctx, "../testdata/media/pictures/animated.webp")
	if err != nil {
		log.Fatal(err)
	}
	sheet, err := transcode.NewRunner(transcode.RunnerOptions{}).Preview(ctx, file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sheet.FrameTimes)
	// Output: [0s 500ms]
}
