package console

import (
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/chatferry/chatferry/internal/plain"
)

// Bars draws progress on a terminal, and nothing anywhere else.
type Bars struct {
	progress *mpb.Progress
	restore  func()
}

// Bars starts drawing. Until Close, whatever the console prints appears above the bars.
func (c *Console) Bars() *Bars {
	if !isTerminal(c.Err) {
		return &Bars{}
	}
	out, err := c.Out, c.Err
	progress := mpb.New(mpb.WithOutput(err), mpb.WithWidth(30))
	if c.Err = progress; isTerminal(out) {
		c.Out = progress
	}
	return &Bars{progress, func() { c.Out, c.Err = out, err }}
}

// Close waits for the last frame. Every bar must have been removed.
func (b *Bars) Close() {
	if b.progress != nil {
		b.progress.Wait()
		b.restore()
	}
}

// Bar is one line of progress.
type Bar struct {
	bar   *mpb.Bar
	label atomic.Value
}

const (
	barSteps   = 1000
	labelWidth = 42
)

// Add shows a new bar, which the caller must Remove.
func (b *Bars) Add(label string) *Bar {
	bar := &Bar{}
	bar.Set(label, 0)
	if b.progress != nil {
		name := decor.Any(func(decor.Statistics) string { return bar.label.Load().(string) }, decor.WC{W: labelWidth + 1, C: decor.DindentRight})
		bar.bar = b.progress.AddBar(barSteps, mpb.PrependDecorators(name), mpb.AppendDecorators(decor.Percentage(decor.WC{W: 5})))
	}
	return bar
}

// Set moves the bar, which stays short of full until it is removed.
func (b *Bar) Set(label string, fraction float64) {
	b.label.Store(plain.Line(label, labelWidth))
	if b.bar != nil {
		b.bar.SetCurrent(min(int64(fraction*barSteps), barSteps-1))
	}
}

// Remove takes the bar away.
func (b *Bar) Remove() {
	if b.bar != nil {
		b.bar.Abort(true)
	}
}
