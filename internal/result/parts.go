package result

import "fmt"

// OtherChanges names what differs between the clusters of two runs, besides Kubernetes.
func OtherChanges(before, after Result) (changes []string) {
	if before.RuntimeVersion != after.RuntimeVersion {
		changes = append(changes,
			fmt.Sprintf("%s from %s to %s", after.Runtime, before.RuntimeVersion, after.RuntimeVersion))
	}
	if before.EtcdVersion != after.EtcdVersion && before.EtcdVersion != "" && after.EtcdVersion != "" {
		changes = append(changes, fmt.Sprintf("etcd from %s to %s", before.EtcdVersion, after.EtcdVersion))
	}
	return changes
}
