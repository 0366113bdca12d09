package transcode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/probe"
)

// planUnprobedVideo lets a video go unfixed when there is no ffmpeg, but never with its location.
func planUnprobedVideo(file probe.File, rules videoRules) (Plan, error) {
	if rules.always {
		return Plan{}, fmt.Errorf("%w, so the video cannot be encoded; %s", probe.ErrNoFFmpeg, probe.InstallHint())
	}
	if !canClearLocation(file) {
		return Plan{}, fmt.Errorf("%w, so this video cannot be cleared of a location; %s, or send it as a file, with any location it holds",
			probe.ErrNoFFmpeg, probe.InstallHint())
	}
	plan, err := planUntouchedVideo(file, rules, probe.InstallHint())
	if err != nil {
		return Plan{}, err
	}
	plan.Warning = "ffmpeg is not installed, so the video was not fixed and may not play; " + probe.InstallHint()
	var reasons faults
	reasons.note(file.HasLocation, codeLocation, "location metadata")
	reasons.note(file.Container.ExtraTracks > 0, codeExtraTracks, "data tracks, which can hold a location")
	reasons.note(file.Container.StrayData, codeExtraData, "data outside its tracks")
	if len(reasons) > 0 {
		plan.Action, plan.Reasons, plan.fix = ActionRemux, reasons, blankLocation{}
	}
	return plan, nil
}

// canClearLocation reports a file that is known to hold no location, or whose location can be blanked in place.
func canClearLocation(file probe.File) bool {
	switch file.Container.Format {
	case "":
		return false // camcorders and dashcams write theirs in forms that no search would know
	case "matroska":
		return !file.HasLocation
	}
	// Only a track in the index can be blanked.
	hidesData := file.Container.Fragmented && file.Container.ExtraTracks > 0 || file.Video != nil && file.Video.CameraData
	return !hidesData
}

// planUnprobedAudio lets sound go unconverted when there is no ffmpeg, but never with its location.
func planUnprobedAudio(file probe.File) (Plan, error) {
	plan := untouched(file, FormAudio)
	plan.warn(withoutFFmpeg("audio"))
	if !file.HasLocation {
		return plan, nil
	}
	if !canClearLocation(file) {
		return Plan{}, fmt.Errorf("%w, so the location cannot be removed from this audio; %s", probe.ErrNoFFmpeg, probe.InstallHint())
	}
	plan.Action, plan.Reasons, plan.fix = ActionRemux, []Reason{{codeLocation, "location metadata"}}, blankLocation{}
	return plan, nil
}

// withoutFFmpeg is the warning for a file that goes unfixed.
func withoutFFmpeg(what string) string {
	return fmt.Sprintf("ffmpeg is not installed, so the %s was not converted; %s", what, probe.InstallHint())
}

// blankLocation copies a movie and erases its location from the copy.
type blankLocation struct{}

func (blankLocation) recipe() string { return "blank location" }

func (blankLocation) apply(ctx context.Context, job job) (probe.File, error) {
	if err := copyFile(ctx, job.source.Path, job.output); err != nil {
		return probe.File{}, err
	}
	if err := mp4.BlankLocation(job.output); err != nil {
		return probe.File{}, fmt.Errorf("remove the location: %w", err)
	}
	result, err := probe.Inspect(ctx, job.output)
	if err == nil && result.HasLocation {
		return probe.File{}, fmt.Errorf("%w, and the location could not be removed without it; %s", probe.ErrNoFFmpeg, probe.InstallHint())
	}
	return result, err
}

func copyFile(ctx context.Context, from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	defer context.AfterFunc(ctx, func() { _ = source.Close() })()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(ctx.Err(), errors.Join(err, target.Close()))
}
