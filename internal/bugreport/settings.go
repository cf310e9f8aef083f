package bugreport

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

const (
	featureGate = `(?i:feature[-_ ]?(?:gates?|flags?))`
	gateName    = `[A-Z][A-Za-z0-9]*[a-z][A-Za-z0-9]*[A-Z][A-Za-z0-9]*|[A-Z]{2,}[a-z][A-Za-z0-9]*`
	gateSetting = `([A-Z]\w*[a-z]\w*)["']? ?[=:] ?["']?((?i:true|false))`
)

var (
	namesGates = regexp.MustCompile(featureGate)
	// gateList is a flag, a variable or a key of a configuration, with its gates.
	gateList = regexp.MustCompile(featureGate + `(?:(?:[\s"':=,{-]|value:)*` + gateSetting + `)+`)
	gateSet  = regexp.MustCompile(gateSetting)
	// gateInWords is "the Name feature gate" or "the feature gate Name".
	gateInWords = regexp.MustCompile(`\b(` + gateName + `)\W{1,4}(?:(?:alpha|beta) )?` + featureGate + `|` +
		featureGate + `\W{1,4}(` + gateName + `)`)
	// gateTag is how Kubernetes' own tracker marks a title.
	gateTag = regexp.MustCompile(`\[FG: ?(` + gateName + `)\]`)
	// enabledByName is a whole step. Kubernetes has nothing else that is switched on by such a name.
	enabledByName = regexp.MustCompile("^[Ee]nable (?:the )?`?(" + gateName + ")`?(?: feature)?\\.?\\s*$")
	turnsOff      = regexp.MustCompile(`(?i)disabl|\boff\b|\bwithout\b|\bfalse\b`)

	// apiServerFlag is one that names no file or address, and so means the same in any cluster.
	apiServerFlag = regexp.MustCompile(`\b((?i:(?:en|dis)able[-_]admission[-_]plugins|runtime[-_]config))` +
		`["']?[=:] ?["']?([\w/.=,-]*\w)`)
	// pluginInWords is "enable the Name admission plugin".
	pluginInWords = regexp.MustCompile(`(?i:\benabl(?:e|ing) (?:the )?)\W?(` + gateName +
		`)\W? admission (?:plugin|controller)`)
	component = regexp.MustCompile(`(?i)\b(?:api.?server|kubelet|controller.manager|scheduler|kube-proxy)\b`)
	anyFlag   = regexp.MustCompile("(?:^|[\\s`\"'(])(--[a-z]+(?:-[a-z0-9]+)+)")
)

// readSettings takes the feature gates and the flags of any block of the report.
func (r *reader) readSettings(content string, first int, prose bool) {
	lineAt := func(offset int) int { return first + strings.Count(content[:offset], "\n") }
	lists := gateList.FindAllStringIndex(content, -1)
	if prose && namesGates.MatchString(content) {
		lists = [][]int{{0, len(content)}}
	}
	found := false
	for _, list := range lists {
		for _, set := range gateSet.FindAllStringSubmatch(content[list[0]:list[1]], -1) {
			r.setGate(set[1], strings.EqualFold(set[2], "true"), lineAt(list[0]), prose)
			found = true
		}
	}
	if gate := enabledByName.FindStringSubmatch(content); prose && gate != nil {
		r.setGate(gate[1], true, first, true)
	}
	if prose && !found && namesGates.MatchString(content) {
		r.readGateInWords(content, first)
	}
	for _, at := range apiServerFlag.FindAllStringSubmatchIndex(content, -1) {
		// Kubernetes' own scripts take each flag as a variable.
		name := strings.ReplaceAll(strings.ToLower(content[at[2]:at[3]]), "_", "-")
		r.readFlag(name, content[at[4]:at[5]], lineAt(at[0]))
	}
	if plugin := pluginInWords.FindStringSubmatch(content); prose && plugin != nil {
		r.readFlag("enable-admission-plugins", plugin[1], first)
	}
	r.listFlags(content, first)
}

func (r *reader) readFlag(name, values string, line int) {
	if r.tellsOfFix() {
		r.leaveOut(line, "--%s=%s: %v", name, values, r.elsewhere())
	} else {
		r.addToFlag(name, values)
	}
}

// addToFlag adds to one of the API server's flags, each of which takes a list.
func (r *Report) addToFlag(name, values string) {
	prefix, flags := "--"+name+"=", &r.Cluster.Flags.APIServer
	at := slices.IndexFunc(*flags, func(flag string) bool { return strings.HasPrefix(flag, prefix) })
	if at < 0 {
		*flags = append(*flags, prefix+values)
		return
	}
	all := strings.Split(strings.TrimPrefix((*flags)[at], prefix)+","+values, ",")
	(*flags)[at] = prefix + strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), ",")
}

func (r *reader) readGateInWords(content string, line int) {
	named := gateInWords.FindAllStringSubmatch(content, -1)
	if named == nil {
		r.leaveOut(line, "it tells of a feature gate, and names none; add it under cluster.featureGates")
	}
	for _, name := range named {
		r.setGate(name[1]+name[2], !turnsOff.MatchString(content), line, true)
	}
}

// setGate turns a gate off only where the steps do. Elsewhere, that is most often how people get round the bug.
func (r *reader) setGate(name string, on bool, line int, prose bool) {
	was, known := r.Cluster.FeatureGates[name]
	switch {
	case known && was == on:
	case known, r.tellsOfFix(), !on && !r.inRecipe() && (prose || r.skips()):
		r.leaveOut(line, "the feature gate %s=%t; if the bug needs it, put it under cluster.featureGates", name, on)
	case r.Cluster.FeatureGates == nil:
		r.Cluster.FeatureGates = map[string]bool{name: on}
	default:
		r.Cluster.FeatureGates[name] = on
	}
}

// listFlags lists the other flags of components, whose values may fit only the reporter's machines.
func (r *reader) listFlags(content string, first int) {
	for i, line := range strings.Split(content, "\n") {
		if !component.MatchString(line) || logLine.MatchString(line) || strings.Contains(line, "kubectl") {
			continue
		}
		var flags []string
		for _, found := range anyFlag.FindAllStringSubmatch(line, -1) {
			if !namesGates.MatchString(found[1]) && !apiServerFlag.MatchString(found[1]+"=x") {
				flags = append(flags, found[1])
			}
		}
		if flags != nil {
			r.leaveOut(first+i, "%s; if the bug needs it, put it under cluster.flags or cluster.kubelet",
				shortened(strings.Join(flags, ", ")))
		}
	}
}

// addMetrics gives autoscalers and `kubectl top` the metrics-server that a report takes for granted. Without it, they
// print errors that are easily taken for the report's.
func (r *Report) addMetrics(manifests []scenario.Manifest) {
	isAutoscaler := func(m scenario.Manifest) bool { return m.Kind == "HorizontalPodAutoscaler" }
	asks := func(a *Action) bool {
		return slices.Contains([]string{"autoscale", "top"}, scenario.Kubectl(a.Kubectl).Verb())
	}
	if slices.ContainsFunc(manifests, isAutoscaler) || slices.ContainsFunc(r.Actions, asks) {
		r.Cluster.Addons = []string{scenario.MetricsServer}
	}
}
