package transcode

import (
	"cmp"
	"math"

	"github.com/chatferry/chatferry/probe"
)

// Light is measured in multiples of diffuse white, which HDR shows at 203 nits (ITU-R BT.2408).
const (
	whiteNits = 203
	// knee is the light up to which nothing is compressed, so that shadows, faces and mid-grey keep their level.
	knee = 0.4
	// displayGamma is how a standard screen turns signal into light (ITU-R BT.1886).
	displayGamma = 2.4
)

type rgb [3]float64

func (c rgb) dot(weights rgb) float64 { return c[0]*weights[0] + c[1]*weights[1] + c[2]*weights[2] }
func (c rgb) times(k float64) rgb     { return rgb{c[0] * k, c[1] * k, c[2] * k} }
func (c rgb) each(f func(float64) float64) rgb {
	return rgb{f(c[0]), f(c[1]), f(c[2])}
}

// How much each primary adds to luma.
var (
	weights709  = rgb{0.2126, 0.7152, 0.0722}
	weights601  = rgb{0.299, 0.587, 0.114}
	weights2020 = rgb{0.2627, 0.6780, 0.0593}
)

// Linear light in other primaries, as BT.709.
var (
	from2020 = [3]rgb{{1.6605, -0.5876, -0.0729}, {-0.1246, 1.1329, -0.0083}, {-0.0182, -0.1006, 1.1188}}
	fromP3   = [3]rgb{{1.2249, -0.2249, 0}, {-0.0421, 1.0421, 0}, {-0.0196, -0.0786, 1.0982}}
	from709  = [3]rgb{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}
)

// colorMapping takes a source's colours to BT.709.
type colorMapping struct {
	weights   rgb
	primaries [3]rgb
	toLight   func(signal rgb) rgb
	// peak is the light that becomes the brightest white.
	peak float64
	// crowding is about how much of the chroma range ordinary colours take.
	crowding float64
}

func newColorMapping(color probe.Color) colorMapping {
	weights := map[string]rgb{"bt709": weights709, "bt470bg": weights601, "smpte170m": weights601}
	primaries := map[string][3]rgb{"bt709": from709, "smpte431": fromP3, "smpte432": fromP3}
	m := colorMapping{
		weights: cmp.Or(weights[color.Matrix], weights2020), primaries: cmp.Or(primaries[color.Primaries], from2020),
		toLight: standardLight, peak: 1, crowding: 1,
	}
	switch color.Transfer {
	case probe.TransferHLG:
		m.toLight, m.peak, m.crowding = hlgLight, 1000.0/whiteNits, 0.5
	case probe.TransferPQ:
		m.toLight, m.peak, m.crowding = pqLight, 2000.0/whiteNits, 0.25
	}
	return m
}

// convert maps one colour, in 8-bit limited-range values.
func (m colorMapping) convert(y, cb, cr float64) (luma, blue, red float64) {
	y, cb, cr = (y-16)/219, (cb-128)/224, (cr-128)/224
	signal := rgb{y + 2*(1-m.weights[0])*cr, 0, y + 2*(1-m.weights[2])*cb}
	signal[1] = (y - signal.dot(m.weights)) / m.weights[1]
	light := m.toLight(signal.each(unit))
	light = m.compress(intoGamut(rgb{light.dot(m.primaries[0]), light.dot(m.primaries[1]), light.dot(m.primaries[2])}))
	signal = light.each(func(v float64) float64 { return power(v, 1/displayGamma) })
	y = signal.dot(weights709)
	return 16 + 219*y, 128 + 112*(signal[2]-y)/(1-weights709[2]), 128 + 112*(signal[0]-y)/(1-weights709[0])
}

// intoGamut moves a colour that BT.709 cannot show towards grey, which keeps its hue and brightness.
func intoGamut(light rgb) rgb {
	lowest, grey := min(light[0], light[1], light[2]), light.dot(weights709)
	if lowest >= 0 || grey <= 0 {
		return light
	}
	return light.each(func(v float64) float64 { return grey + (v-grey)*grey/(grey-lowest) })
}

// compress rolls highlights off. All three channels are scaled alike, so that the hue stays.
func (m colorMapping) compress(light rgb) rgb {
	brightest := max(light[0], light[1], light[2])
	if brightest <= knee {
		return light
	}
	over, top := (brightest-knee)/(1-knee), (m.peak-knee)/(1-knee)
	rolled := min(1, over*(1+over/(top*top))/(1+over))
	return light.times((knee + (1-knee)*rolled) / brightest)
}

func standardLight(signal rgb) rgb {
	return signal.each(func(v float64) float64 { return power(v, displayGamma) })
}

// hlgLight is the HLG EOTF of ITU-R BT.2100, for a display of 1000 nits.
func hlgLight(signal rgb) rgb {
	const a, b, c = 0.17883277, 0.28466892, 0.55991073
	scene := signal.each(func(v float64) float64 {
		if v <= 0.5 {
			return v * v / 3
		}
		return (math.Exp((v-c)/a) + b) / 12
	})
	return scene.times(1000.0 / whiteNits * power(scene.dot(weights2020), 0.2))
}

// pqLight is the PQ EOTF of ITU-R BT.2100.
func pqLight(signal rgb) rgb {
	const m1, m2, c1, c2, c3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
	return signal.each(func(v float64) float64 {
		root := power(v, 1/m2)
		return 10000.0 / whiteNits * power((root-c1)/(c2-c3*root), 1/m1)
	})
}

func unit(v float64) float64 { return min(max(v, 0), 1) }

// power is zero for a base that is not positive, and three times as fast as [math.Pow].
func power(base, exponent float64) float64 {
	if base <= 0 {
		return 0
	}
	return math.Exp(exponent * math.Log(base))
}
