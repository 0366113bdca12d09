package photo

import "strings"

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
	r.setOrientation(dir)
	r.ICC, r.Alpha = dir.bytes(tagICC), dir.has(tagExtraSamples)
	const reducedCopy = 1
	if next := dir.file.directory(dir.next); len(next.entries) > 0 && next.number(tagSubfileType)&reducedCopy == 0 {
		r.Original = "several pages"
	} else if !isPlainTIFF(dir) {
		r.Original = "a rare kind of TIFF"
	}
	return nil
}

// isPlainTIFF reports a picture that every ffmpeg decodes.
func isPlainTIFF(dir directory) bool {
	const none, fax3, fax4, lzw, deflate, packBits, oldDeflate, cmyk, yCbCr = 1, 3, 4, 5, 8, 32773, 32946, 5, 6
	switch dir.number(tagCompression) {
	case 0, none, 2, fax3, fax4, lzw, deflate, packBits, oldDeflate:
	default:
		return false
	}
	photometric, samples := dir.number(tagPhotometric), dir.number(tagSamplesPerPixel)
	return dir.file.word == 4 && !dir.has(tagTileWidth) && photometric <= yCbCr &&
		(samples <= 4 || photometric == cmyk && samples == 5) &&
		dir.number(tagBitsPerSample) <= 16 && dir.number(tagSampleFormat) <= 1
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
