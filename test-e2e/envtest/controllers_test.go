package operator

// These need the controllers that envtest lacks with upstream's programs.

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestControllersCollectDependents(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{"Background", "Foreground"} {
		network, settings := publishedNetwork(t, newNamespace(t))
		must(t, api.Delete(t.Context(), network, client.PropagationPolicy(policy)))
		awaitGone(t, api, network)
		awaitGone(t, api, settings)
	}
}

func TestControllersOrphanDependents(t *testing.T) {
	network, settings := publishedNetwork(t, newNamespace(t))
	must(t, api.Delete(t.Context(), network, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	awaitGone(t, api, network)
	await(t, settings, func() bool { return len(settings.OwnerReferences) == 0 })
}

func TestControllersDeleteANamespaceOnceItIsEmpty(t *testing.T) {
	namespace := newNamespace(t)
	network, _ := publishedNetwork(t, namespace)
	held := &corev1.Secret{ObjectMeta: named(namespace, "held")}
	held.Finalizers = []string{"example.com/hold"}
	must(t, api.Create(t.Context(), held))

	must(t, api.Delete(t.Context(), namespace))
	awaitGone(t, api, network)
	await(t, held, func() bool { return held.DeletionTimestamp != nil })
	await(t, namespace, func() bool { return namespace.Status.Phase == corev1.NamespaceTerminating })
	must(t, api.Patch(t.Context(), held, mergePatch(`{"metadata": {"finalizers": null}}`)))
	awaitGone(t, api, namespace)
}

func TestControllersMoveToTheServerThatIsLeft(t *testing.T) {
	first := newEnvironment()
	_, err := first.Start()
	must(t, err)
	defer first.Stop()
	second := envtest.ControlPlane{APIServer: &envtest.APIServer{EtcdURL: first.ControlPlane.Etcd.URL}}
	must(t, second.APIServer.Start())
	defer second.Stop()
	admin, err := second.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, nil)
	must(t, err)
	survivor, err := client.New(admin.Config(), client.Options{})
	must(t, err)

	must(t, first.ControlPlane.APIServer.Stop())
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "brief"}}
	must(t, survivor.Create(t.Context(), namespace))
	must(t, survivor.Delete(t.Context(), namespace))
	awaitGone(t, survivor, namespace)
}
