package transcode

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/chatferry/chatferry/probe"
)

// scrub copies a picture and overwrites its location in the copy. It needs no ffmpeg.
type scrub struct{}

func (scrub) recipe() string { return "scrub picture" }

func (scrub) apply(ctx context.Context, job job) (probe.File, error) {
	if err := copyFile(ctx, job.source.Path, job.output); err != nil {
		return probe.File{}, err
	}
	copied, info, err := openPicture(job.output, os.O_RDWR)
	if err != nil {
		return probe.File{}, err
	}
	if err := errors.Join(info.Scrub.Apply(copied), copied.Close()); err != nil {
		return probe.File{}, err
	}
	return checkCleaned(ctx, job)
}

// checkCleaned inspects a result, and fails if it still says where it was recorded.
func checkCleaned(ctx context.Context, job job) (probe.File, error) {
	result, err := probe.Inspect(ctx, job.output)
	if err == nil && result.HasLocation {
		return probe.File{}, fmt.Errorf("%w: the location could not be removed from this file; export it without one", ErrUnsupported)
	}
	return result, err
}
