- at: /api/v1/namespaces/rules/services
  object: {spec: {type: LoadBalancer, clusterIP: 127.96.0.50, externalTrafficPolicy: Local, selector: {app: a}, ports: [{port: 80, nodePort: 30050}]}}
  reported: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: a.test}]}}
  row: [LoadBalancer, 127.96.0.50, "192.0.2.1,a.test", "80:30050/TCP", AGE, app=a]
  selects: [spec.type=LoadBalancer, spec.clusterIP=127.96.0.50]
  create:
    - [{spec: {clusterIP: null, ports: [{port: 80}]}}, {spec: {clusterIPs: [127.96.0.0], ports: [{nodePort: 32769, targetPort: 80}], healthCheckNodePort: 32770}}]
    - [{}, ["spec.ports[0].nodePort Invalid"]]
    - [{spec: {clusterIP: 127.96.255.255}}, [spec.clusterIPs Invalid]]
    - [{spec: {clusterIP: None, ports: [{port: 80}]}}, ["spec.clusterIPs[0] Invalid"]]
    - [{spec: {ipFamilyPolicy: RequireDualStack}}, [spec.ipFamilyPolicy Invalid]]
    - [{spec: {type: null, clusterIP: None, selector: null, externalTrafficPolicy: null, ports: null}}, {spec: {ipFamilies: [IPv4, IPv6]}}]
    - [{spec: {ports: [{port: 80}, {name: b, port: 80, nodePort: 30051, targetPort: "-"}]}}, ["spec.ports[0].name Required", "spec.ports[1] Duplicate", "spec.ports[1].nodePort Duplicate", "spec.ports[1].targetPort Invalid"]]
    - [{spec: {type: ExternalName, externalTrafficPolicy: null}}, [spec.clusterIPs Forbidden, spec.externalName Required]]
  update:
    - [{spec: {clusterIP: null, clusterIPs: null, ports: [{port: 81}]}}, {spec: {clusterIP: 127.96.0.50, ports: [{nodePort: 30050}]}}]
    - [{spec: {clusterIP: 127.96.0.51}}, ["spec.clusterIPs[0] Invalid"]]
    - [{spec: {healthCheckNodePort: 30051, loadBalancerClass: a}}, [spec.healthCheckNodePort Forbidden, spec.loadBalancerClass Invalid]]
    - [{spec: {type: ClusterIP}}, {spec: {ports: [{nodePort: null}], healthCheckNodePort: null, externalTrafficPolicy: null}, status: {loadBalancer: {ingress: null}}}]
    - [{spec: {type: ExternalName, externalName: a.test.}}, {spec: {clusterIP: null, ipFamilies: null, internalTrafficPolicy: null}}]
    - [{spec: {externalIPs: [127.0.0.1], loadBalancerSourceRanges: [x]}}, ["spec.LoadBalancerSourceRanges[0] Invalid", "spec.externalIPs[0] Invalid"]]
    - [{spec: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}}}, [spec.sessionAffinityConfig.clientIP.timeoutSeconds Invalid]]
    - [{spec: {externalName: a.test}}, "spec.externalName is ignored"]
  status:
    - [{status: {loadBalancer: {ingress: [{hostname: 192.0.2.1, ipMode: VIP}]}}}, ["status.loadBalancer.ingress[0].hostname Invalid", "status.loadBalancer.ingress[0].ipMode Forbidden"]]

- at: /api/v1/namespaces/rules/endpoints
  object: {subsets: [{addresses: [{ip: 192.0.2.1}, {ip: "2001:db8::1"}], ports: [{name: a, port: 1}, {name: b, port: 2}]}]}
  row: ["192.0.2.1:1,[2001:db8::1]:1,192.0.2.1:2 + 1 more...", AGE]
  create:
    - [{}, "v1 Endpoints is deprecated"]
    - [{subsets: [{addresses: [{ip: 192.0.02.1}]}]}, "non-standard IP address"]
    - [{subsets: [{ports: [{port: 0}]}]}, ["subsets[0] Required", "subsets[0].ports[0].port Invalid"]]
    - [{subsets: [{notReadyAddresses: [{ip: "::1", hostname: a.b}]}]}, ["subsets[0].notReadyAddresses[0].hostname Invalid", "subsets[0].notReadyAddresses[0].ip Invalid"]]

- at: /apis/discovery.k8s.io/v1/namespaces/rules/endpointslices
  object: {addressType: IPv4, endpoints: [{addresses: [192.0.2.1], deprecatedTopology: {a: b}}]}
  row: [IPv4, <unset>, 192.0.2.1, AGE]
  create:
    - [{ports: [{}]}, {endpoints: [{deprecatedTopology: null}], ports: [{name: "", protocol: TCP}]}]
    - [{endpoints: []}, {metadata: {managedFields: [{fieldsV1: {"f:endpoints": {}}}]}}]
    - [{addressType: IPv6}, ["endpoints[0].addresses Invalid"]]
    - [{addressType: FQDN, endpoints: [{addresses: [a.test]}]}, "FQDN endpoints are deprecated"]
    - [{ports: [{}, {}], endpoints: [{addresses: [], hints: {forZones: [{name: a}, {name: a}]}}]}, ["endpoints[0].addresses Required", "endpoints[0].hints.forZones[1].name Duplicate", "ports[1].name Duplicate"]]
  update:
    - [{metadata: {labels: {a: b}}}, {metadata: {generation: 2}}]
    - [{addressType: FQDN}, [addressType Invalid]]

- at: /apis/networking.k8s.io/v1/namespaces/rules/ingresses
  object: {spec: {ingressClassName: gate, rules: [{host: a.test}, {host: b.test}, {host: "*.c.test"}, {}], tls: [{}]}}
  reported: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
  row: [gate, "a.test,b.test,*.c.test + 1 more...", 192.0.2.1, "80, 443", AGE]
  create:
    - [{spec: {rules: null}}, [spec Invalid]]
    - [{metadata: {annotations: {kubernetes.io/ingress.class: other}}}, [annotations.kubernetes.io/ingress.class Invalid]]
    - [{spec: {rules: [{host: 192.0.2.1, http: {paths: []}}]}}, ["spec.rules[0].host Invalid", "spec.rules[0].http.paths Required"]]
    - [{spec: {rules: [{http: {paths: [{pathType: Prefix, path: /a/.., backend: {service: {name: a}}}]}}]}}, ["spec.rules[0].http.paths[0].backend Required", "spec.rules[0].http.paths[0].path Invalid"]]
  update:
    - [{spec: {tls: null}}, {metadata: {generation: 2}}]
  status:
    - [{status: {loadBalancer: {ingress: [{ip: x}]}}}, ["status.loadBalancer.ingress[0].ip Invalid"]]

- at: /apis/networking.k8s.io/v1/ingressclasses
  object: {spec: {controller: a.test/gate, parameters: {apiGroup: a.test, kind: Plan, name: p}}}
  row: [a.test/gate, Plan.a.test/p, AGE]
  create:
    - [{spec: {controller: gate, parameters: {scope: Namespace}}}, [spec.controller Invalid, spec.parameters.namespace Required]]
    - [{spec: {parameters: {namespace: a}}}, [spec.parameters.namespace Forbidden]]
  update:
    - [{spec: {controller: a.test/other}}, [spec.controller Invalid]]

- at: /apis/networking.k8s.io/v1/namespaces/rules/networkpolicies
  object: {spec: {podSelector: {matchLabels: {app: a}}, egress: [{ports: [{port: 80}]}]}}
  row: [app=a, AGE]
  create:
    - [{}, {spec: {policyTypes: [Ingress, Egress], egress: [{ports: [{protocol: TCP}]}]}}]
    - [{spec: {ingress: [{ports: [{port: 80, endPort: 79}], from: [{}]}]}}, ["spec.ingress[0].from[0] Required", "spec.ingress[0].ports[0].endPort Invalid"]]
    - [{spec: {egress: [{to: [{podSelector: {}, ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8]}}]}]}}, ["spec.egress[0].to[0] Forbidden", "spec.egress[0].to[0].ipBlock.except[0] Invalid"]]
  update:
    - [{spec: {egress: null}}, {metadata: {generation: 2}}]

- at: /apis/networking.k8s.io/v1/ipaddresses
  name: 192.0.2.9
  object: {spec: {parentRef: {group: a.test, resource: gates, name: g}}}
  row: [gates.a.test/g, AGE]
  create:
    - [{metadata: {name: "2001:DB8::1"}, spec: {parentRef: null}}, [metadata.name Invalid, spec.parentRef Required]]
    - [{metadata: {name: null, generateName: 192.0.2.10}}, {metadata: {name: 192.0.2.10}}]
  update:
    - [{spec: {parentRef: {name: other}}}, [spec.parentRef Invalid]]

- at: /apis/networking.k8s.io/v1/servicecidrs
  object: {spec: {cidrs: ["fd00::/120"]}}
  row: ["fd00::/120", AGE]
  create:
    - [{spec: {cidrs: [10.0.0.1/24]}}, ["spec.cidrs[0] Invalid"]]
    - [{spec: {cidrs: [10.0.0.0/24, 10.1.0.0/24]}}, [spec.cidrs Invalid]]
  update:
    - [{spec: {cidrs: ["fd00::/120", 10.0.0.0/24]}}, {}]
    - [{spec: null}, [spec.cidrs Invalid]]
    - [{spec: {cidrs: ["fd01::/120"]}}, ["spec.cidrs[0] Invalid"]]
