package bugreport

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// call is a simple command whose words are all known without running anything.
type call struct {
	args []string
	// input is its here-document, and output the file that it writes.
	input, output string
	// unexpanded says why a part of the input stands as it was written.
	unexpanded error
}

func excerpt(node syntax.Node) string {
	var out strings.Builder
	_ = syntax.NewPrinter().Print(&out, node) // a Builder does not fail
	first, _, _ := strings.Cut(out.String(), "\n")
	return fmt.Sprintf("`%.80s`", first)
}

func (r *reader) readStatement(statement *syntax.Stmt, line int) {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt {
			r.readStatement(command.X, line)
			r.readStatement(command.Y, line)
			return
		}
		if command.Op == syntax.OrStmt && doesNothing(command.Y) { // each step may fail anyway
			r.readStatement(command.X, line)
			return
		}
	case *syntax.ForClause:
		if r.readLoop(command, line) {
			return
		}
	case *syntax.DeclClause:
		r.assign(command.Args)
		return
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			r.assign(command.Assigns)
			return
		}
	}
	// Commands such as uname only describe the reporter's machine.
	err := r.readPipeline(pipeline(statement), line)
	if err != nil && (!r.describesMachine() || errors.Is(err, errElsewhere)) {
		r.leaveOut(line, "%s: %v", excerpt(statement), err)
	}
}

func doesNothing(statement *syntax.Stmt) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 0 && len(statement.Redirs) == 0 &&
		slices.Contains([]string{"true", ":", "echo"}, call.Args[0].Lit())
}

func (r *reader) assign(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name == nil || a.Value == nil {
			continue
		}
		delete(r.vars, a.Name.Value)
		if value, err := r.expand(a.Value, expand.Literal); err == nil {
			r.vars[a.Name.Value] = value
		}
	}
}

func pipeline(statement *syntax.Stmt) []*syntax.Stmt {
	if pipe, ok := statement.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		return append(pipeline(pipe.X), pipeline(pipe.Y)...)
	}
	return []*syntax.Stmt{statement}
}

var (
	errNeedsShell = errors.New("it needs a shell, and a report's commands are never run")
	errTooLong    = errors.New("its variables make it too long")
)

// expand knows only the variables that the report sets. It reads no file and no variable of the host.
func (r *reader) expand(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) (text string,
	err error) {
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp, *syntax.ExtGlob:
			err = errNeedsShell
		case *syntax.ParamExp:
			hasDefault := node.Exp != nil && (node.Exp.Op == syntax.DefaultUnsetOrNull || node.Exp.Op == syntax.DefaultUnset)
			if node.Param == nil || node.Repl != nil || !hasDefault && (r.vars[node.Param.Value] == "" || node.Exp != nil) {
				err = fmt.Errorf("the value of %s is not in the report", excerpt(node))
			}
		}
		return err == nil
	})
	if err != nil {
		return "", err
	}
	text, err = how(&expand.Config{Env: expand.FuncEnviron(func(name string) string { return r.vars[name] })}, word)
	if len(text) > MaxBytes {
		return "", errTooLong
	}
	return text, err
}

// expandDocument keeps what it cannot expand as it was written. That is most often meant for a container's shell.
func (r *reader) expandDocument(document *syntax.Word) (_ string, unexpanded error) {
	var text strings.Builder
	for _, part := range document.Parts {
		expanded, err := r.expand(&syntax.Word{Parts: []syntax.WordPart{part}}, expand.Document)
		if text.WriteString(expanded); err != nil {
			unexpanded = cmp.Or(unexpanded, fmt.Errorf("the value of %s; it stands as it was written", excerpt(part)))
			_ = syntax.NewPrinter().Print(&text, part) // a Builder does not fail
		}
		if text.Len() > MaxBytes {
			return "", errTooLong
		}
	}
	return text.String(), unexpanded
}

// oneField also removes the backslashes that expand.Literal keeps.
func oneField(config *expand.Config, word *syntax.Word) (string, error) {
	if lit := word.Lit(); strings.ContainsAny(lit, "{~") { // no brace or home folder is meant
		return lit, nil
	}
	quoted := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.ContainsAny(lit.Value, "{~")
	})
	if quoted {
		return expand.Literal(config, word)
	}
	fields, err := expand.Fields(config, word)
	return strings.Join(fields, " "), err
}

func (r *reader) callOf(statement *syntax.Stmt) (c call, err error) {
	command, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(command.Args) == 0 {
		return c, errNeedsShell
	}
	for _, word := range command.Args {
		arg, err := r.expand(word, oneField)
		if err != nil {
			return c, err
		}
		c.args = append(c.args, arg)
	}
	if len(c.args) > 1 && slices.Contains([]string{"sudo", "time", "watch"}, c.args[0]) {
		c.args = c.args[1:]
	}
	if len(c.args) > 2 && c.args[1] == "kubectl" && slices.Contains([]string{"minikube", "microk8s", "k3s"}, c.args[0]) {
		if c.args = c.args[1:]; c.args[1] == "--" {
			c.args = slices.Delete(c.args, 1, 2)
		}
	}
	for _, redirect := range statement.Redirs {
		switch {
		case redirect.Hdoc != nil && redirect.Word.Lit() == "":
			c.input = redirect.Hdoc.Lit() // its delimiter is quoted, so nothing is expanded
		case redirect.Hdoc != nil:
			c.input, c.unexpanded = r.expandDocument(redirect.Hdoc)
		case redirect.Op == syntax.WordHdoc:
			c.input, err = r.expand(redirect.Word, oneField)
		case redirect.Op == syntax.RdrOut && redirect.N == nil:
			c.output = redirect.Word.Lit()
		case redirect.Op == syntax.RdrIn:
			err = errors.New("it reads a file as its input")
		}
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

var seconds = regexp.MustCompile(`^\d{1,3}s?$`)

func (r *reader) readPipeline(statements []*syntax.Stmt, line int) error {
	c, err := r.callOf(statements[0])
	if err != nil {
		return err
	}
	switch {
	case c.unexpanded == nil:
	case !isManifest(c.input):
		return errNeedsShell
	case !r.skips():
		r.leaveOut(line, "%v", c.unexpanded)
	}
	rest := statements[1:]
	if program := c.args[0]; program == "cat" || program == "echo" {
		return r.readSource(c, rest, line)
	}
	switch path.Base(c.args[0]) {
	case "kubectl", "k", "oc":
		for _, filter := range rest {
			if next, err := r.callOf(filter); err != nil ||
				slices.Contains([]string{"kubectl", "k", "xargs"}, next.args[0]) {
				return errNeedsShell
			}
		}
		if len(rest) > 0 && !r.skips() {
			r.leaveOut(line, "the filter %s: the step has all of the output", excerpt(rest[0]))
		}
		return r.addKubectl(c, nil, line)
	case "systemctl":
		unit := components[strings.TrimSuffix(c.args[len(c.args)-1], ".service")]
		// Outside the steps, a restart is most often how people get round the bug.
		if len(c.args) == 3 && c.args[1] == "restart" && unit != "" && r.inRecipe() {
			r.Actions = append(r.Actions, &Action{Line: line, Restart: unit})
			return nil
		}
	case "sleep":
		if len(c.args) == 2 && seconds.MatchString(c.args[1]) && !r.skips() {
			pause, _ := time.ParseDuration(strings.TrimSuffix(c.args[1], "s") + "s") // it has matched
			r.Actions = append(r.Actions, &Action{Line: line, Sleep: max(pause, time.Second), aside: !r.inRecipe()})
			return nil
		}
	}
	return errors.New("only kubectl is carried over; for a command on a node, add an exec step")
}

// readSource reads a cat or an echo, which shows a file, writes one, or feeds kubectl.
func (r *reader) readSource(c call, rest []*syntax.Stmt, line int) error {
	var source *File
	switch {
	case c.args[0] == "echo":
		c.input = c.args[len(c.args)-1]
	case c.input == "" && len(c.args) == 2:
		source = &File{calledBy: c.args[1]}
	}
	switch {
	case len(rest) == 0 && source != nil:
		r.printed.file = source.calledBy
	case len(rest) == 0 && isManifest(c.input):
		r.addFile(c.output, c.input, line+1)
	case len(rest) == 0 && c.output != "":
		return errors.New("the file is no manifest")
	case len(rest) > 0:
		next, err := r.callOf(rest[0])
		if err != nil {
			return err
		}
		if next.args[0] == "tee" && len(next.args) == 2 && isManifest(c.input) {
			r.addFile(next.args[1], c.input, line+1)
			return nil
		}
		if !slices.Contains([]string{"kubectl", "k", "oc"}, path.Base(next.args[0])) {
			// It is most likely the reporter's alias for kubectl apply.
			if isManifest(c.input) {
				r.addFile("", c.input, line+1)
				return fmt.Errorf("%.40q is not kubectl, so its manifests are applied as they are", next.args[0])
			}
			return errNeedsShell
		}
		next.input += c.input
		return r.addKubectl(next, source, line)
	}
	return nil
}
