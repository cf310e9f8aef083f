package record

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
)

// asker keeps a command of the agent running on a node, since starting a process costs more than a request does.
type asker struct {
	requests *json.Encoder
	answers  *json.Decoder
	// hangUp is nil while none is running.
	hangUp context.CancelFunc
}

// converse runs a command of the agent until ctx ends. Once the command has ended, both pipes say why.
func converse(ctx context.Context, m backend.Machine, command string) (io.Writer, *json.Decoder) {
	input, requests := io.Pipe()
	answers, output := io.Pipe()
	context.AfterFunc(ctx, func() {
		_ = requests.Close() // a pipe's Close cannot fail
		_ = answers.Close()
	})
	go func() {
		var stderr strings.Builder
		streams := machines.Streams{Stdin: input, Stdout: output, Stderr: &stderr}
		code, err := m.Exec(ctx, streams, protocol.AgentPath, command)
		if err == nil {
			err = &machines.ExitError{Code: code, Output: stderr.String()}
		}
		output.CloseWithError(err)
		input.CloseWithError(err)
	}()
	return requests, json.NewDecoder(answers)
}

func (a *asker) open(r *Recorder, node backend.Machine, command string) {
	ctx, cancel := context.WithCancel(r.life)
	requests, answers := converse(ctx, node, command)
	a.requests, a.answers, a.hangUp = json.NewEncoder(requests), answers, cancel
}

func (a *asker) ask(
	ctx context.Context, r *Recorder, node backend.Machine, request protocol.Request,
) (answers []protocol.Answer, err error) {
	if a.hangUp == nil {
		a.open(r, node, "probe")
	}
	// The node itself may be frozen.
	ctx, cancel := context.WithTimeout(ctx, request.Timeout+request.Connect)
	defer cancel()
	stop := context.AfterFunc(ctx, a.hangUp)
	if err = a.requests.Encode(request); err == nil {
		err = a.answers.Decode(&answers)
	}
	if !stop() || err != nil {
		a.hangUp()
		a.hangUp = nil
	}
	return answers, err
}
