package operator

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Network is the resource of testdata/crd.yaml.
type Network struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              NetworkSpec   `json:"spec"`
	Status            NetworkStatus `json:"status,omitzero"`
}

// NetworkSpec is a range of addresses.
type NetworkSpec struct {
	CIDR    string `json:"cidr"`
	Gateway string `json:"gateway,omitempty"`
}

// NetworkStatus says how far the controller has come.
type NetworkStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// NetworkList is a list of Networks.
type NetworkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Network `json:"items"`
}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Network{}, &NetworkList{})
	metav1.AddToGroupVersion(scheme, version)
}

// DeepCopyObject implements runtime.Object.
func (n *Network) DeepCopyObject() runtime.Object {
	copied := *n
	n.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (l *NetworkList) DeepCopyObject() runtime.Object {
	copied := NetworkList{l.TypeMeta, *l.ListMeta.DeepCopy(), slices.Clone(l.Items)}
	for i := range l.Items {
		l.Items[i].ObjectMeta.DeepCopyInto(&copied.Items[i].ObjectMeta)
	}
	return &copied
}
