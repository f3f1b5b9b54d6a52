package main

import (
	"sync"

	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

const maxPrintedLines = 1000

// printedLines gathers what rules print. An evaluation that was given up may still be adding to it.
type printedLines struct {
	mutex sync.Mutex
	lines []string
	count int
}

func (p *printedLines) add(line string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.count++; p.count <= maxPrintedLines {
		p.lines = append(p.lines, line)
	}
}

func (p *printedLines) show(a *app, hide func(string) string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, line := range p.lines {
		a.say("%s", safetext.Line(brief.Text(hide(line))))
	}
	if more := p.count - len(p.lines); more > 0 {
		a.say("the policy printed %d more lines", more)
	}
}
