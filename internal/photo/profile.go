package photo

import (
	"encoding/binary"
	"math"
	"unicode/utf16"
)

// colorSpace is a set of primaries, as XYZ under the D50 white that ICC profiles use, and a curve.
type colorSpace struct {
	name             string
	red, green, blue [3]float64
	// gamma is zero for the curve of sRGB.
	gamma float64
}

var (
	displayP3 = colorSpace{"Display P3", [3]float64{0.51512, 0.24120, -0.00105}, [3]float64{0.29198, 0.69225, 0.04189}, [3]float64{0.15710, 0.06657, 0.78407}, 0}
	bt2020    = colorSpace{"BT.2020", [3]float64{0.67348, 0.27904, -0.00194}, [3]float64{0.16567, 0.67534, 0.02998}, [3]float64{0.12505, 0.04561, 0.79684}, 0}
	adobeRGB  = colorSpace{"Compatible with Adobe RGB", [3]float64{0.60974, 0.31111, 0.01947}, [3]float64{0.20528, 0.62567, 0.06087}, [3]float64{0.14919, 0.06322, 0.74457}, 563.0 / 256}
)

// profileFor describes a wide gamut that is named by its number in ITU-T H.273, for formats that
// can only carry a profile. It returns nil for sRGB, which needs none.
func profileFor(primaries int) []byte {
	if space, wide := map[int]colorSpace{9: bt2020, 12: displayP3}[primaries]; wide {
		return space.profile()
	}
	return nil
}

// profile builds a version 4 display profile.
func (s colorSpace) profile() []byte {
	const headerSize = 128
	d50 := []float64{0.9642, 1, 0.82491}
	xyz := func(values ...float64) []byte { return appendFixed([]byte("XYZ \x00\x00\x00\x00"), values...) }
	curve := appendFixed([]byte("para\x00\x00\x00\x00\x00\x03\x00\x00"), 2.4, 1/1.055, 0.055/1.055, 1/12.92, 0.04045)
	if s.gamma > 0 {
		curve = appendFixed([]byte("para\x00\x00\x00\x00\x00\x00\x00\x00"), s.gamma)
	}
	d65ToD50 := appendFixed([]byte("sf32\x00\x00\x00\x00"), 1.04788, 0.02292, -0.05020, 0.02959, 0.99048, -0.01706, -0.00923, 0.01508, 0.75168)
	tags := []struct {
		name string
		data []byte
	}{
		{"desc", profileText(s.name)}, {"cprt", profileText("No copyright")}, {"wtpt", xyz(d50...)}, {"chad", d65ToD50},
		{"rXYZ", xyz(s.red[:]...)}, {"gXYZ", xyz(s.green[:]...)}, {"bXYZ", xyz(s.blue[:]...)},
		{"rTRC", curve}, {"gTRC", curve}, {"bTRC", curve},
	}

	be := binary.BigEndian
	profile := make([]byte, headerSize)
	copy(profile[8:], "\x04\x00\x00\x00mntrRGB XYZ \x07\xd0\x00\x01\x00\x01\x00\x00\x00\x00\x00\x00acsp")
	copy(profile[68:], appendFixed(nil, d50...))
	profile = be.AppendUint32(profile, uint32(len(tags)))
	var data []byte
	for _, tag := range tags {
		offset := headerSize + 4 + 12*len(tags) + len(data)
		profile = be.AppendUint32(be.AppendUint32(append(profile, tag.name...), uint32(offset)), uint32(len(tag.data)))
		data = append(append(data, tag.data...), make([]byte, -len(tag.data)&3)...)
	}
	profile = append(profile, data...)
	be.PutUint32(profile, uint32(len(profile)))
	return profile
}

func appendFixed(out []byte, values ...float64) []byte {
	for _, value := range values {
		out = binary.BigEndian.AppendUint32(out, uint32(int32(math.Round(value*65536))))
	}
	return out
}

func profileText(text string) []byte {
	const header = "mluc\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x0cenUS"
	be := binary.BigEndian
	out := be.AppendUint32(be.AppendUint32([]byte(header), uint32(2*len(text))), uint32(len(header)+8))
	for _, unit := range utf16.Encode([]rune(text)) {
		out = be.AppendUint16(out, unit)
	}
	return out
}
