package workbench

import (
	"fmt"
	"slices"
	"sync"
)

const maxPrintedLines = 1000

// Printed gathers what rules print. An evaluation that was given up may still be adding to it.
type Printed struct {
	mutex sync.Mutex
	lines []string
	count int
}

// Add is a [ruleset.Printer].
func (p *Printed) Add(line string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.count++; p.count <= maxPrintedLines {
		p.lines = append(p.lines, line)
	}
}

// Lines returns what has been printed so far.
func (p *Printed) Lines() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	lines := slices.Clone(p.lines)
	if more := p.count - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more printed lines", more))
	}
	return lines
}
