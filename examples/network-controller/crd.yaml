apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networks.example.com
spec:
  group: example.com
  names: {kind: Network, plural: networks}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: CIDR, type: string, jsonPath: .spec.cidr}
    - {name: Gateway, type: string, jsonPath: .spec.gateway}
    - {name: Phase, type: string, jsonPath: .status.phase}
    schema:
      openAPIV3Schema:
        type: object
        description: A range of addresses, and the way out of it.
        required: [spec]
        properties:
          spec:
            type: object
            required: [cidr, gateway]
            properties:
              cidr: {type: string, format: cidr, description: 'The range, such as 10.0.0.0/24.'}
              gateway: {type: string, description: An address within the range.}
          status:
            type: object
            properties:
              phase: {type: string, enum: [Ready, Invalid]}
              message: {type: string, description: What is wrong with the spec.}
              observedGeneration: {type: integer}
