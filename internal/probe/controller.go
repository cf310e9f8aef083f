package probe

import (
	"fmt"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// firstQuiet is how long a controller must do nothing, before its pace is known.
const firstQuiet = scenario.Duration(5 * time.Second)

// Controller installs an application, and gives its controller work to do.
type Controller struct {
	App app.Application
	// Sample is created, deleted and created again, unless there is a Command to do the work.
	Sample  app.Application
	Command *load.Command
	// Name and Dir are as in Probe.
	Name, Dir string
}

// Scenario gives fixed if things settle after each part of the work, whatever has become of it.
func (c Controller) Scenario() (*scenario.Scenario, error) {
	d := NewDraft(c.Name, c.App)
	d.include(c.Sample)
	d.Steps[0].Name = InstallStep
	d.Steps, d.Fixed = append(d.Steps, c.Sample.Steps...), []scenario.Observation{Ended(InstallStep)}
	read, err := d.Load(c.Dir)
	if err != nil {
		return nil, err
	}
	// Only then are the pods and logs of such as kube-system recorded.
	others := union(slices.DeleteFunc(Namespaces(read), scenario.IsOwnNamespace))
	d.Namespaces = app.NamespacesApart(others, read.Manifests())
	if !slices.Equal(d.Namespaces, read.Namespaces) { // the list says where each manifest lands
		if read, err = d.Load(c.Dir); err != nil {
			return nil, err
		}
	}
	d.Steps = d.Steps[:1]
	d.awaitInstall(read.Steps[0].Manifests)
	if c.Command != nil {
		return load.Options{Command: c.Command}.Folder(d.folder(), ".")
	}
	if err := d.work(c.Sample.Steps[0], read.Steps[1].Manifests); err != nil {
		return nil, err
	}
	return d.generate(c.Dir)
}

func (d *Draft) awaitInstall(manifests []scenario.Manifest) {
	if install := &d.Steps[0]; install.Helm != nil {
		install.Helm = new(*install.Helm)
		install.Helm.Wait = true
		return
	}
	for _, m := range manifests {
		if m.Ref().BuiltIn() && rollsOut(m) && !held(m) {
			d.Steps = append(d.Steps, scenario.Step{Wait: new(ready(m))})
		}
	}
}

func (d *Draft) work(apply scenario.Step, samples []scenario.Manifest) error {
	settle := func(name string) {
		step := scenario.Step{Settle: firstQuiet, Name: name, Timeout: scenario.Duration(time.Minute)}
		d.Steps = append(d.Steps, step)
	}
	apply.Apply = new(*apply.Apply)
	apply.Apply.AwaitWebhooks = true
	create := func(name string) {
		apply.Name = name
		d.Steps = append(d.Steps, apply)
	}
	settle("installed")
	create("create")
	settle("created")
	name := "delete"
	for i, m := range slices.Backward(samples) {
		if m.Name == "" {
			return fmt.Errorf("the sample %s has no name to delete it by; give it one in place of generateName", m.Kind)
		} else if m.Kind == "Namespace" {
			continue
		}
		target := scenario.Target{Object: m.Ref().KindName() + "/" + m.Name, Namespace: m.Home}
		d.Steps = append(d.Steps, scenario.Step{
			Delete: &scenario.Delete{Target: target, Wait: new(false)}, Name: name, AllowFailure: true,
		})
		name = fmt.Sprint("delete-", len(samples)-i+1)
		d.Cluster.Record = union(d.Cluster.Record, []string{m.Ref().KindName()})
	}
	settle("deleted")
	create("recreate")
	settle("recreated")
	d.Summary = "Creates the sample, deletes it and creates it again"
	d.Fixed = []scenario.Observation{Ended("recreated")}
	return nil
}
