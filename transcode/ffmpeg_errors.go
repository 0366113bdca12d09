package transcode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/internal/ffargs"
	"github.com/chatferry/chatferry/internal/photo"
	"github.com/chatferry/chatferry/probe"
)

// ffmpegError is a run that ffmpeg gave up on.
type ffmpegError struct{ *child.Failure }

func (e ffmpegError) Error() string {
	if complaint := ffargs.Complaint(e.Stderr); complaint != "" {
		return "ffmpeg failed: " + complaint
	}
	return "ffmpeg failed: " + e.Err.Error()
}

// Unwrap classifies the failure. Unless this ffmpeg lacks something or was killed, the input is to blame.
func (e ffmpegError) Unwrap() error {
	switch {
	case e.says("Unknown encoder", "Unknown decoder", "ecoder (codec", "no decoder found", "No such filter", "Unrecognized option"):
		return ErrUnsupported
	case e.Stderr == "":
		return e.Err
	}
	return probe.ErrBadMedia
}

func (e ffmpegError) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.Stderr, phrase) })
}

// writeFailures are the ways in which the disk, and not the media, ends a run.
var writeFailures = []struct {
	phrase string
	cause  syscall.Errno
	advice string
}{
	{"No space left on device", syscall.ENOSPC, "the disk is full; free some space"},
	{"uota exceeded", syscall.EDQUOT, "the disk quota is used up; free some space"},
	{"File too large", syscall.EFBIG, "the disk takes no file this large"},
	{"Read-only file system", syscall.EROFS, "choose a folder that can be written"},
	{"Permission denied", syscall.EACCES, "check the permissions of the file and the folder"},
	{"No such file or directory", syscall.ENOENT, "the file or the folder has gone"},
}

// diskFailure returns nil unless a run failed in one of those ways.
func diskFailure(failure *child.Failure, folder string) error {
	for _, write := range writeFailures {
		if strings.Contains(failure.Stderr, write.phrase) {
			return fmt.Errorf("cannot write to %s (%w): %s", folder, write.cause, write.advice)
		}
	}
	return nil
}

// explainDamage says what to do about a failure that is the input's fault, and leaves any other as it is.
func explainDamage(err error, what string) error {
	if errors.Is(err, bmff.ErrMalformed) || errors.Is(err, photo.ErrDamaged) {
		err = fmt.Errorf("%w: %w", probe.ErrBadMedia, err)
	}
	if !errors.Is(err, probe.ErrBadMedia) {
		return err
	}
	return fmt.Errorf("the %s cannot be decoded (%w); get a whole copy of it, or send it as a file", what, err)
}
