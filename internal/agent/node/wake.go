//go:build linux

package node

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// A client that starts before the API server backs off for seconds, and kubelets round 1.21 stall
// on their Node before they start the very pod that serves it. So the kubelet first runs
// standalone, the scheduler and controller manager wait at holdPath, and none of the three is
// ever refused by the API server.
const (
	holdPath = protocol.ControlPlaneBin + "/hold"
	// servingCertPath saves the two from making RSA keys for their loopback health ports.
	servingCertPath = protocol.ControlPlaneBin + "/serving.pem"
	standaloneEnv   = "/run/relapse/standalone.env"
	// awaitAPIPath has the host name of the API server that the kubelet waits for.
	awaitAPIPath = "/run/relapse/await-api"

	standaloneArgs = "KUBELET_KUBECONFIG_ARGS=--authorization-mode=AlwaysAllow " +
		"--authentication-token-webhook=false --rotate-certificates=false\nGOGC=400\n"
	// bootedPath outlives a reboot, which a scenario must see as it is.
	bootedPath = "/relapse/booted"

	quickStart = 6 * time.Second
)

func prepareWake(spec protocol.NodeSpec, managed bool) error {
	if !managed || exists(bootedPath) {
		return os.RemoveAll(holdPath)
	}
	// A control-plane node that has yet to join the others starts as a worker does.
	if spec.Name != protocol.ControlPlane && (!protocol.IsControlPlane(spec.Name) || !exists(restoredPath)) {
		host := protocol.ControlPlane
		if spec.Balanced() {
			host = protocol.LoadBalancer
		}
		return errors.Join(writeFile(bootedPath, ""), writeFile(awaitAPIPath, host))
	}
	if exists(restoredPath) {
		if err := moveClients(manifestsDir, parkedDir); err != nil {
			return err
		}
	}
	return errors.Join(writeFile(bootedPath, ""), unix.Mkfifo(holdPath, 0o644), writeServingCert(),
		writeFile(standaloneEnv, standaloneArgs))
}

func writeServingCert() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().AddDate(1, 0, 0)}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalECPrivateKey(key)
	content := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})...)
	return errors.Join(certErr, keyErr, os.WriteFile(servingCertPath, content, 0o600))
}

// Wake ends the control plane's standalone phase.
func Wake(ctx context.Context) error {
	began := time.Now()
	if err := dropEtcdStorageRequest(ctx); err != nil {
		return err
	}
	spec, err := ownSpec()
	if err != nil {
		return err
	}
	awaitAPI := func() error { return awaitEndpoint(ctx, spec.Name, readyPath()) }
	if exists(restoredPath) {
		err = resume(ctx, spec)
	} else {
		err = awaitAPI()
	}
	if err != nil {
		return err
	}
	if err := errors.Join(os.Remove(standaloneEnv), restartKubelet(ctx), awaitAPI()); err != nil {
		return err
	}
	// The controller manager exits unless the API server's last hooks are done ten seconds after its
	// own start. Only a start that has been quick so far can count on that.
	if time.Since(began) > quickStart {
		if err := awaitEndpoint(ctx, spec.Name, "/readyz"); err != nil {
			return err
		}
	}
	// Those who wait on the pipe are let go once it has a writer.
	hold, err := os.OpenFile(holdPath, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(os.Remove(holdPath), hold.Close())
}

// restartKubelet brings parked pods back while no kubelet runs, so that none is left half started.
func restartKubelet(ctx context.Context) error {
	err := run(ctx, "", "systemctl", "stop", "kubelet")
	if exists(restoredPath) {
		err = errors.Join(err, moveClients(parkedDir, manifestsDir))
	}
	return errors.Join(err, run(ctx, "", "systemctl", "start", "kubelet"))
}

// dropEtcdStorageRequest does what later patches of 1.20 and 1.21 do. Their kubeadm has etcd request
// ephemeral storage, which a kubelet that has just started may not know of, so that it evicts etcd.
func dropEtcdStorageRequest(ctx context.Context) error {
	const manifest, staged = manifestsDir + "/etcd.yaml", "/etc/kubernetes/etcd.tmp"
	if minor() != 20 && minor() != 21 {
		return nil
	}
	written := func() bool { return strings.Contains(readText(manifest), "\nstatus:") }
	if err := poll(ctx, 20*time.Millisecond, written); err != nil {
		return err
	}
	content := strings.Replace(readText(manifest), "        ephemeral-storage: 100Mi\n", "", 1)
	return errors.Join(writeFile(staged, content+"\n"), os.Rename(staged, manifest))
}

// BeforeKubelet runs before each start of the kubelet.
func BeforeKubelet(ctx context.Context) error {
	if exists(awaitAPIPath) {
		err := awaitEndpoint(ctx, readText(awaitAPIPath), readyPath())
		if err := errors.Join(err, os.Remove(awaitAPIPath)); err != nil {
			return err
		}
	}
	return ensureCgroups()
}

func awaitEndpoint(ctx context.Context, host, path string) error {
	return poll(ctx, 50*time.Millisecond, func() bool {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return probe(ctx, "https://"+host+":6443"+path) == nil
	})
}
