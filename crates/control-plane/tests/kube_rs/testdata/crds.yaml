# Every form of schema that the generator knows. `make generate` turns it into ../generated.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routers.net.example.com}
spec:
  group: net.example.com
  names: {kind: Router, plural: routers}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          metadata: {type: object}
          labels: {type: string}
          spec:
            type: object
            description: "Text that is no doc test:\n\n    panic!()\n\r```\n*/ \u202e"
            required: [type, mtu, peer]
            properties:
              type: {type: string, enum: [Edge, read-only]}
              operator: {type: string, enum: ['=', '!=']}
              mtu: {type: integer, format: int32, default: 1500}
              peer: {type: string, nullable: true}
              2fa.example.com/enabled: {type: boolean}
              maxBytes: {type: integer}
              weight: {type: number}
              key: {type: string, format: byte}
              port: {x-kubernetes-int-or-string: true}
              anything: {x-kubernetes-preserve-unknown-fields: true}
              settings: {type: object, x-kubernetes-preserve-unknown-fields: true}
              matrix: {type: array, items: {type: array, items: {type: integer, nullable: true}}}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
              zones:
                type: object
                additionalProperties: {type: object, additionalProperties: {type: boolean}}
              routes:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [to]
                items:
                  type: object
                  required: [to]
                  properties: {to: {type: string}, via: {type: string}, cost: {type: integer, default: 1}}
              template:
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: regions.example.org}
spec:
  group: example.org
  names: {kind: Region, plural: regions}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, properties: {size: {type: integer}}}
  - name: v1alpha1
    served: true
    storage: false
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
