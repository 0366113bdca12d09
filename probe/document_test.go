package probe_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
)

// zipOf builds an archive from "name=content" entries, after enough others to fill what a sniffer reads.
func zipOf(tb testing.TB, entries ...string) string {
	tb.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, entry := range append([]string{"docProps/thumbnail=" + strings.Repeat("x", 9000)}, entries...) {
		name, content, _ := strings.Cut(entry, "=")
		file, err := w.CreateHeader(&zip.FileHeader{Name: name})
		if err != nil {
			tb.Fatal(err)
		}
		_, _ = io.WriteString(file, content)
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	return archive.String()
}

func inUTF16(text string, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
	return encoded
}

// compoundFile builds the start of an old Office file whose directory, in sector 2, lists one stream.
func compoundFile(stream string) string {
	file := make([]byte, 4*512)
	copy(file, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
	file[30], file[48] = 9, 2
	copy(file[3*512+128:], inUTF16(stream, unicode.IgnoreBOM))
	return string(file)
}

func TestADocumentGetsItsTrueTypeAndIsNeverProbed(t *testing.T) {
	t.Setenv("BEEPER_FFPROBE", "no-such-program")
	const office = "application/vnd.openxmlformats-officedocument."
	for _, c := range []struct{ name, content, want string }{
		{"report.bin", zipOf(t, "word/document.xml"), office + "wordprocessingml.document"},
		{"sums", zipOf(t, "xl/workbook.xml"), office + "spreadsheetml.sheet"},
		{"talk.zip", zipOf(t, "ppt/presentation.xml"), office + "presentationml.presentation"},
		{"sums.xlsm", zipOf(t, "xl/workbook.xml", "xl/vbaProject.bin"), "application/vnd.ms-excel.sheet.macroEnabled.12"},
		{"letter", zipOf(t, "mimetype=application/vnd.oasis.opendocument.text"), "application/vnd.oasis.opendocument.text"},
		{"odd.zip", zipOf(t, "mimetype=video/mp4\r\nX: y"), "application/zip"},
		{"photos.docx", zipOf(t), "application/zip"},
		{"old", compoundFile("WordDocument"), "application/msword"},
		{"old.doc", compoundFile("Workbook"), "application/vnd.ms-excel"},
		{"setup.msi", compoundFile("Other"), "application/x-ole-storage"},
		{"scan.jpg", "%PDF-1.7\n1 0 obj\n", "application/pdf"},
		{"letter.rtf", `{\rtf1\ansi hello}`, "application/rtf"},
		{"cars.CSV", "BMW,320i\nAudi,A4\n", "text/csv"},
		{"tags.csv", "ID3,version\n", "text/csv"},
		{"excel.csv", inUTF16("naïve;1\r\n", unicode.UseBOM), "text/csv"},
		{"windows.txt", "caf\xe9\r\n", "text/plain"},
		{"playlist.mp4", "#EXTM3U\n#EXTINF:1,\nclip.ts\n", "text/plain"},
		{"logo.svg", `<svg xmlns="http://www.w3.org/2000/svg"/>`, "image/svg+xml"},
		{"backup", "\x1f\x8b\x08\x00\x00\x00", "application/gzip"},
		{"data.csv", "\x01\x02\x03\x00\x04", "application/octet-stream"},
	} {
		file, err := probe.Inspect(t.Context(), mediatest.Write(t, c.name, []byte(c.content)))
		if err != nil || file.Kind != probe.KindDocument || file.MIME != c.want || file.Unprobed {
			t.Errorf("%s: %s of type %s, %v; want %s", c.name, file.Kind, file.MIME, err, c.want)
		}
	}
}

func TestOpeningTextIsWholeLinesOfUTF8(t *testing.T) {
	for _, c := range []struct {
		content, want string
		isText        bool
	}{
		{"short", "short", true},
		{"\xef\xbb\xbfmarked", "marked", true},
		{inUTF16("naïve\n", unicode.UseBOM), "naïve\n", true},
		{"one\ntwo\nthree\n", "one\ntwo\n", true},
		{"aéééééé", "aéééé", true},
		{"\x00\x01binary", "", false},
		{"%PDF-1.7\n", "", false},
	} {
		text, isText, err := probe.OpeningText(mediatest.Write(t, "file", []byte(c.content)), 10)
		if err != nil || text != c.want || isText != c.isText {
			t.Errorf("%q: got %q, %v, %v", c.content, text, isText, err)
		}
	}
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{zipOf(f, "mimetype=application/epub+zip"), compoundFile("Book"), inUTF16("a\nb", unicode.UseBOM)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := mediatest.Write(t, "file", append(data, 'x'))
		if file, err := probe.Sniff(path); err != nil || !strings.Contains(file.MIME, "/") || strings.ContainsAny(file.MIME, "\r\n") {
			t.Fatalf("type %q, %v", file.MIME, err)
		}
		if text, _, err := probe.OpeningText(path, 50); err != nil || len(text) > 50 || !utf8.ValidString(text) {
			t.Fatalf("text %q, %v", text, err)
		}
	})
}
