package scenario

// RunCronJob runs CronJobs once, now, and waits for their Jobs to end.
type RunCronJob struct {
	Name      string `yaml:"name" required:"true" shorthand:"true" doc:"A * matches anything, and leaves out those that are suspended."`
	Namespace string `yaml:"namespace"`
}

// Subject is the CronJobs that it names.
func (r RunCronJob) Subject() Subject {
	return Subject{Ref: Ref{Kind: "cronjob", Name: nameOf(r.Name, "CronJob")}, Namespace: r.Namespace}
}
