package photo

import (
	"slices"
	"strings"
)

func (r *reader) tiff(file view) error {
	t, _ := openTIFF(file)
	dir := t.directory(t.first)
	if len(dir.entries) == 0 {
		return errCutShort
	}
	if mime := rawType(dir); mime != "" {
		r.MIME, r.Original = mime, "camera raw"
	} else if err := r.tiffPicture(dir); err != nil {
		return err
	}
	r.found.exif(file)
	r.found.sweep(file.from(1))
	return nil
}

func (r *reader) tiffPicture(dir directory) error {
	if err := r.setSize(int(dir.number(tagWidth)), int(dir.number(tagHeight))); err != nil {
		return err
	}
	offsets, lengths := dir.numbers(tagStripOffsets), dir.numbers(tagStripByteCounts)
	if len(offsets) == 0 && !dir.has(tagTileWidth) {
		return errCutShort
	}
	for i := range min(len(offsets), len(lengths)) {
		if !dir.file.holds(offsets[i], lengths[i]) {
			return errCutShort
		}
	}
	// An extra channel of no stated meaning is an editor's selection, not transparency.
	r.ICC, r.Alpha, r.Misread = dir.bytes(tagICC), dir.number(tagExtraSamples) > 0, isMisread(dir)
	r.showAs(dir)
	const reducedCopy = 1
	if next := dir.file.directory(dir.next); len(next.entries) > 0 && next.number(tagSubfileType)&reducedCopy == 0 {
		r.Original = "several pages"
	} else if !isDecodable(dir) {
		r.Original = "a rare kind of TIFF"
	}
	return nil
}

// isDecodable reports a picture that every ffmpeg decodes, or else [Decode] does.
func isDecodable(dir directory) bool {
	const none, fax3, fax4, lzw, deflate, packBits, oldDeflate = 1, 3, 4, 5, 8, 32773, 32946
	const rgb, palette, yCbCr, separatePlanes = 2, 3, 6, 2
	photometric, depth := dir.number(tagPhotometric), dir.number(tagBitsPerSample)
	// ffmpeg reads several channels at 8 bits, and only RGB and grey at 16: it takes such CMYK for RGB.
	if dir.number(tagSamplesPerPixel) > 1 && depth != 8 && (depth != 16 || photometric >= palette) {
		return false
	}
	// [Decode] reads several channels only as RGB.
	if isMisread(dir) && (photometric > palette || photometric != rgb && dir.number(tagSamplesPerPixel) > 1 || dir.number(tagPlanes) == separatePlanes) {
		return false
	}
	return slices.Contains([]int64{0, none, fax3, fax4, lzw, deflate, packBits, oldDeflate}, dir.number(tagCompression)) &&
		dir.file.word == 4 && photometric <= yCbCr && dir.number(tagSamplesPerPixel) <= 4 &&
		depth <= 16 && dir.number(tagSampleFormat) <= 1
}

func isMisread(dir directory) bool {
	const multipliedByAlpha = 1
	return dir.has(tagTileWidth) || dir.number(tagRowsPerStrip) == 0 || dir.number(tagExtraSamples) == multipliedByAlpha
}

// rawType recognises the raw formats that start as a TIFF of their own thumbnail or sensor data.
func rawType(dir directory) string {
	const sensorPattern, linearRaw = 32803, 34892
	photometric := dir.number(tagPhotometric)
	switch maker := dir.maker(); {
	case dir.has(tagDNGVersion):
		return "image/x-adobe-dng"
	case photometric != sensorPattern && photometric != linearRaw && (maker == "" || !dir.has(tagSubIFDs)):
		return ""
	case strings.HasPrefix(maker, "nikon"):
		return "image/x-nikon-nef"
	case strings.HasPrefix(maker, "sony"):
		return "image/x-sony-arw"
	}
	return "image/x-dcraw"
}
