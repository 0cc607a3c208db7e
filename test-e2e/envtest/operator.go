// Package operator is a small controller-runtime operator. Neither it nor its suite knows of Keelson.
package operator

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Setup adds the controller and the webhooks of Networks to a manager.
func Setup(mgr manager.Manager) error {
	err := builder.WebhookManagedBy(mgr).For(&Network{}).WithDefaulter(hooks{}).WithValidator(hooks{}).Complete()
	if err != nil {
		return err
	}
	publish := &publisher{mgr.GetClient(), mgr.GetEventRecorderFor("networks")}
	return builder.ControllerManagedBy(mgr).For(&Network{}).Owns(&corev1.ConfigMap{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), publish))
}

// publisher keeps a ConfigMap with the gateway of each Network.
type publisher struct {
	client.Client
	events record.EventRecorder
}

func (p *publisher) Reconcile(ctx context.Context, network *Network) (reconcile.Result, error) {
	if network.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: network.Namespace, Name: network.Name}}
	outcome, err := controllerutil.CreateOrUpdate(ctx, p, settings, func() error {
		settings.Data = map[string]string{"gateway": network.Spec.Gateway}
		return controllerutil.SetControllerReference(network, settings, p.Scheme())
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	if outcome == controllerutil.OperationResultCreated {
		p.events.Event(network, corev1.EventTypeNormal, "Published", "The gateway is published")
	}
	network.Status.ObservedGeneration = network.Generation
	return reconcile.Result{}, p.Status().Update(ctx, network)
}

// hooks make the gateway the first address of the range by default, and refuse one outside it.
type hooks struct{}

func (hooks) Default(_ context.Context, object runtime.Object) error {
	spec := &object.(*Network).Spec
	if prefix, err := netip.ParsePrefix(spec.CIDR); err == nil && spec.Gateway == "" {
		spec.Gateway = prefix.Addr().Next().String()
	}
	return nil
}

func (hooks) ValidateCreate(_ context.Context, object runtime.Object) (admission.Warnings, error) {
	spec := object.(*Network).Spec
	prefix, _ := netip.ParsePrefix(spec.CIDR)
	if gateway, err := netip.ParseAddr(spec.Gateway); err != nil || !prefix.Contains(gateway) {
		return nil, fmt.Errorf("the gateway %s is outside %s", spec.Gateway, spec.CIDR)
	}
	return nil, nil
}

func (h hooks) ValidateUpdate(ctx context.Context, _, object runtime.Object) (admission.Warnings, error) {
	return h.ValidateCreate(ctx, object)
}

func (hooks) ValidateDelete(context.Context, runtime.Object) (admission.Warnings, error) {
	return nil, nil
}
