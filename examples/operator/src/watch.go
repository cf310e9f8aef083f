package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"time"

	"github.com/relapse-project/relapse/fixtures/kubeapi"
)

type event struct {
	Type   string
	Object ticket
}

// follow lists and watches the Tickets as an informer does. It reconciles after each change, and again after a failure.
func (o *operator) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var list struct {
		Metadata kubeapi.Metadata
		Items    []ticket
	}
	if err := o.api.Get(ctx, o.tickets+"?resourceVersion=0", &list); err != nil {
		return err
	}
	log.Printf("Tickets at the start: %d", len(list.Items))
	o.view = map[string]ticket{}
	for _, t := range list.Items {
		o.view[t.Metadata.Name] = t
	}
	events, err := o.watch(ctx, list.Metadata.ResourceVersion)
	if err != nil {
		return err
	}
	for {
		var retry <-chan time.Time
		if err := o.reconcile(ctx); err != nil {
			log.Print(err)
			retry = time.After(500 * time.Millisecond)
		}
		select {
		case <-retry:
		case e, open := <-events:
			if !open {
				return errors.New("the watch has ended")
			}
			name := e.Object.Metadata.Name
			if o.view[name] = e.Object; e.Type == "DELETED" {
				delete(o.view, name)
				delete(o.issued, name)
			}
		}
	}
}

// watch closes its channel once the stream ends, or brings anything but a Ticket.
func (o *operator) watch(ctx context.Context, from string) (<-chan event, error) {
	stream, err := o.api.Watch(ctx, o.tickets+"?watch=true&resourceVersion="+from)
	if err != nil {
		return nil, err
	}
	events := make(chan event)
	go func() {
		defer close(events)
		defer stream.Close()
		for decoder := json.NewDecoder(stream); ; {
			var e event
			if decoder.Decode(&e) != nil || e.Type == "ERROR" {
				return
			}
			events <- e
		}
	}()
	return events, nil
}
