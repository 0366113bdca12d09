// Package h264 reads what an H.264 sequence parameter set says about a picture.
package h264

import (
	"bytes"
	"errors"
	"slices"
)

// Unspecified is the colour code for "not stated" (ITU-T H.273).
const Unspecified = 2

// ErrMalformed marks bytes that are not a sequence parameter set.
var ErrMalformed = errors.New("malformed H.264 parameter set")

// SPS is a sequence parameter set.
type SPS struct {
	Profile int
	// Plain reports progressive 8-bit 4:2:0. The fields below are read only for such a picture.
	Plain                       bool
	Width, Height               int
	SquarePixels                bool
	FullRange                   bool
	Primaries, Transfer, Matrix int
}

// simpleProfiles leave the chroma format and bit depth unsaid: Baseline, Main and Extended.
var simpleProfiles = []int{66, 77, 88}

// ParseSPS reads a parameter set that starts with its NAL header byte.
func ParseSPS(nal []byte) (SPS, error) {
	const spsType = 7
	if len(nal) < 5 || nal[0]&0x1f != spsType {
		return SPS{}, ErrMalformed
	}
	sps := SPS{
		Profile: int(nal[1]), SquarePixels: true,
		Primaries: Unspecified, Transfer: Unspecified, Matrix: Unspecified,
	}
	r := &bitReader{data: bytes.ReplaceAll(nal[4:], []byte{0, 0, 3}, []byte{0, 0})}
	r.golomb() // its ID
	sps.Plain = (slices.Contains(simpleProfiles, sps.Profile) || r.isPlainFormat()) && sps.readSize(r)
	if sps.Plain && r.flag() {
		sps.readUsability(r)
	}
	if r.overrun || sps.Plain && (sps.Width <= 0 || sps.Height <= 0) {
		return SPS{}, ErrMalformed
	}
	return sps, nil
}

func (r *bitReader) isPlainFormat() bool {
	if chroma, lumaDepth, chromaDepth := r.golomb(), r.golomb(), r.golomb(); chroma != 1 || lumaDepth != 0 || chromaDepth != 0 {
		return false
	}
	r.flag() // lossless
	if r.flag() {
		for _, size := range []int{16, 16, 16, 16, 16, 16, 64, 64} {
			if r.flag() {
				r.skipScalingList(size)
			}
		}
	}
	return true
}

func (r *bitReader) skipScalingList(size int) {
	for scale := 8; size > 0 && scale != 0; size-- {
		scale = (scale + r.signedGolomb()) & 0xff
	}
}

// readSize reports false for a picture that may be coded as fields.
func (s *SPS) readSize(r *bitReader) bool {
	r.golomb() // frame number width
	r.skipPictureOrder()
	r.golomb() // reference frames
	r.flag()   // gaps allowed
	s.Width, s.Height = 16*(r.golomb()+1), 16*(r.golomb()+1)
	if !r.flag() {
		return false
	}
	r.flag() // 8x8 inference
	if r.flag() {
		s.Width -= 2 * (r.golomb() + r.golomb())
		s.Height -= 2 * (r.golomb() + r.golomb())
	}
	return true
}

func (r *bitReader) skipPictureOrder() {
	switch r.golomb() {
	case 0:
		r.golomb()
	case 1:
		r.flag()
		r.golomb()
		r.golomb()
		for cycle := r.golomb(); cycle > 0 && !r.overrun; cycle-- {
			r.golomb()
		}
	}
}

func (s *SPS) readUsability(r *bitReader) {
	if r.flag() {
		const explicit = 255
		shape := r.bits(8)
		s.SquarePixels = shape <= 1
		if shape == explicit {
			across, down := r.bits(16), r.bits(16)
			s.SquarePixels = across == down
		}
	}
	if r.flag() {
		r.flag() // overscan
	}
	if r.flag() {
		r.bits(3) // video format
		s.FullRange = r.flag()
		if r.flag() {
			s.Primaries, s.Transfer, s.Matrix = r.bits(8), r.bits(8), r.bits(8)
		}
	}
}

// bitReader reads zeros past the end, and notes that it did.
type bitReader struct {
	data    []byte
	at      int
	overrun bool
}

func (r *bitReader) flag() bool { return r.bits(1) == 1 }

func (r *bitReader) bits(n int) (value int) {
	if r.at+n > 8*len(r.data) {
		r.overrun = true
		return 0
	}
	for range n {
		value = value<<1 | int(r.data[r.at/8]>>(7-r.at%8)&1)
		r.at++
	}
	return value
}

func (r *bitReader) golomb() int {
	zeros := 0
	for !r.flag() {
		if zeros++; zeros > 31 {
			r.overrun = true
			return 0
		}
	}
	return 1<<zeros - 1 + r.bits(zeros)
}

func (r *bitReader) signedGolomb() int {
	n := r.golomb()
	if n%2 == 0 {
		return -n / 2
	}
	return (n + 1) / 2
}
