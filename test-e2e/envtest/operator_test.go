package operator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func mergePatch(text string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(text))
}

func TestReconcilerFollowsTheSpecAndRepairsWhatItOwns(t *testing.T) {
	network, settings := publishedNetwork(t, newNamespace(t))
	must(t, api.Patch(t.Context(), network, mergePatch(`{"spec": {"gateway": "192.0.2.9"}}`)))
	await(t, settings, func() bool { return settings.Data["gateway"] == "192.0.2.9" })
	await(t, network, func() bool { return network.Status.ObservedGeneration == 2 })

	deleted := settings.UID
	must(t, api.Delete(t.Context(), settings))
	await(t, settings, func() bool { return settings.UID != deleted })
}

func TestRecorderWritesEvents(t *testing.T) {
	network, _ := publishedNetwork(t, newNamespace(t))
	must(t, poll(func() error {
		var events corev1.EventList
		about := client.MatchingFields{"involvedObject.uid": string(network.UID), "reason": "Published"}
		if err := api.List(t.Context(), &events, about); err != nil || len(events.Items) == 1 {
			return err
		}
		return fmt.Errorf("%d events", len(events.Items))
	}))
}

func TestWebhooksDefaultAndRefuse(t *testing.T) {
	network, _ := publishedNetwork(t, newNamespace(t))
	if network.Spec.Gateway != "192.0.2.1" {
		t.Errorf("the gateway is %q", network.Spec.Gateway)
	}
	err := api.Patch(t.Context(), network, mergePatch(`{"spec": {"gateway": "198.51.100.1"}}`))
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "198.51.100.1 is outside 192.0.2.0/24") {
		t.Errorf("a gateway outside the range gives %v", err)
	}
	if err := api.Patch(t.Context(), network, mergePatch(`{"spec": {"cidr": "all"}}`)); !apierrors.IsInvalid(err) {
		t.Errorf("a range against the schema gives %v", err)
	}
}

func TestInformerSeesEachChangeInOrder(t *testing.T) {
	namespace := newNamespace(t)
	before := &corev1.ConfigMap{ObjectMeta: named(namespace, "before")}
	must(t, api.Create(t.Context(), before))

	seen := make(chan string, 16)
	note := func(change string, object any) { seen <- change + " " + object.(*corev1.ConfigMap).Name }
	informer := informers.NewConfigMapInformer(kubernetes.NewForConfigOrDie(shared.Config), namespace.Name, 0, nil)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { note("add", object) },
		UpdateFunc: func(_, object any) { note("update", object) },
		DeleteFunc: func(object any) { note("delete", object) },
	})
	must(t, err)
	go informer.RunWithContext(t.Context())
	expect := func(wanted string) {
		t.Helper()
		select {
		case got := <-seen:
			if got != wanted {
				t.Fatalf("got %q, not %q", got, wanted)
			}
		case <-time.After(patience):
			t.Fatalf("no %q", wanted)
		}
	}

	expect("add before")
	after := &corev1.ConfigMap{ObjectMeta: named(namespace, "after")}
	must(t, api.Create(t.Context(), after))
	must(t, api.Patch(t.Context(), after, mergePatch(`{"data": {"a": "b"}}`)))
	must(t, api.Delete(t.Context(), before))
	for _, wanted := range []string{"add after", "update after", "delete before"} {
		expect(wanted)
	}
}

func TestPagesShowOneRevision(t *testing.T) {
	namespace := newNamespace(t)
	for _, name := range []string{"a", "b", "c"} {
		must(t, api.Create(t.Context(), &corev1.Secret{ObjectMeta: named(namespace, name)}))
	}
	var first, rest corev1.SecretList
	must(t, api.List(t.Context(), &first, client.InNamespace(namespace.Name), client.Limit(1)))
	must(t, api.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(namespace, "b")}))
	must(t, api.List(t.Context(), &rest, client.InNamespace(namespace.Name), client.Continue(first.Continue)))
	var names []string
	for _, secret := range slices.Concat(first.Items, rest.Items) {
		names = append(names, secret.Name)
	}
	if !slices.Equal(names, []string{"a", "b", "c"}) {
		t.Errorf("the pages hold %v", names)
	}
}

func TestAddedUserIsHeldToRoles(t *testing.T) {
	namespace := newNamespace(t)
	user, err := shared.AddUser(envtest.User{Name: "alice"}, nil)
	must(t, err)
	alice, err := client.New(user.Config(), client.Options{})
	must(t, err)
	list := func() error { return alice.List(t.Context(), &NetworkList{}, client.InNamespace(namespace.Name)) }
	if err := list(); !apierrors.IsForbidden(err) {
		t.Fatalf("without a role: %v", err)
	}
	must(t, api.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named(namespace, "alice"),
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: "alice"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}))
	must(t, poll(list))
}
