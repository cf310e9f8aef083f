package record

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

const (
	// A component's metrics are megabytes, so they are asked for less often.
	httpPause, metricPause       = 500 * time.Millisecond, time.Second
	probeTimeout                 = 5 * time.Second
	maxBodyBytes, maxScrapeBytes = 64 << 10, 64 << 20
)

// probe asks one thing again and again, and records each answer that is new. Unlike a feed, it is
// no error if it cannot: what it asks may not be there yet. That is a gap.
type probe struct {
	*Recorder
	need scenario.Need
	// gaps is only used to keep them.
	gaps feed

	mu     sync.Mutex
	asker  asker
	target target
	last   *timeline.Probe
	// answered is set once the port has.
	answered    bool
	lastProblem string
}

// Probe starts the probes whose variables have values now.
func (r *Recorder) Probe(ctx context.Context, vars scenario.Vars) { r.startProbes(ctx, vars, true) }

func (r *Recorder) startProbes(ctx context.Context, vars scenario.Vars, late bool) {
	var starting sync.WaitGroup
	defer starting.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.Scenario.Observations() {
		need := scenario.Filled(o, vars).Need()
		name := need.ProbeName()
		if need.Source != scenario.Probes || scenario.HasVariable(name) || r.probes[name] != nil {
			continue
		}
		p := &probe{Recorder: r, need: need, gaps: feed{name: timeline.Source{Probe: name}, out: r.Out}}
		r.probes[name] = p
		r.Out.Add(timeline.Entry{Listen: &timeline.Listen{Source: p.gaps.name, Late: late}})
		starting.Go(func() { p.sample(ctx) })
		r.running.Go(func() { p.run(r.life) })
	}
}

func (p *probe) run(ctx context.Context) {
	pause := httpPause
	if p.need.Probe.Metric != "" {
		pause = metricPause
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(p.Scenario.Stretch(pause)):
			p.sample(ctx)
		}
	}
}

// sample records the present answer, or a gap.
func (p *probe) sample(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	answer, err := p.ask(ctx)
	if ctx.Err() != nil {
		return
	}
	if err == nil && !reflect.DeepEqual(answer, p.last) {
		p.last = answer
		p.Out.Add(timeline.Entry{Probe: answer})
	}
	if p.gaps.isLost() && err != nil && err.Error() != p.lastProblem {
		// The gap with the new reason opens before the old one closes.
		p.Out.Add(timeline.Entry{Gap: &timeline.Gap{Source: p.gaps.name, Reason: err.Error()}})
		p.Out.Add(timeline.Entry{Gap: &timeline.Gap{Source: p.gaps.name, Closed: true}})
	}
	p.lastProblem = fmt.Sprint(err)
	p.gaps.setLost(err)
}

func (p *probe) ask(ctx context.Context) (*timeline.Probe, error) {
	if err := p.locate(ctx); err != nil {
		return nil, err
	}
	request := p.target.request
	request.Timeout, request.Limit = p.Scenario.Stretch(probeTimeout), maxBodyBytes
	if p.need.Probe.Metric != "" {
		request.Limit = maxScrapeBytes
	}
	answer, err := p.asker.ask(ctx, p.Recorder, p.target.from, request)
	if err != nil {
		return nil, fmt.Errorf("asking from node %s: %w", p.target.from.Info().Name, err)
	}
	if p.need.Probe.Metric != "" {
		return p.readScrape(answer)
	}
	p.answered = p.answered || answer.Error == ""
	return &timeline.Probe{
		Name: p.gaps.name.Probe, Status: answer.Status, Body: strings.ToValidUTF8(string(answer.Body), "\ufffd"),
		Truncated: answer.Truncated, Error: answer.Error, UnknownPort: !p.answered && !p.target.declared,
	}, nil
}

func (p *probe) readScrape(answer protocol.Answer) (*timeline.Probe, error) {
	switch {
	case answer.Error != "":
		return nil, errors.New("the scrape failed: " + answer.Error)
	case answer.Status != http.StatusOK:
		return nil, fmt.Errorf("the scrape got status %d", answer.Status)
	case answer.Truncated:
		return nil, fmt.Errorf("the metrics are over the limit of %d MiB", maxScrapeBytes>>20)
	}
	scrape := &timeline.Probe{Name: p.gaps.name.Probe}
	var err error
	scrape.Series, scrape.Similar, err = readMetric(answer.Body, p.need.Probe.Metric)
	return scrape, err
}
