package probe

import (
	"os"
	"path/filepath"
	"testing"
)

func FuzzAnyHeaderStatesASizeOrNone(f *testing.F) {
	for _, seed := range []string{
		"\x18\x53\x80\x67\x01\x00\x00\x00\x00\x00\x10\x00", "\x18\x53\x80\x67\xff\x00\x00\x00\x00\x00\x00\x00",
		"RIFF\x04\x00\x00\x00AVI RIFF\x04\x00\x00\x00AVIX", "FLV\x00\x08filesize\x00\x7f\xf8\x00\x00\x00\x00\x00\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "a")
		if err := os.WriteFile(path, append(data, 0), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		if least := min(statedMatroskaSize(c.head), statedAVISize(c), statedFLVSize(c.head), statedASFSize(c.head)); least < 0 {
			t.Errorf("a size of %d", least)
		}
	})
}
