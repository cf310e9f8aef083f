// Command src is the small operator of the manual. For each Ticket it makes one ConfigMap, and then marks the
// Ticket as issued. It deletes the ConfigMap of a Ticket that is gone. A build can have a flaw, for
// `relapse bisect` and `relapse hunt` to find.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/relapse-project/relapse/fixtures/kubeapi"
)

// flaw is set with -ldflags=-X=main.flaw=NAME. With "status", a Ticket is never marked. The others need a fault:
//
//	names     each ConfigMap gets a new name, so that a crash between the two writes leaves one too many
//	brittle   it panics if a new Ticket has its ConfigMap already
//	restless  it counts such a ConfigMap as a clash, for ever
//	trusting  it believes its own view that a Ticket is gone, and does not ask the API server
//	memo      it remembers by name what it has issued, and forgets only when it sees the deletion
var flaw string

type ticket struct {
	Metadata kubeapi.Metadata
	Status   struct {
		Issued  bool
		Clashes int
	}
}

type operator struct {
	api                 *kubeapi.Client
	tickets, configMaps string
	// view has the Tickets as the watch has shown them.
	view   map[string]ticket
	issued map[string]bool
}

func main() {
	api, err := kubeapi.New("https://" + os.Getenv("KUBERNETES_SERVICE_HOST"))
	if err != nil {
		log.Fatal(err)
	}
	log.SetFlags(0)
	namespace := "/namespaces/" + os.Getenv("NAMESPACE")
	o := &operator{
		api: api, tickets: "/apis/example.com/v1" + namespace + "/tickets",
		configMaps: "/api/v1" + namespace + "/configmaps",
		issued:     map[string]bool{},
	}
	for ; ; time.Sleep(500 * time.Millisecond) {
		log.Print(o.follow(context.Background()))
	}
}

// reconcile does all that the view calls for.
func (o *operator) reconcile(ctx context.Context) (problems error) {
	var list struct {
		Items []struct {
			Metadata struct {
				Name   string
				Labels struct{ Ticket string }
			}
		}
	}
	if err := o.api.Get(ctx, o.configMaps+"?labelSelector=ticket", &list); err != nil {
		return err
	}
	made := map[string]bool{}
	for _, item := range list.Items {
		name := item.Metadata.Labels.Ticket
		if _, wanted := o.view[name]; !wanted {
			problems = errors.Join(problems, o.withdraw(ctx, name, item.Metadata.Name))
		}
		made[name] = true
	}
	for name, t := range o.view {
		if !t.Status.Issued && (flaw != "memo" || !o.issued[name]) {
			problems = errors.Join(problems, o.issue(ctx, t, made[name]))
		}
	}
	return problems
}

func (o *operator) withdraw(ctx context.Context, ticketName, configMap string) error {
	if flaw != "trusting" {
		if err := o.api.Get(ctx, o.tickets+"/"+ticketName, new(ticket)); !errors.Is(err, kubeapi.ErrNotFound) {
			return err
		}
	}
	log.Printf("the Ticket %s is gone, so deleting its ConfigMap", ticketName)
	return o.api.Delete(ctx, o.configMaps+"/"+configMap)
}

func (o *operator) issue(ctx context.Context, t ticket, made bool) error {
	name, naming, status := t.Metadata.Name, "name", `{"issued": true}`
	path := o.tickets + "/" + name + "/status"
	log.Printf("issuing the Ticket %s", name)
	switch {
	case flaw == "names":
		naming = "generateName"
	case flaw == "status":
		path += "es"
	case flaw == "brittle" && made:
		panic("a new Ticket cannot have a ConfigMap")
	case flaw == "restless" && made:
		time.Sleep(300 * time.Millisecond)
		status = fmt.Sprintf(`{"clashes": %d}`, t.Status.Clashes+1)
	}
	stub := fmt.Sprintf(`{"metadata": {%q: %q, "labels": {"ticket": %[2]q}}}`, naming, name)
	if err := o.api.Create(ctx, o.configMaps, json.RawMessage(stub)); err != nil {
		return err
	}
	patch := fmt.Sprintf(`{"metadata": {"resourceVersion": %q}, "status": %s}`, t.Metadata.ResourceVersion, status)
	err := o.api.Patch(ctx, path, json.RawMessage(patch))
	o.issued[name] = err == nil
	return err
}
