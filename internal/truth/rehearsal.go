package truth

import "fmt"

const (
	// serverOf has the number of replicas, the seconds for which a pod is ready before it listens, and a revision.
	serverOf = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d,
  selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {terminationGracePeriodSeconds: 4,
    containers: [{name: main, image: busybox, env: [{name: REVISION, value: "%[3]d"}],
      command: [sh, -c, 'sleep %[2]d; echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp'], %[4]s
      lifecycle: {preStop: {exec: {command: [sleep, "3"]}}}}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web},
  spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
`
	serverProbe = "readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5},"
	budgetOf    = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, " +
		"spec: {maxUnavailable: %d, selector: {matchLabels: {app: web}}}}\n"
	cronJobOf = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: backup}, spec: {schedule: "0 3 1 1 *",
  jobTemplate: {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never,
    containers: [{name: main, image: busybox, command: ["%t"]}]}}}}}}
`
	applyServer = "{apply: first.yaml}"
	awaitServer = "{wait: {ready: deployment/web}}"
)

func webServer(replicas, revision int, sound bool) string {
	return fmt.Sprintf(serverOf, replicas, choose(sound, 0, 3), revision, choose(sound, serverProbe, ""))
}

// rehearsals has the entries for traffic, CronJobs and drains.
func rehearsals() (all []Entry) {
	for _, holds := range []bool{true, false} {
		add := func(name, row string, f file, files map[string]string) {
			f.shares = f.cluster == ""
			f.timeout = choose(holds, "", "15s")
			all = append(all, Entry{
				Name: fmt.Sprintf("%s-%t", name, holds), Row: row, Right: verdictOn(holds), Body: f.String(),
				Files: files,
			})
		}
		// The signature does not wait for the rollout, whose harm comes after the last step.
		rollout := map[string]string{"first.yaml": webServer(2, 1, true), "last.yaml": webServer(2, 2, holds)}
		steps := []string{applyServer, awaitServer, "{traffic: web, name: load}", "{apply: last.yaml}"}
		add("traffic-rollout", "observation/traffic",
			file{steps: steps, fixed: []string{"{traffic: {step: load, cel: failed == 0}}"}}, rollout)
		add("traffic-gap", "observation/traffic", file{
			steps: []string{applyServer, awaitServer, "{traffic: {service: web, port: 80, path: /}, name: load}",
				"{patch: {object: service/web, merge: {spec: {selector: {app: none}}}}}", "{sleep: 3s}",
				"{patch: {object: service/web, merge: {spec: {selector: {app: web}}}}}"},
			fixed: []string{fmt.Sprintf(
				`{traffic: {step: load, cel: 'failed > 0 && answering && longestGap < duration("%s")'}}`,
				choose(holds, "30s", "500ms"))},
		}, rollout)
		add("traffic-step", "step/traffic", file{
			steps: []string{applyServer, awaitServer, fmt.Sprintf(
				"{traffic: {service: web, path: %s}, name: load, timeout: 5s, allowFailure: true}",
				choose(holds, "/", "/none"))},
			fixed: []string{"{step: {name: load, exitCode: 0}}"},
		}, rollout)
		add("cronjob-step", "step/runCronJob", file{
			steps: []string{applyServer, "{runCronJob: backup, name: last, allowFailure: true}"},
			fixed: []string{"{step: {name: last, exitCode: 0}}"},
		}, map[string]string{"first.yaml": fmt.Sprintf(cronJobOf, holds)})
		add("upgrade-drain", "step/upgrade", file{
			cluster: "{upgradeFrom: previous, nodes: [{role: control-plane}, {role: worker}]}",
			steps: []string{applyServer, awaitServer,
				"{upgrade: {nodes: all, drain: true, podTimeout: 15s}, name: last, allowFailure: true}"},
			fixed: []string{"{step: {name: last, exitCode: 0}}"},
		}, map[string]string{"first.yaml": webServer(1, 1, true) + "---\n" +
			fmt.Sprintf(budgetOf, choose(holds, 1, 0))})
	}
	return all
}
