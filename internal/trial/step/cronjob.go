package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// runCronJobs does what `kubectl create job --from` does for each, and fails unless each Job completes in time.
func runCronJobs(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	subject, deadline := step.RunCronJob.Subject(), time.Now().Add(env.Scenario.Limit(step))
	var list batchv1.CronJobList
	if err := env.Cluster.API().List(ctx, "cronjob", cmp.Or(subject.Namespace, env.Namespace), &list); err != nil {
		return Result{}, err
	}
	picked := slices.DeleteFunc(list.Items, func(c batchv1.CronJob) bool {
		matches, _ := path.Match(subject.Ref.Name, c.Name) // checked on loading
		return !matches || c.Name != subject.Ref.Name && c.Spec.Suspend != nil && *c.Spec.Suspend
	})
	if len(picked) == 0 && subject.Ref.Name != "*" {
		return Result{}, errors.New("there is no such CronJob")
	}
	env.Unlisted.Store(true)
	answers := make([]timeline.Answer, len(picked))
	var running errgroup.Group
	for i, cronJob := range picked {
		running.Go(func() error {
			run := cronRun{API: env.Cluster.API(), answer: &answers[i]}
			answers[i] = timeline.Answer{Object: "cronjob/" + cronJob.Name, Namespace: env.home(cronJob.Namespace)}
			return run.take(ctx, cronJob, deadline)
		})
	}
	err := running.Wait()
	return answered(answers), err
}

// cronRun is one Job of a CronJob.
type cronRun struct {
	API    *kube.Client
	job    *batchv1.Job
	answer *timeline.Answer
}

func (r *cronRun) take(ctx context.Context, cronJob batchv1.CronJob, deadline time.Time) (err error) {
	template, jobs := cronJob.Spec.JobTemplate, r.API.Typed.BatchV1().Jobs(cronJob.Namespace)
	job := &batchv1.Job{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	// The controller numbers its own by the minute, so none of those has this name.
	job.Name = fmt.Sprintf("%s-%010d", cronJob.Name, time.Now().UnixMilli()%1e10)
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, "cronjob.kubernetes.io/instantiate", "manual")
	job.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&cronJob, cronJob.GroupVersionKind())}
	r.job, err = jobs.Create(ctx, job, metav1.CreateOptions{})
	if failure.Is[*failure.Rejected](kube.MarkRejection(err)) {
		r.answer.Rejected = "its Job is rejected: " + err.Error()
		return nil
	} else if err == nil {
		err = r.awaitEnd(ctx, deadline)
	}
	if err != nil {
		return fmt.Errorf("running the CronJob %s: %w", cronJob.Name, err)
	}
	end := r.end()
	if end != nil && end.Type == batchv1.JobComplete {
		return nil
	}
	if err := r.explain(ctx); err != nil || end != nil {
		return err
	}
	return jobs.Delete(ctx, job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// awaitEnd watches, since a Job may be deleted as soon as it has ended.
func (r *cronRun) awaitEnd(ctx context.Context, deadline time.Time) error {
	changes, err := r.API.Typed.BatchV1().Jobs(r.job.Namespace).Watch(ctx, metav1.SingleObject(r.job.ObjectMeta))
	if err != nil {
		return err
	}
	defer changes.Stop()
	for timeUp := time.After(time.Until(deadline)); r.end() == nil; {
		select {
		case <-timeUp:
			return nil
		case change := <-changes.ResultChan():
			job, isJob := change.Object.(*batchv1.Job)
			if !isJob || change.Type == watch.Deleted {
				return cmp.Or(ctx.Err(), errors.New("its Job was lost sight of before it had ended"))
			}
			r.job = job
		}
	}
	return nil
}

func (r *cronRun) end() *batchv1.JobCondition {
	for _, c := range r.job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

// explain says why the Job has not completed, with the last words of a pod that has failed.
func (r *cronRun) explain(ctx context.Context) error {
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(r.job.Spec.Selector)}
	pods, err := r.API.Typed.CoreV1().Pods(r.job.Namespace).List(ctx, options)
	if err != nil {
		return fmt.Errorf("listing the pods of the Job %s: %w", r.job.Name, err)
	}
	text := "its Job has not completed in time"
	if end := r.end(); end != nil {
		text = "its Job has failed with " + end.Reason
	}
	at := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return !isAtWork(pod) })
	if at >= 0 {
		pod := &pods.Items[at]
		text += fmt.Sprintf("; pod/%s %s", pod.Name, readiness.DescribePod(pod))
		if log, err := r.API.Log(ctx, pod, kube.DefaultContainer(pod), false, 1); err == nil && len(log) > 0 {
			text += fmt.Sprintf("; its log ends with: %.200s", strings.TrimSpace(string(log)))
		}
	}
	r.answer.Rejected, r.answer.Unfinished = text, r.end() == nil && at < 0 && len(pods.Items) > 0
	return nil
}

// isAtWork is true of a pod that has succeeded, or runs and has never restarted.
func isAtWork(pod corev1.Pod) bool {
	restarted := slices.ContainsFunc(kube.Containers(&pod),
		func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodRunning && !restarted
}
