use keelson_apimachinery::yaml;
use serde_json::Value;

use super::convert;

fn read(text: &str) -> Value {
    yaml::from_slice(text.as_bytes()).unwrap()
}

#[test]
fn a_manifest_keeps_its_meaning_and_gains_nothing_else() {
    for (old, new) in [
        (
            "{apiVersion: extensions/v1beta1, kind: DaemonSet, metadata: {name: a}, spec: {template:
              {metadata: {labels: {app: a}}, spec: {containers: [{name: a}], volumes: [{name: v, emptyDir: {}}]}}}}",
            "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a, labels: {app: a}}, spec: {template:
              {metadata: {labels: {app: a}}, spec: {containers: [{name: a}], volumes: [{name: v, emptyDir: {}}]}},
              selector: {matchLabels: {app: a}}, updateStrategy: {type: OnDelete}}}",
        ),
        (
            "{apiVersion: extensions/v1beta1, kind: IngressList, items: [{spec: {backend: {serviceName: a, servicePort: 80},
              rules: [{http: {paths: [{backend: {serviceName: b, servicePort: web}}]}}]}}]}",
            "{apiVersion: v1, kind: List, items: [{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {
              defaultBackend: {service: {name: a, port: {number: 80}}}, rules: [{http: {paths:
              [{pathType: ImplementationSpecific, backend: {service: {name: b, port: {name: web}}}}]}}]}}]}",
        ),
        (
            "{apiVersion: autoscaling/v2alpha1, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2,
              scaleTargetRef: {apiVersion: extensions/v1beta1, kind: Deployment, name: a},
              metrics: [{type: Pods, pods: {metricName: hits, targetAverageValue: 1k}}]}}",
            "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2,
              scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a},
              metrics: [{type: Pods, pods: {metric: {name: hits}, target: {type: AverageValue, averageValue: 1k}}}]}}",
        ),
        (
            "{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, spec: {group: a.k8s.io, version: v1,
              names: {kind: A, plural: as}, subresources: {status: {}}, validation: {openAPIV3Schema: {properties:
              {spec: {properties: {port: {anyOf: [{type: string}, {type: integer}]}, all: {type: array}}}}}}}}",
            "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
              metadata: {annotations: {api-approved.kubernetes.io: 'unapproved, written before approval was required'}},
              spec: {group: a.k8s.io, scope: Namespaced, names: {kind: A, listKind: AList, plural: as, singular: a},
              versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {
              type: object, x-kubernetes-preserve-unknown-fields: true, properties: {spec: {
              x-kubernetes-preserve-unknown-fields: true, properties: {port: {x-kubernetes-int-or-string: true},
              all: {type: array, items: {x-kubernetes-preserve-unknown-fields: true}}}}}}}}]}}",
        ),
        (
            "{apiVersion: extensions/v1beta1, kind: ThirdPartyResource, metadata: {name: gift-card.shop.example},
              versions: [{name: v1}]}",
            "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: giftcards.shop.example},
              spec: {group: shop.example, scope: Namespaced, names: {kind: GiftCard, plural: giftcards}, versions: [{name: v1,
              served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
        ),
        ("{apiVersion: v1, kind: Pod, anything: {}}", "{apiVersion: v1, kind: Pod, anything: {}}"),
        ("[1]", "[1]"),
    ] {
        assert_eq!(convert(read(old)).unwrap(), read(new), "{old}");
    }
}

#[test]
fn what_cannot_be_represented_is_refused_by_name() {
    for (old, cause) in [
        ("{apiVersion: apps/v1beta1, kind: Deployment, spec: {replica: 1}}", r#"unknown field "spec.replica""#),
        ("{apiVersion: apps/v1beta1, kind: Deployment, spec: {replicas: one}}", "spec.replicas"),
        ("{apiVersion: policy/v1beta1, kind: PodSecurityPolicy}", "no successor"),
        ("{apiVersion: extensions/v1beta1, kind: Job}", "kind: no release"),
        ("{apiVersion: certificates.k8s.io/v1beta1, kind: CertificateSigningRequest}", "spec.signerName: Required"),
        (
            "{apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingWebhookConfiguration, webhooks: [{}]}",
            "webhooks[0].sideEffects",
        ),
        (
            "{apiVersion: rbac.authorization.k8s.io/v1alpha1, kind: RoleBinding, subjects: [{kind: User, apiVersion: a/v1}]}",
            "subjects[0].apiVersion",
        ),
        (
            "{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition,
              spec: {version: v1, validation: {openAPIV3Schema: {oneOf: [{type: object}]}}}}",
            "openAPIV3Schema.oneOf[0].type",
        ),
    ] {
        let refusal = convert(read(old)).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{old}: {refusal}");
    }
}
