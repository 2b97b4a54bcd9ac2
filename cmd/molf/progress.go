package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
)

// progressLine keeps one line of a terminal up to date. It redraws on a timer, so
// that training never waits for the terminal and a quick run draws nothing.
type progressLine struct {
	jobNoun string // what molf.Progress counts, such as "fold"
	stop    func() // erases the line

	mu     sync.Mutex
	phase  string
	latest *molf.Progress
}

// startProgress shows nothing unless notes go to a terminal.
func (a *app) startProgress(jobNoun string) *progressLine {
	p := &progressLine{jobNoun: jobNoun, phase: "reading", stop: func() {}}
	terminal, ok := a.log.(*os.File)
	if !ok || !term.IsTerminal(int(terminal.Fd())) {
		return p
	}
	start, quit := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		drawnWidth := 0
		// Spaces erase, rather than an escape code, which not every Windows console supports.
		draw := func(line string) {
			if width, _, err := term.GetSize(int(terminal.Fd())); err == nil && width > 0 {
				line, drawnWidth = line[:min(len(line), width-1)], min(drawnWidth, width-1)
			}
			if line != "" || drawnWidth > 0 {
				fmt.Fprintf(terminal, "\r%-*s\r", drawnWidth, line)
			}
			drawnWidth = len(line) + len("^C")
		}
		for tick := time.Tick(150 * time.Millisecond); ; {
			select {
			case <-tick:
				draw(fmt.Sprintf("%5.1f s  %s", time.Since(start).Seconds(), p.formatLine()))
			case <-quit:
				draw("")
				return
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(quit)
		drawing.Wait()
	})
	return p
}

func (p *progressLine) setPhase(phase string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.phase = phase
}

func (p *progressLine) setProgress(latest molf.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = &latest
}

func (p *progressLine) formatLine() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest == nil {
		return p.phase
	}
	return present.FormatProgress(*p.latest, p.jobNoun)
}
