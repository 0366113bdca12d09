package probe

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"mime"
	"path/filepath"
	"strings"

	"github.com/h2non/filetype"
)

const (
	unknownMIME = "application/octet-stream"
	officeXML   = "application/vnd.openxmlformats-officedocument."
)

// textTypes tells kinds of text apart. Here alone the name counts: any text could be a CSV of one column.
var textTypes = map[string]string{
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".md": "text/markdown", ".markdown": "text/markdown",
	".html": "text/html", ".htm": "text/html", ".xml": "application/xml", ".svg": "image/svg+xml",
	".json": "application/json", ".yaml": "application/yaml", ".yml": "application/yaml",
	".ics": "text/calendar", ".vcf": "text/vcard", ".vtt": "text/vtt", ".eml": "message/rfc822",
	".gpx": "application/gpx+xml", ".kml": "application/vnd.google-earth.kml+xml",
}

// documentType names a file that is not media. head is its first bytes.
func documentType(file io.ReaderAt, size int64, head []byte, name string) string {
	kind, _ := filetype.Match(head)
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return zipType(file, size)
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return oldOfficeType(file, head)
	case kind.Extension == "pdf" || kind.Extension == "rtf" || kind.Extension == "ps":
		return kind.MIME.Value // these can be all text; other short signatures in text are chance
	case looksLikeText(head):
		if known, ok := textTypes[strings.ToLower(filepath.Ext(name))]; ok {
			return known
		}
		return "text/plain"
	case kind != filetype.Unknown && kind.Extension != "bmp": // a true BMP is a picture
		return kind.MIME.Value
	}
	return unknownMIME
}

// zipTypes lists the formats that are a zip archive, by an entry that each must have.
var zipTypes = []struct{ entry, mime string }{
	{"word/vbaProject.bin", "application/vnd.ms-word.document.macroEnabled.12"},
	{"xl/workbook.bin", "application/vnd.ms-excel.sheet.binary.macroEnabled.12"},
	{"xl/vbaProject.bin", "application/vnd.ms-excel.sheet.macroEnabled.12"},
	{"ppt/vbaProject.bin", "application/vnd.ms-powerpoint.presentation.macroEnabled.12"},
	{"word/document.xml", officeXML + "wordprocessingml.document"},
	{"word/document2.xml", officeXML + "wordprocessingml.document"},
	{"xl/workbook.xml", officeXML + "spreadsheetml.sheet"},
	{"ppt/presentation.xml", officeXML + "presentationml.presentation"},
	{"AndroidManifest.xml", "application/vnd.android.package-archive"},
	{"pass.json", "application/vnd.apple.pkpass"},
}

// zipType reads the archive's index: writers put the telling entry anywhere, not only first.
func zipType(file io.ReaderAt, size int64) string {
	const plainZip = "application/zip"
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return plainZip
	}
	for _, known := range zipTypes {
		if _, err := fs.Stat(archive, known.entry); err == nil {
			return known.mime
		}
	}
	// OpenDocument and EPUB files state their type.
	entry, err := archive.Open("mimetype")
	if err != nil {
		return plainZip
	}
	defer entry.Close()
	stated, _ := io.ReadAll(io.LimitReader(entry, 100))
	if parsed, _, err := mime.ParseMediaType(string(stated)); err == nil && strings.HasPrefix(parsed, "application/") {
		return parsed
	}
	return plainZip
}

// oldOfficeType looks for the main stream's name where a compound file's directory starts.
func oldOfficeType(file io.ReaderAt, head []byte) string {
	const entrySize, entriesRead = 128, 64
	streams := map[string]string{
		"WordDocument": "application/msword", "Workbook": "application/vnd.ms-excel", "Book": "application/vnd.ms-excel",
		"PowerPoint Document": "application/vnd.ms-powerpoint", "__properties_version1.0": "application/vnd.ms-outlook",
	}
	directory := make([]byte, entrySize*entriesRead)
	if len(head) >= 52 {
		sector := int64(binary.LittleEndian.Uint32(head[48:])) + 1
		_, _ = file.ReadAt(directory, sector<<min(head[30], 12)) // a short read leaves zeros, which match nothing
	}
	for ; len(directory) > 0; directory = directory[entrySize:] {
		if known, ok := streams[string(bytes.ReplaceAll(directory[:64], []byte{0}, nil))]; ok {
			return known
		}
	}
	return "application/x-ole-storage"
}
