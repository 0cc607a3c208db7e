# envtest replaces each service with the address of the suite's own webhook server.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: networks
webhooks:
  - name: default.networks.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: system, name: webhooks, path: /mutate-example-com-v1-network}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [networks], operations: [CREATE, UPDATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: networks
webhooks:
  - name: validate.networks.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: system, name: webhooks, path: /validate-example-com-v1-network}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [networks], operations: [CREATE, UPDATE]}
