package fault

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// apiProxy is the agent's proxy on the control plane, through which every client but relapse talks.
type apiProxy struct {
	in    *Injector
	input *io.PipeWriter
	done  chan struct{}
	// ended is closed once it has, and err then says why.
	ended chan struct{}
	err   error

	mu sync.Mutex
	// faults has each API fault so far, by its rule's ID.
	faults map[int]*apiFault
}

// apiFault is what the proxy has said of one fault. The proxy's lock guards it.
type apiFault struct {
	scenario.Fault
	// hits counts the requests that it has met, and lapsed says why it could not be carried out.
	hits   int
	lapsed string
	// unread has the requests that it has met since its witness last asked for them, if keepsHits is set.
	unread    []protocol.APIRequest
	keepsHits bool
}

// Prepare starts the API proxy, if the scenario has a use for it. Clients then connect anew before the
// first step, and not in the middle of what is tested.
func (in *Injector) Prepare(ctx context.Context) error {
	if !in.scenario.TracesAPI() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, in.undoLimit)
	defer cancel()
	return in.ensureProxy(ctx)
}

// ensureProxy starts the proxy unless it is running. It does not outlive a restart of the control plane's node.
func (in *Injector) ensureProxy(ctx context.Context) error {
	if in.proxy != nil && !in.proxy.hasEnded() {
		return nil
	}
	controlPlane := in.cluster.Nodes()[0]
	commands, input := io.Pipe()
	events, output := io.Pipe()
	p := &apiProxy{
		in: in, input: input, done: make(chan struct{}, 1), ended: make(chan struct{}),
		faults: map[int]*apiFault{},
	}
	in.proxy = p
	in.timers.Go(func() {
		var stderr strings.Builder
		streams := machines.Streams{Stdin: commands, Stdout: output, Stderr: &stderr}
		code, err := controlPlane.Exec(in.life, streams, protocol.AgentPath, "api-proxy")
		p.err = cmp.Or[error](err, &machines.ExitError{Code: code, Output: stderr.String()})
		output.CloseWithError(p.err)
		commands.CloseWithError(p.err)
		close(p.ended)
	})
	in.timers.Go(func() { p.listen(events) })
	start := &protocol.ProxyStart{
		Address: controlPlane.Info().Address,
		Sources: []netip.Prefix{in.cluster.Info().IPFamily.Primary().Pods},
		Writes:  in.scenario.Cluster.RecordWrites || len(in.scenario.Cluster.Record) > 0,

		ReadWatches: slices.ContainsFunc(in.scenario.APIFaults(), func(a *scenario.APIFault) bool {
			return a.MissChanges
		}),
	}
	if !in.scenario.TracesOnlyPods() {
		for _, node := range in.cluster.Nodes() {
			start.Sources = append(start.Sources, single(node.Info().Address))
		}
	}
	if err := p.ask(ctx, protocol.ProxyCommand{Start: start}); err != nil {
		return fmt.Errorf("starting the API proxy: %w", err)
	}
	return nil
}

func (p *apiProxy) send(command protocol.ProxyCommand) error {
	return json.NewEncoder(p.input).Encode(command) // a pipe takes one write at a time
}

func (p *apiProxy) ask(ctx context.Context, command protocol.ProxyCommand) error {
	if err := p.send(command); err != nil {
		return err
	}
	select {
	case <-p.done:
		return nil
	case <-p.ended:
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *apiProxy) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// close lets the proxy take its rules away.
func (p *apiProxy) close(ctx context.Context) {
	_ = p.input.Close() // a pipe's Close cannot fail
	select {
	case <-p.ended:
	case <-ctx.Done():
	}
}

func (p *apiProxy) listen(output io.ReadCloser) {
	defer output.Close()
	for events := json.NewDecoder(output); ; {
		var event protocol.ProxyEvent
		if events.Decode(&event) != nil {
			return
		}
		if event.Request == nil {
			nudge(p.done)
			continue
		}
		p.record(event)
		if event.Crash > 0 {
			p.in.timers.Go(func() { p.crash(event.Request, event.Crash) })
		}
	}
}

// record enters a request in the timeline, and counts it for the fault that it has met.
func (p *apiProxy) record(event protocol.ProxyEvent) {
	r := event.Request
	entry := timeline.Request{
		Client:          r.Client,
		ClientNamespace: r.ClientNamespace,
		Verb:            r.Verb,
		Resource:        r.Resource,
		Group:           r.Group,
		Namespace:       r.Namespace,
		Name:            r.Name,
	}
	p.mu.Lock()
	if f, hit := p.faults[event.Rule]; hit {
		entry.Fault = f.String()
		f.hits++
		f.lapsed = cmp.Or(f.lapsed, event.Lapsed)
		if f.keepsHits {
			f.unread = append(f.unread, *r)
		}
	}
	p.mu.Unlock()
	p.in.out.Add(timeline.Entry{Request: &entry})
}

// crash kills a client whose reply the proxy is holding back.
func (p *apiProxy) crash(r *protocol.APIRequest, id int) {
	in, kill := p.in, scenario.Fault{Kill: r.Client, Namespace: r.ClientNamespace}
	for _, node := range in.cluster.Nodes() {
		if r.Client == "kubelet" && node.Info().Address.String() == r.Address {
			kill.Node = node.Info().Name
		}
	}
	ctx, cancel := context.WithTimeout(in.life, in.undoLimit)
	defer cancel()
	if err := in.Inject(ctx, kill); err != nil && in.life.Err() == nil {
		in.update(func() { in.failure = errors.Join(in.failure, fmt.Errorf("crashing %s: %w", kill.Kill, err)) })
	}
	_ = p.send(protocol.ProxyCommand{Crashed: id}) // it may have been closed
}
