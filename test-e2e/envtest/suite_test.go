package operator

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// Only a failing test waits this long.
const patience = 30 * time.Second

// The control plane that the operator runs on, and an uncached client of it.
var (
	shared *envtest.Environment
	api    client.Client
)

func newEnvironment() *envtest.Environment {
	environment := &envtest.Environment{
		CRDDirectoryPaths:        []string{"testdata/crd.yaml"},
		ErrorIfCRDPathMissing:    true,
		WebhookInstallOptions:    envtest.WebhookInstallOptions{Paths: []string{"testdata/webhooks.yaml"}},
		ControlPlaneStartTimeout: 3 * patience,
	}
	// Upstream's server otherwise looks for a network interface, and does not start on a machine without a route.
	if os.Getenv("ADVERTISE_LOOPBACK") != "" {
		environment.ControlPlane.GetAPIServer().Configure().
			Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	}
	return environment
}

func TestMain(m *testing.M) {
	logf.SetLogger(logr.Discard())
	AddToScheme(scheme.Scheme)
	shared = newEnvironment()
	if err := errors.Join(withOperator(func() { m.Run() }), shared.Stop()); err != nil {
		log.Fatal(err)
	}
}

func withOperator(run func()) error {
	config, err := shared.Start()
	if err != nil {
		return err
	}
	if api, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	serving := shared.WebhookInstallOptions
	server := webhook.NewServer(webhook.Options{
		Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir,
	})
	mgr, err := manager.New(config, manager.Options{
		WebhookServer:           server,
		Metrics:                 metrics.Options{BindAddress: "0"},
		LeaderElection:          true,
		LeaderElectionID:        "networks",
		LeaderElectionNamespace: "default",
	})
	if err != nil {
		return err
	}
	if err := Setup(mgr); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	if err = poll(func() error { return server.StartedChecker()(nil) }); err == nil {
		run()
	}
	stop()
	return errors.Join(err, <-stopped)
}

// poll returns nil as soon as the check does, or else its last error.
func poll(check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await reads an object again and again, until the condition holds.
func await(t *testing.T, object client.Object, holds func() bool) {
	t.Helper()
	must(t, poll(func() error {
		if err := api.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil || holds() {
			return err
		}
		return fmt.Errorf("still %+v", object)
	}))
}

func awaitGone(t *testing.T, from client.Reader, object client.Object) {
	t.Helper()
	must(t, poll(func() error {
		if err := from.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("still %+v", object), err)
		}
		return nil
	}))
}

func newNamespace(t *testing.T) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	must(t, api.Create(t.Context(), namespace))
	return namespace
}

func named(namespace *corev1.Namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace.Name, Name: name}
}

// publishedNetwork creates a Network, and waits for the operator to make its ConfigMap.
func publishedNetwork(t *testing.T, namespace *corev1.Namespace) (*Network, *corev1.ConfigMap) {
	network := &Network{ObjectMeta: named(namespace, "office"), Spec: NetworkSpec{CIDR: "192.0.2.0/24"}}
	must(t, api.Create(t.Context(), network))
	await(t, network, func() bool { return network.Status.ObservedGeneration == 1 })
	settings := &corev1.ConfigMap{ObjectMeta: named(namespace, "office")}
	await(t, settings, func() bool { return metav1.IsControlledBy(settings, network) })
	return network, settings
}
