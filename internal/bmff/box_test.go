package bmff_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/chatferry/chatferry/internal/bmff"
)

func box(kind string, parts ...string) string {
	var payload []byte
	for _, part := range parts {
		payload = append(payload, part...)
	}
	return string(binary.BigEndian.AppendUint32(nil, uint32(8+len(payload)))) + kind + string(payload)
}

func root(data string) bmff.Box {
	return bmff.Root(bytes.NewReader([]byte(data)), int64(len(data)))
}

func TestLoadedBoxesKeepTheirPlaceInTheFile(t *testing.T) {
	data := box("ftyp", "mp42\x00\x00\x00\x00isom") + box("moov", box("meta", "\x00\x00\x00\x00", box("name", "here")))
	moov, err := root(data).Find("moov").Load()
	if err != nil {
		t.Fatal(err)
	}
	name := moov.Find("meta").Skip(4).Find("name")
	if got := name.Fields().Text(); got != "here" || data[name.Start:name.End] != got {
		t.Errorf("read %q at %d..%d", got, name.Start, name.End)
	}
	if moov.Find("none", "name").Exists() {
		t.Error("found a box that is not there")
	}
	if got := bmff.Brands(root(data)); !slices.Equal(got, []string{"mp42", "isom"}) {
		t.Errorf("brands %q", got)
	}
}

func TestEveryFormOfSizeIsUnderstood(t *testing.T) {
	for name, test := range map[string]struct {
		data string
		len  int64
		err  error
	}{
		"64-bit":      {"\x00\x00\x00\x01mdat\x00\x00\x00\x00\x00\x00\x00\x13abc", 3, nil},
		"to the end":  {"\x00\x00\x00\x00mdatabcde", 5, nil},
		"padded":      {box("udta", "ab") + "\x00\x00\x00\x00", 2, nil},
		"cut short":   {"\x00\x00\x01\x00mdatab", 2, bmff.ErrTruncated},
		"overflowing": {"\x00\x00\x00\x01mdat\xff\xff\xff\xff\xff\xff\xff\xffa", 1, bmff.ErrTruncated},
		"too small":   {"\x00\x00\x00\x04mdat", 0, bmff.ErrMalformed},
	} {
		seen := 0
		for child, err := range root(test.data).Walk() {
			if seen++; child.Len() != test.len || !errors.Is(err, test.err) {
				t.Errorf("%s: %d bytes, %v", name, child.Len(), err)
			}
		}
		if seen != 1 {
			t.Errorf("%s: %d boxes", name, seen)
		}
	}
}

func TestACountLargerThanItsTableIsRefused(t *testing.T) {
	fields := bmff.NewFields([]byte("\xff\xfe\x00\x00\x00\x02abcdefg"))
	if got := fields.Int(2); got != -2 {
		t.Errorf("read %d, want -2", got)
	}
	if n := fields.Count(4, 4); n != 0 || !errors.Is(fields.Err(), bmff.ErrMalformed) {
		t.Errorf("count %d, %v", n, fields.Err())
	}
}

func FuzzChildrenStayInsideTheirParent(f *testing.F) {
	f.Add(box("ftyp", "heic\x00\x00\x00\x00mif1") + box("moov", box("trak", box("tkhd"))))
	f.Add("\x00\x00\x00\x01mdat\x00\x00\x00")
	f.Fuzz(func(t *testing.T, data string) {
		bmff.Brands(root(data))
		for pending := []bmff.Box{root(data)}; len(pending) > 0; pending = pending[1:] {
			parent := pending[0]
			for child := range parent.Children() {
				if child.Offset < parent.Start || child.Start <= child.Offset || child.End < child.Start || child.End > parent.End {
					t.Fatalf("%+v is outside %+v", child, parent)
				}
				pending = append(pending, child)
			}
		}
	})
}
