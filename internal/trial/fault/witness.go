package fault

import "context"

// Examine brings the witnesses of the faults in the timeline up to date.
func (in *Injector) Examine(context.Context) error { return nil }
