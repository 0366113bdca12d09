package transcode

import (
	"slices"
	"testing"
	"time"
)

func fractionsIn(output string, split int) (seen []float64) {
	reader := &progressReader{total: 4 * time.Second, report: func(fraction float64) { seen = append(seen, fraction) }}
	_, _ = reader.Write([]byte(output[:split]))
	_, _ = reader.Write([]byte(output[split:]))
	return seen
}

const progressOutput = "frame=1\nout_time_us=N/A\nout_time_us=-23220\nout_time_us=1000000\r\nprogress=continue\nout_time_us=9000000\n"

func TestProgressIsAFractionOfTheSourcesLength(t *testing.T) {
	if got := fractionsIn(progressOutput, 0); !slices.Equal(got, []float64{0.25, 0.99}) {
		t.Errorf("got %v", got)
	}
}

func FuzzProgressStaysInRangeHoweverItArrives(f *testing.F) {
	f.Add(progressOutput, uint(58))
	f.Fuzz(func(t *testing.T, output string, split uint) {
		whole, pieces := fractionsIn(output, 0), fractionsIn(output, int(split%uint(len(output)+1)))
		if !slices.Equal(whole, pieces) || slices.ContainsFunc(whole, func(f float64) bool { return !(f > 0 && f < 1) }) {
			t.Errorf("%v whole, %v in pieces", whole, pieces)
		}
	})
}
