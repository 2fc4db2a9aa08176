//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"os"
	"slices"
	"time"
)

func median[T cmp.Ordered](runs []result, of func(result) T) T {
	values := make([]T, len(runs))
	for i, r := range runs {
		values[i] = of(r)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// report prints a Markdown table. The first scenario is B.
func report(chosen []scenario, runs [][]result) error {
	ratios := make([]float64, len(chosen))
	fmt.Print("| Scenario | Requests/s | × B | Range | CPU µs each | Peak MB | Ready in ms |\n|---|--:|--:|--:|--:|--:|--:|\n")
	for i, s := range chosen {
		byRatio := func(a, b result) int { return cmp.Compare(a.ratio, b.ratio) }
		ratios[i] = median(runs[i], func(r result) float64 { return r.ratio })
		// New TLS connections are a fiftieth of B.
		digits := 2
		if ratios[i] < 0.1 {
			digits = 4
		}
		fmt.Printf("| %s | %.0f | %.*f | %.*f–%.*f | %.1f | %d | %d |\n", s.name, median(runs[i], result.rate), digits, ratios[i],
			digits, slices.MinFunc(runs[i], byRatio).ratio, digits, slices.MaxFunc(runs[i], byRatio).ratio,
			median(runs[i], func(r result) float64 { return 1e6 / r.rate() }),
			median(runs[i], func(r result) int64 { return r.peakKB >> 10 }),
			median(runs[i], func(r result) int64 { return r.ready.Milliseconds() }))
	}
	for _, mixed := range runs {
		if mixed[0].halfLoad != nil {
			fmt.Printf("\nAt half the mixed rate, p99 is %v for redirects and %v for creates.\n",
				median(mixed, func(r result) time.Duration { return r.halfLoad.Redirects }).Round(100*time.Microsecond),
				median(mixed, func(r result) time.Duration { return r.halfLoad.Creates }).Round(100*time.Microsecond))
		}
	}
	if *chart == "" {
		return nil
	}
	return os.WriteFile(*chart, draw(chosen, ratios), 0o644)
}

func draw(chosen []scenario, ratios []float64) []byte {
	const left, barsWidth, top, row = 300, 420, 44, 26
	scale, height := barsWidth/slices.Max(ratios), top+row*len(chosen)+12
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 790 %d" font-family="sans-serif" font-size="13" fill="#171b24">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="26" font-weight="bold">Requests for each second of CPU: shortkit in blue, servers that store and count nothing in grey</text>
`, height)
	for i, s := range chosen {
		y, width, colour := top+row*i, ratios[i]*scale, "#2456d6"
		if !s.stores() {
			colour = "#b9bfcb"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="20" fill="%s"/>`+
			`<text x="%.0f" y="%d">%.2f B</text>`+"\n",
			left-10, y+15, html.EscapeString(s.name), left, y, width, colour, left+width+8, y+15, ratios[i])
	}
	return append(svg.Bytes(), "</svg>\n"...)
}
