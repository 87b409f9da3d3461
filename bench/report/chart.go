package report

import (
	"bytes"
	"fmt"
	"html"
)

// The chart's layout, in pixels.
const (
	columns     = 2
	margin      = 20
	panelWidth  = 440
	headHeight  = 44
	rowHeight   = 22
	barHeight   = 15
	labelWidth  = 118
	longestBar  = 230
	panelMargin = 22
)

// Chart draws an SVG with a panel of bars for each workload, on a linear scale
// from zero, with one system in colour. The background is white in any theme.
func (rs Results) Chart(highlight string) []byte {
	panels := rs.split(byWorkload)
	panelHeight := headHeight + rowHeight*len(rs.split(bySystem)) + panelMargin
	width := 2*margin + panelWidth*min(columns, len(panels))
	height := 2*margin + panelHeight*((len(panels)+columns-1)/columns) - panelMargin

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">`+"\n", width, height)
	fmt.Fprintf(&svg, `<title>Benchmark results</title>`+"\n"+`<rect width="%d" height="%d" rx="6" fill="#fff"/>`+"\n", width, height)
	for i, panel := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", margin+i%columns*panelWidth, margin+i/columns*panelHeight)
		panel.drawPanel(&svg, highlight)
		svg.WriteString("</g>\n")
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

func (rs Results) drawPanel(svg *bytes.Buffer, highlight string) {
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(svg, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(content))
	}
	text(0, 14, `font-size="15" font-weight="bold"`, rs[0].Workload)
	text(0, 32, `font-size="12" fill="#59636e"`, fmt.Sprintf("%s, %s", rs[0].Unit, rs[0].Unit.direction()))

	var largest float64
	for _, r := range rs {
		largest = max(largest, r.Value)
	}
	for i, r := range rs {
		colour, weight := "#afb8c1", `font-weight="normal"`
		if r.System == highlight {
			colour, weight = "#0969da", `font-weight="bold"`
		}
		top, length := headHeight+i*rowHeight, 1
		if r.Value > 0 {
			length = max(1, int(longestBar*r.Value/largest))
		}
		text(labelWidth-8, top+12, weight+` text-anchor="end"`, r.System)
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", labelWidth, top, length, barHeight, colour)
		text(labelWidth+length+6, top+12, weight, Number(r.Value))
	}
}
