package probe_test

import (
	"context"
	"fmt"
	"log"

	"github.com/chatferry/chatferry/probe"
)

func ExampleInspect() {
	file, err := probe.Inspect(context.Background(), "../testdata/media/phone.mov")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Summary())
	fmt.Println("turned by", file.Video.Rotation, "and located:", file.HasLocation)
	// Output:
	// HEVC, 96x160, 60 fps, AAC stereo
	// turned by -90 and located: true
}
