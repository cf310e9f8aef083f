// Package inert knows the objects that a cluster accepts and that only a controller from outside Kubernetes acts on,
// such as an Ingress. It says which of an application's objects are such, and which lines of a signature depend on one.
package inert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/fixtures/provisioner"
	"github.com/relapse-project/relapse/internal/scenario"
)

// kind is a row of the table.
type kind struct {
	// groups and names pick the objects. No names means all in those groups, and no groups all custom resources.
	groups, names []string
	// lacks is what would act on one.
	lacks string
	// idle says whether an object waits for that, and shows no sign of it.
	idle func(*object) bool
	// fills matches the fields that only the controller writes.
	fills *regexp.Regexp
	// affects, if set, says whether a question about something else depends on the object.
	affects func(*Run, *object, question) bool
	// brought says whether a scenario has the controller.
	brought func(*supply) bool
}

var (
	core      = []string{""}
	anyStatus = regexp.MustCompile(`\bstatus\b`)
	address   = regexp.MustCompile(`status\W+loadBalancer|\bstatus\b[^.\[]|load-balancer-cleanup|pending`)
)

// kinds has a row for each sort of object. The first that picks an object and finds it idle counts.
var kinds = []kind{
	{
		groups: []string{"networking.k8s.io", "extensions"}, names: []string{"Ingress"}, lacks: "Ingress controller",
		idle:  func(o *object) bool { return len(o.Status.LoadBalancer.Ingress) == 0 },
		fills: address, brought: writes("ingresses/status"),
	},
	{
		groups: core, names: []string{"Service"}, lacks: "load balancer",
		idle:  func(o *object) bool { return o.Spec.Type == "LoadBalancer" && len(o.Status.LoadBalancer.Ingress) == 0 },
		fills: address, brought: writes("services/status"),
	},
	{
		groups: []string{"autoscaling"}, names: []string{"HorizontalPodAutoscaler"}, lacks: "source of metrics",
		idle:  func(o *object) bool { return !o.hasMetrics() && o.wantsCustomMetrics() },
		fills: anyStatus, affects: scales, brought: has("APIService"),
	},
	{
		groups: []string{"autoscaling"}, names: []string{"HorizontalPodAutoscaler"}, lacks: "source of metrics",
		idle:  func(o *object) bool { return !o.hasMetrics() },
		fills: anyStatus, affects: scales, brought: either(has("APIService"), addon(scenario.MetricsServer)),
	},
	{
		groups: core, names: []string{"PersistentVolumeClaim"}, lacks: "provisioner",
		idle:  awaitsProvisioner,
		fills: regexp.MustCompile(`\bstatus\b|volumeName`), affects: holdsUpItsPods,
		brought: either(has("PersistentVolume", "CSIDriver"), writes("persistentvolumes")),
	},
	{
		groups: []string{"resource.k8s.io"}, names: []string{"ResourceClaim"}, lacks: "device driver",
		idle:  func(o *object) bool { return o.Status.Allocation == nil },
		fills: anyStatus, brought: bringsDevices,
	},
	{
		groups: core, names: []string{"Pod"}, lacks: "device driver",
		idle:  func(o *object) bool { return len(o.Spec.ResourceClaims) > 0 && o.Spec.NodeName == "" },
		fills: podProgress, affects: concerns, brought: bringsDevices,
	},
	{
		groups: core, names: []string{"Pod"}, lacks: "scheduler",
		idle: func(o *object) bool {
			return o.Spec.NodeName == "" && o.Spec.SchedulerName != "" && o.Spec.SchedulerName != "default-scheduler"
		},
		fills: podProgress, affects: concerns,
		brought: either(has("Binding"), writes("pods/binding"), writes("bindings"), flags("scheduler", "--config")),
	},
	{
		groups: core, names: []string{"Pod"}, lacks: "controller of readiness gates",
		idle: func(o *object) bool {
			return slices.ContainsFunc(o.Spec.ReadinessGates,
				func(g gate) bool { return o.condition(g.ConditionType) == "" })
		},
		fills: readiness, affects: concernsReadiness, brought: writes("pods/status"),
	},
	{
		groups: []string{"batch"}, names: []string{"Job"}, lacks: "Job controller",
		idle: func(o *object) bool {
			return o.Spec.ManagedBy != "" && o.Spec.ManagedBy != "kubernetes.io/job-controller" && !o.hasStatus
		},
		fills: anyStatus, affects: concerns, brought: writes("jobs/status"),
	},
	{
		groups: []string{"certificates.k8s.io"}, names: []string{"CertificateSigningRequest"}, lacks: "signer",
		idle: func(o *object) bool {
			signer := o.Spec.SignerName
			return signer != "" && !strings.HasPrefix(signer, "kubernetes.io/") && o.Status.Certificate == ""
		},
		fills: regexp.MustCompile(`\.certificate\b`), brought: writes("certificatesigningrequests/status"),
	},
	{
		groups: []string{"policy", "extensions"}, names: []string{"PodSecurityPolicy"}, lacks: "admission plugin",
		idle: always, affects: refusesPods, brought: flags("apiserver", "PodSecurityPolicy"),
	},
	{
		groups: []string{"gateway.networking.k8s.io"}, lacks: "Gateway controller",
		// The definitions give a new object conditions that say Unknown.
		idle:  func(o *object) bool { return len(o.Status.Parents) == 0 && !o.hasKnownCondition() },
		fills: anyStatus, brought: writes("gateways/status"),
	},
	{
		groups: []string{"snapshot.storage.k8s.io", "groupsnapshot.storage.k8s.io"}, lacks: "snapshot controller",
		idle: withoutStatus, fills: anyStatus, brought: writes("volumesnapshots/status"),
	},
	{
		groups: []string{"policy.networking.k8s.io", "cilium.io", "projectcalico.org", "crd.projectcalico.org"},
		names: []string{
			"AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy", "CiliumNetworkPolicy",
			"CiliumClusterwideNetworkPolicy", "GlobalNetworkPolicy", "NetworkPolicy",
		},
		lacks: "network plugin", idle: withoutStatus, fills: anyStatus, affects: carriesTraffic,
		brought: func(s *supply) bool { return s.enforcesPolicies },
	},
	{lacks: "operator", idle: withoutStatus, fills: anyStatus, brought: func(s *supply) bool { return s.anything }},
}

var bringsDevices = either(has("ResourceSlice"), writes("resourceslices"),
	func(s *supply) bool { return addon(scenario.DRA)(s) && !s.lacksDeviceClass })

func always(*object) bool { return true }

func withoutStatus(o *object) bool { return !o.hasStatus }

// awaitsProvisioner goes by events too, since the claims that a StatefulSet makes are not always recorded.
func awaitsProvisioner(o *object) bool {
	class := o.Spec.StorageClassName
	awaits := class != "" && class != scenario.StorageClass
	for _, event := range o.events {
		switch event.Reason {
		case "Provisioning", "ProvisioningSucceeded":
			return false
		case "ExternalProvisioning":
			awaits = !strings.Contains(event.Message, provisioner.Name) &&
				!strings.Contains(event.Message, scenario.CSIDriver)
		case "ProvisioningFailed":
			awaits = awaits || strings.HasSuffix(event.Message, "not found")
		}
	}
	return awaits && o.Spec.VolumeName == ""
}

func (k kind) picks(ref scenario.Ref, name string) bool {
	if k.groups == nil {
		// Kubernetes' own groups have no dot, or end in .k8s.io. The vertical autoscaler's is custom all the same.
		return strings.Contains(ref.Group, ".") && !strings.HasSuffix(ref.Group, ".k8s.io") ||
			strings.HasSuffix(ref.Group, "autoscaling.k8s.io")
	}
	return slices.Contains(k.groups, ref.Group) && (k.names == nil || slices.Contains(k.names, name))
}

// lacking returns the row of an object that nothing acts on.
func lacking(o *object, s *supply) (found kind, inert bool) {
	for _, k := range kinds {
		if k.picks(o.ref, o.kind) && k.idle(o) && !k.brought(s) && !s.writesStatusOf(o) {
			return k, true
		}
	}
	return kind{}, false
}

// Untried has a line, such as "ingress/web: no controller runs", for each manifest that nothing would act on.
func Untried(all []scenario.Manifest) (lines []string) {
	supply := supplyOf(all)
	for _, m := range all {
		o := objectOf(m)
		if _, inert := lacking(o, supply); inert {
			lines = append(lines, o.String()+": no controller runs")
		}
	}
	return lines
}
