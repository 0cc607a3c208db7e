apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networks.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Network, plural: networks}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [cidr]
              properties:
                cidr: {type: string, format: cidr}
                gateway: {type: string}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
