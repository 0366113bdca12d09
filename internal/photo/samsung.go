package photo

import (
	"bytes"
	"encoding/binary"
)

// beforeSamsungTrailer returns a file without the blocks that Samsung phones append, which an index at the very end lists.
func beforeSamsungTrailer(file view) view {
	const footerSize, headerSize, entrySize, longestIndex = 8, 12, 12, 1 << 16
	le := binary.LittleEndian
	footer := file.part(file.size-footerSize, footerSize).bytes()
	if !bytes.HasSuffix(footer, []byte("SEFT")) || le.Uint32(footer) > longestIndex {
		return file
	}
	indexAt := file.size - footerSize - int64(le.Uint32(footer))
	index := file.part(indexAt, int64(le.Uint32(footer))).bytes()
	end := file.size
	for at := headerSize; at+entrySize <= len(index); at += entrySize {
		// A block starts with its entry's type. An editor can leave an index whose blocks are gone.
		kind, start := index[at:at+4], indexAt-int64(le.Uint32(index[at+4:]))
		if file.from(start).hasPrefix(string(kind)) {
			end = min(end, start)
		}
	}
	return file.part(0, end)
}

// mobileCountryCode blanks the country that Samsung phones note after a picture's end.
func (f *finder) mobileCountryCode(v view) int64 {
	code := v.part(int64(len("MCC_Data")), 3)
	if digits := string(code.bytes()); digits > "000" && digits <= "999" {
		f.replace(code, []byte("000"))
	}
	return 0
}
