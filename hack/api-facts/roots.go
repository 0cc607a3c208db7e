package main

import (
	"log"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

var groupVersions = runtime.SchemeBuilder{
	admissionv1.AddToScheme,
	admissionregistrationv1.AddToScheme,
	apidiscoveryv2.AddToScheme,
	appsv1.AddToScheme,
	authenticationv1.AddToScheme,
	authorizationv1.AddToScheme,
	autoscalingv1.AddToScheme,
	autoscalingv2.AddToScheme,
	batchv1.AddToScheme,
	certificatesv1.AddToScheme,
	coordinationv1.AddToScheme,
	corev1.AddToScheme,
	discoveryv1.AddToScheme,
	eventsv1.AddToScheme,
	flowcontrolv1.AddToScheme,
	networkingv1.AddToScheme,
	nodev1.AddToScheme,
	policyv1.AddToScheme,
	rbacv1.AddToScheme,
	resourcev1.AddToScheme,
	schedulingv1.AddToScheme,
	storagev1.AddToScheme,
	apiextensionsv1.AddToScheme,
	apiextensionsv1beta1.AddToScheme,
	apiregistrationv1.AddToScheme,
}

// The types of meta/v1 that are sent on their own. Every group registers them, so their version is stated here.
var metaKinds = map[string][]any{
	"v1":             {metav1.Status{}, metav1.DeleteOptions{}, metav1.APIVersions{}, metav1.APIGroup{}, metav1.APIGroupList{}, metav1.APIResourceList{}, metav1.WatchEvent{}},
	"meta.k8s.io/v1": {metav1.PartialObjectMetadata{}, metav1.CreateOptions{}, metav1.UpdateOptions{}, metav1.PatchOptions{}},
}

// roots returns the types that are sent or stored on their own. All others are reached from them.
func roots() map[reflect.Type]schema.GroupVersionKind {
	scheme := runtime.NewScheme()
	if err := groupVersions.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	found := map[reflect.Type]schema.GroupVersionKind{}
	for kind, goType := range scheme.AllKnownTypes() {
		isQuery := strings.HasSuffix(kind.Kind, "Options")
		isUnused := kind.Kind == "List" || kind.Kind == "SerializedReference" || kind.Kind == "PodStatusResult"
		if !isQuery && !isUnused && !strings.Contains(goType.PkgPath(), "apimachinery") {
			found[goType] = kind
		}
	}
	for apiVersion, values := range metaKinds {
		for _, value := range values {
			goType := reflect.TypeOf(value)
			found[goType] = schema.FromAPIVersionAndKind(apiVersion, goType.Name())
		}
	}
	return found
}
