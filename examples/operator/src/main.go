// Command src is the small operator of the manual. For each Ticket it makes one ConfigMap, and then marks the
// Ticket as issued. A build can have a flaw, for `relapse bisect` and `relapse hunt` to find.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/relapse-project/relapse/fixtures/kubeapi"
)

// flaw is set with -ldflags=-X=main.flaw=NAME. With "status", a Ticket is never marked. With "names", each
// ConfigMap gets a new name, so that a crash between the two writes leaves one too many.
var flaw string

func main() {
	api, err := kubeapi.New("https://" + os.Getenv("KUBERNETES_SERVICE_HOST"))
	if err != nil {
		log.Fatal(err)
	}
	for ; ; time.Sleep(500 * time.Millisecond) {
		if err := reconcile(context.Background(), api, os.Getenv("NAMESPACE")); err != nil {
			log.Print(err)
		}
	}
}

func reconcile(ctx context.Context, api *kubeapi.Client, namespace string) error {
	var tickets struct {
		Items []struct {
			Metadata kubeapi.Metadata
			Status   struct{ Issued bool }
		}
	}
	path := "/apis/example.com/v1/namespaces/" + namespace + "/tickets"
	if err := api.Get(ctx, path, &tickets); err != nil {
		return err
	}
	for _, ticket := range tickets.Items {
		if ticket.Status.Issued {
			continue
		}
		name, naming, status := ticket.Metadata.Name, "name", path+"/"+ticket.Metadata.Name+"/status"
		switch flaw {
		case "names":
			naming = "generateName"
		case "status":
			status += "es"
		}
		stub := fmt.Sprintf(`{"metadata": {%q: %q, "labels": {"ticket": %[2]q}}}`, naming, name)
		if err := api.Create(ctx, "/api/v1/namespaces/"+namespace+"/configmaps", json.RawMessage(stub)); err != nil {
			return err
		}
		if err := api.Patch(ctx, status, json.RawMessage(`{"status": {"issued": true}}`)); err != nil {
			return err
		}
	}
	return nil
}
