package report

import (
	"errors"
	"image/color"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/redlock/redlock/bench/internal/contestant"
	"github.com/redlock/redlock/bench/internal/result"
	"github.com/redlock/redlock/bench/internal/workload"
)

// A chart is panels of bars, two abreast, with a bar for each contestant. Every axis is linear and starts at zero.
type chart struct {
	name, title string
	panels      []panel
}

type panel struct {
	title, workload string
	metric          result.Metric
}

var axisLabels = map[result.Metric]string{
	result.Rate:     "lock + unlock pairs a second (more is better)",
	result.Turns:    "turns (more is better)",
	result.P99:      "p99 wait, ms (less is better)",
	result.Fairness: "least-served worker's turns, % of best-served (more is better)",
	result.RedisCPU: "Redis CPU per turn, µs (less is better)",
	result.WorstGap: "longest time a wanted name had no holder, ms (less is better)",
	result.Doubles:  "double holders (less is better)",
}

var charts = []chart{
	{"headline", "Throughput on distinct names", []panel{{"Distinct names, 256 workers", workload.Distinct256, result.Rate}}},
	{"throughput", "Throughput by number of workers", []panel{
		{"1 worker", workload.Distinct1, result.Rate}, {"16 workers", workload.Distinct16, result.Rate},
		{"256 workers", workload.Distinct256, result.Rate}, {"2,560 workers", workload.Distinct2560, result.Rate},
	}},
	{"hot", "One hot name", []panel{
		{"Hot name: waiting", workload.Hot, result.P99}, {"Hot name: fairness", workload.Hot, result.Fairness},
		{"Hot name: work done", workload.Hot, result.Turns}, {"Hot name: load on Redis", workload.Hot, result.RedisCPU},
	}},
	{"faults", "Double holders and gaps in service under faults", []panel{
		{"Freeze: safety", workload.Freeze, result.Doubles}, {"Freeze: service", workload.Freeze, result.WorstGap},
		{"Failover: safety", workload.Failover, result.Doubles}, {"Failover: service", workload.Failover, result.WorstGap},
		{"Restart: safety", workload.Restart, result.Doubles}, {"Restart: service", workload.Restart, result.WorstGap},
	}},
}

var barColours = map[contestant.Family]color.Color{
	contestant.Redlock: color.RGBA{R: 0x2b, G: 0x7b, B: 0xba, A: 0xff},
	contestant.Rival:   color.Gray{Y: 0xb4},
}

func init() { plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"} }

func (c chart) file() string { return c.name + ".png" }

func (c chart) hasData(run *result.Run) bool {
	return slices.ContainsFunc(c.panels, func(p panel) bool { return len(p.bars(run)) > 0 })
}

func (c chart) save(run *result.Run, path string) error {
	var plots []*plot.Plot
	for _, p := range c.panels {
		if bars := p.bars(run); len(bars) > 0 {
			drawn, err := p.plot(bars)
			if err != nil {
				return err
			}
			plots = append(plots, drawn)
		}
	}
	const width, height, gap = 16 * vg.Centimeter, 10 * vg.Centimeter, vg.Centimeter / 2
	tiles := draw.Tiles{Cols: min(len(plots), 2), Rows: (len(plots) + 1) / 2, PadX: gap, PadY: gap, PadTop: gap, PadBottom: 2 * gap, PadLeft: gap, PadRight: gap}
	image := vgimg.NewWith(vgimg.UseWH(width*vg.Length(tiles.Cols), height*vg.Length(tiles.Rows)+gap), vgimg.UseDPI(130))
	canvas := draw.New(image)
	for i, p := range plots {
		p.Draw(tiles.At(canvas, i%2, i/2))
	}
	canvas.FillText(smallText(), vg.Point{X: gap, Y: gap}, "Bars are medians; lines span the rounds. Servers: "+run.Servers+".")

	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = vgimg.PngCanvas{Canvas: image}.WriteTo(file)
	return errors.Join(err, file.Close())
}

type bar struct {
	contestant.Contestant
	series result.Series
}

// bars returns the locks that have a figure, from the bottom up.
func (p panel) bars(run *result.Run) (bars []bar) {
	for _, c := range slices.Backward(contestant.All) {
		if series := run.Series(p.workload, c.Name, p.metric); len(series) > 0 && c.Family != contestant.Limit {
			bars = append(bars, bar{c, series})
		}
	}
	return bars
}

func (p panel) plot(bars []bar) (*plot.Plot, error) {
	drawn := plot.New()
	drawn.Title.Text, drawn.Title.Padding = p.title, 6
	drawn.X.Label.Text, drawn.X.Label.TextStyle.Font.Size = axisLabels[p.metric], 10
	drawn.X.Tick.Marker = plot.TickerFunc(readableTicks)
	var names []string
	longest := 1.0
	for i, b := range bars {
		if i > 0 && b.Topology != bars[i-1].Topology {
			names = append(names, " ") // sets apart those that run on the same servers
		}
		if err := b.addTo(drawn, float64(len(names))); err != nil {
			return nil, err
		}
		names, longest = append(names, b.Name), max(longest, slices.Max(b.series))
	}
	drawn.NominalY(names...)
	drawn.X.Min, drawn.X.Max = 0, longest*1.05
	return drawn, nil
}

func (b bar) addTo(drawn *plot.Plot, y float64) error {
	low, high := plotter.XY{X: slices.Min(b.series), Y: y}, plotter.XY{X: slices.Max(b.series), Y: y}
	box, errBox := plotter.NewBarChart(plotter.Values{b.series.Median()}, 10)
	span, errSpan := plotter.NewLine(plotter.XYs{low, high})
	label, errLabel := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{high}, Labels: []string{"  " + median(b.series)}})
	if err := errors.Join(errBox, errSpan, errLabel); err != nil {
		return err
	}
	box.Horizontal, box.XMin, box.Color, box.LineStyle.Width = true, y, barColours[b.Family], 0
	label.TextStyle[0] = smallText()
	drawn.Add(box, span, label)
	return nil
}

func smallText() text.Style {
	return text.Style{Color: color.Black, Font: font.From(plot.DefaultFont, 9), YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
}

func readableTicks(low, high float64) []plot.Tick {
	ticks := slices.DeleteFunc(plot.DefaultTicks{}.Ticks(low, high), plot.Tick.IsMinor)
	for i := range ticks {
		ticks[i].Label = number(ticks[i].Value)
	}
	return ticks
}
