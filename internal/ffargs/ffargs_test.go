package ffargs_test

import (
	"testing"

	"github.com/chatferry/chatferry/internal/ffargs"
)

func TestAComplaintIsItsFirstLineWithoutAddressesPathsOrEscapes(t *testing.T) {
	for stderr, want := range map[string]string{
		"[mov,mp4,m4a @ 0x55d0c8] moov atom not found\nfile:/a.mp4: Invalid data\n": "moov atom not found",
		"[vist#0:0/h264 @ 000001f2] [dec:h264 @ 000001f3] Decoding error\r\n":       "Decoding error",
		"\nfile:/tmp/a: b.mp4: End of file\n":                                       "End of file",
		"bad \atag":                                                                 "bad tag",
	} {
		if got := ffargs.Complaint(stderr); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
