apiVersion: relapse/v1
kind: Scenario
name: probes
summary: http and metric read Services, pods and every component, and UDP keeps its source port
steps:
  - apply: web.yaml
  - wait: {http: {service: web, port: 80, path: /, status: 200, body: ^ok$}}
  - wait: {http: {pod: web, port: 8080, path: /missing, status: 404}}
  - wait: {http: {selector: app=web, port: 8081, error: refused}}
  - wait: {metric: {of: pod/web, port: 8080, name: jobs_total, labels: {state: done}, cel: value == 7}}
  - wait: {metric: {of: kubelet, name: kubelet_running_pods, cel: value > 4.0}}
  - wait: {metric: {of: apiserver, name: apiserver_request_total, labels: {resource: pods, verb: POST}}}
  - wait: {metric: {of: controller-manager, name: workqueue_adds_total}, count: 10}
  - wait: {metric: {of: scheduler, name: scheduler_schedule_attempts_total, labels: {result: scheduled}}}
  - wait: {metric: {of: etcd, name: etcd_server_has_leader, cel: value == 1}}
  - wait: {metric: {of: kube-proxy, name: kubeproxy_sync_proxy_rules_service_changes_total}}
  - {get: {object: service/web, cel: self.spec.clusterIP}, saveAs: ip}
  - apply: client.yaml
  - wait: {log: {pod: client, message: ^answer from web$}}
  - wait: {log: {pod: web, container: udp, message: "datagram from .*:41000$"}}
  - exec: {in: pod/web, command: [killall, httpd]}
bug:
  - {http: {service: web, status: 200}, for: 10s}
fixed:
  - {http: {service: web, status: 200}, absent: true, for: 2s}
  - {metric: {of: kubelet, name: no_such_metric}, absent: true, for: 2s}
  - http: {service: web, error: refused}
cases:
  # With downloads off, etcd's metrics can be read only where kubeadm takes etcd 3.5.
  - {kubernetes: 1.33.4, expect: fixed}
