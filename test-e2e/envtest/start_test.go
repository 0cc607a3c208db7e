package operator

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestObjectsOutlastARestartOnTheSameFolder(t *testing.T) {
	folder := t.TempDir()
	run := func(use func(client.Client) error) {
		environment := newEnvironment()
		environment.ControlPlane.Etcd = &envtest.Etcd{DataDir: folder}
		config, err := environment.Start()
		must(t, err)
		defer func() { must(t, environment.Stop()) }()
		own, err := client.New(config, client.Options{})
		must(t, err)
		must(t, use(own))
	}
	kept := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kept"}}
	run(func(own client.Client) error { return own.Create(t.Context(), kept) })
	run(func(own client.Client) error { return own.Update(t.Context(), kept) })
}

// BenchmarkStart times all of Environment.Start, with a CRD and webhooks to install.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		environment := newEnvironment()
		_, err := environment.Start()
		b.StopTimer()
		must(b, err)
		must(b, environment.Stop())
		b.StartTimer()
	}
}
