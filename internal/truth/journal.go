package truth

import (
	"fmt"
	"strings"
)

// journalEntry needs a cluster of its own, so it has all modifiers. The unit `check` writes "early", then "marked"
// twice, and never "plain".
func journalEntry(of shape, holds bool) Entry {
	f, writer, asked := file{}, "control-plane", ""
	if of == several || of == elsewhere {
		f.cluster, writer, asked = twoNodes, "worker", choose(of == elsewhere, ", node: worker", "")
	}
	onNode := func(node, script, more string) string {
		return fmt.Sprintf("{exec: {in: node/%s, command: [sh, -c, %q]}%s}", node, script, more)
	}
	const say = "echo marked | systemd-cat -t check"
	f.steps = []string{
		onNode(writer, "echo early | systemd-cat -t check", ""), "{wait: {journal: {unit: check, message: early}}}",
	}
	script := map[shape]string{
		late:      "systemd-run --no-block -u check sh -c 'sleep 1; echo marked; echo marked; sleep 600'",
		ended:     "systemd-run --wait -u check sh -c 'echo marked; echo marked; sleep 1'",
		comesBack: say + "; sleep 1; systemctl restart systemd-journald; sleep 1; " + say,
	}[of]
	if of == elsewhere {
		f.steps = append(f.steps, onNode("control-plane", "echo plain | systemd-cat -t check", ""))
	}
	f.steps = append(f.steps, onNode(writer, choose(script == "", say+"; "+say, script), ", name: write"))
	line := func(message, with string) string {
		return fmt.Sprintf("{journal: {unit: %s, message: ^%s$%s}%s}",
			choose(of == mistyped, "chekc", "check"), message, asked, with)
	}
	const silent = ", absent: true, for: 4s"
	f.fixed = []string{
		line("marked", ""), line("marked", ", for: 1s, count: 1"), line("plain", silent),
		line("marked", ", count: 2"), line("marked", ", since: write"),
	}
	if !holds {
		lines := []string{
			line("plain", ""), line("plain", ", for: 1s"), line("marked", silent), line("marked", ", count: 3"),
			line("early", ", since: write"),
		}
		f.fixed = []string{"{step: {name: write, exitCode: 0}}", "{anyOf: [" + strings.Join(lines, ", ") + "]}"}
	}
	if !holds || of == mistyped {
		f.timeout = "6s"
	}
	return Entry{
		Name: fmt.Sprintf("journal-all-%s-%t", of, holds), Row: "observation/journal",
		Right: verdictOn(holds), Flawed: of == mistyped, Body: f.String(),
	}
}
