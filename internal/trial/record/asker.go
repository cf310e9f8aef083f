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

func (a *asker) open(r *Recorder, node backend.Machine, command string) {
	ctx, cancel := context.WithCancel(r.life)
	input, requests := io.Pipe()
	answers, output := io.Pipe()
	a.requests, a.answers, a.hangUp = json.NewEncoder(requests), json.NewDecoder(answers), cancel
	context.AfterFunc(ctx, func() {
		_ = requests.Close() // a pipe's Close cannot fail
		_ = answers.Close()
	})
	go func() {
		var stderr strings.Builder
		code, err := node.Exec(ctx, machines.Streams{Stdin: input, Stdout: output, Stderr: &stderr}, protocol.AgentPath,
			command)
		if err == nil {
			err = &machines.ExitError{Code: code, Output: stderr.String()}
		}
		output.CloseWithError(err)
		input.CloseWithError(err)
	}()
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
