- at: /api/v1/namespaces
  object: {spec: {finalizers: [example.test/tidy]}}
  row: [Active, AGE]
  create:
    - [{}, {spec: {finalizers: [example.test/tidy, kubernetes]}, metadata: {labels: {kubernetes.io/metadata.name: fresh}}}]
    - [{spec: {finalizers: [tidy]}}, [spec.finalizers Invalid]]
    - [{metadata: {name: a.b}}, [metadata.name Invalid]]
  update:
    - [{spec: {finalizers: []}}, {spec: {finalizers: [example.test/tidy, kubernetes]}}]
  status:
    - [{status: {phase: Terminating}}, [status.Phase Invalid]]

- at: /api/v1/namespaces/rules/configmaps
  object: {immutable: true, data: {a: b}, binaryData: {c: ZA==}}
  row: [2, AGE]
  create:
    - [{data: {"a b": c}, binaryData: {"..": ZA==}}, ["binaryData[..] Invalid", "data[a b] Invalid"]]
    - [{data: {c: d}}, ["data[c] Invalid"]]
  update:
    - [{immutable: false, data: {a: c}, binaryData: null}, [binaryData Forbidden, data Forbidden, immutable Forbidden]]
    - [{metadata: {labels: {a: b}}}, {metadata: {labels: {a: b}}}]

- at: /api/v1/namespaces/rules/secrets
  object: {data: {a: Yg==}}
  row: [Opaque, 1, AGE]
  selects: [type=Opaque]
  create:
    - [{stringData: {a: c}}, {data: {a: Yw==}, stringData: null}]
    - [{type: kubernetes.io/tls}, ["data[tls.crt] Required", "data[tls.key] Required"]]
    - [{type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}}, "tls: failed to find any PEM data in certificate input"]
    - [{type: kubernetes.io/basic-auth}, ["data[password] Required", "data[username] Required"]]
    - [{type: kubernetes.io/basic-auth, stringData: {password: ""}}, {}]
    - [{type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ""}}, ["data[ssh-privatekey] Required"]]
    - [{type: kubernetes.io/dockercfg, stringData: {.dockercfg: "[]"}}, ["data[.dockercfg] Invalid"]]
    - [{type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{"}}, ["data[.dockerconfigjson] Invalid"]]
    - [{type: kubernetes.io/service-account-token}, ["metadata.annotations[kubernetes.io/service-account.name] Required"]]
  update:
    - [{metadata: {generateName: UPPER}}, [metadata.generateName Invalid]]
    - [{type: example.test/other}, [type Invalid]]

- at: /api/v1/namespaces/rules/serviceaccounts
  object: {secrets: [{name: a, kind: Secret}]}
  row: [1, AGE]
  create:
    - [{}, {secrets: [{name: a, kind: null}]}]
    - [{metadata: {annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}}, "deprecated in v1.32+"]

- at: /api/v1/namespaces/limits/limitranges
  object: {spec: {limits: [{type: Container, min: {memory: 1Mi}, max: {cpu: "2"}}]}}
  create:
    - [{}, {spec: {limits: [{default: {cpu: "2"}, defaultRequest: {cpu: "2", memory: 1Mi}}]}}]
    - [{metadata: null}, {}]
    - [{spec: {limits: [{type: Pod}, {type: Pod}, {type: Ship}]}}, ["spec.limits[1].type Duplicate", "spec.limits[2].type Invalid"]]
    - [{spec: {limits: [{type: Pod, default: {cpu: "1"}, min: {cpu: "2"}, max: {cpu: "1"}}]}}, ["spec.limits[0].default Forbidden", "spec.limits[0].min[cpu] Invalid"]]
    - [{spec: {limits: [{type: Pod, max: {storage: "1"}}]}}, ["spec.limits[0].max[storage] Invalid"]]
    - [{spec: {limits: [{type: PersistentVolumeClaim}]}}, ["spec.limits[0].limits Required"]]
    - [{spec: {limits: [{type: Pod, min: {cpu: 100m}, max: {cpu: 300m}, maxLimitRequestRatio: {cpu: "3"}}]}}, {}]
    - [{spec: {limits: [{type: Pod, min: {cpu: 100m}, max: {cpu: 300m}, maxLimitRequestRatio: {cpu: 3001m}}]}}, ["spec.limits[0].maxLimitRequestRatio[cpu] Invalid"]]
    - [{spec: {limits: [{type: Container, default: {a.test/gpu: "2"}, defaultRequest: {a.test/gpu: "1"}}]}}, ["spec.limits[0].defaultRequest[a.test/gpu] Invalid"]]

- at: /api/v1/namespaces/limits/resourcequotas
  object: {spec: {hard: {pods: "3", limits.cpu: "2"}, scopes: [Terminating]}}
  reported: {hard: {pods: "3", limits.cpu: "2"}, used: {pods: "1"}}
  row: ["pods: 1/3", "limits.cpu: 0/2", AGE]
  create:
    - [{spec: {hard: {ships: "1", pods: 500m}}}, ["spec.hard[pods] Invalid", "spec.hard[ships] Invalid"]]
    - [{spec: {scopes: [BestEffort]}}, [spec.scopes Invalid]]
    - [{spec: {scopes: [Terminating, NotTerminating]}}, [spec.scopes Invalid]]
    - [{spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In}]}}}, [spec.scopeSelector.matchExpressions.values Required]]
    - [{spec: {scopeSelector: {matchExpressions: [{scopeName: NotBestEffort, operator: DoesNotExist}]}}}, [spec.scopeSelector.matchExpressions.operator Invalid]]
  update:
    - [{spec: {scopes: null}}, [spec.scopes Invalid]]
  status:
    - [{status: {used: {pods: "-1"}}}, ["status.used[pods] Invalid"]]

- at: /api/v1/nodes
  object:
    metadata: {labels: {node-role.kubernetes.io/edge: "", kubernetes.io/role: agent}}
    spec: {podCIDR: 10.1.0.0/24, providerID: a, unschedulable: true}
    status: {capacity: {cpu: "2"}, conditions: [{type: Ready, status: "True"}], addresses: [{type: InternalIP, address: 192.0.2.1}]}
  row: ["Ready,SchedulingDisabled", "agent,edge", AGE, "", 192.0.2.1, <none>, <unknown>, <unknown>, <unknown>]
  selects: [spec.unschedulable=true]
  create:
    - [{spec: {configSource: {}}}, {spec: {podCIDRs: [10.1.0.0/24], configSource: null}, status: {allocatable: {cpu: "2"}}}]
    - [{spec: {podCIDRs: [10.1.0.0/24, 10.2.0.0/24]}}, [spec.podCIDRs Invalid]]
    - [{status: {nodeInfo: {swap: {capacity: 0}}}}, [metadata.nodeSwapStatus.capacity Invalid]]
    - [{spec: {podCIDR: 10.1.0.1/24}}, "is ambiguous in this context"]
    - [{spec: {taints: [{key: a, effect: NoExecute}, {key: a, effect: NoExecute}, {key: b}]}}, ["metadata.taints[1] Duplicate", "metadata.taints[2].effect Required"]]
    - [{metadata: {annotations: {scheduler.alpha.kubernetes.io/taints: x}}}, [metadata.annotations Invalid]]
    - [{metadata: {annotations: {scheduler.alpha.kubernetes.io/preferAvoidPods: x}}}, [metadata.annotations.AvoidPods Invalid]]
  update:
    - [{spec: {podCIDR: 10.2.0.0/24, providerID: b, externalID: c}}, [spec.externalID Forbidden, spec.podCIDRs Forbidden, spec.providerID Forbidden]]
  status:
    - [{status: {nodeInfo: {swap: {capacity: 0}}}}, {}]
    - [{status: {capacity: {pods: 500m}}}, [status.capacity.pods Invalid]]
    - [{status: {addresses: [{type: Hostname, address: a}, {type: Hostname, address: a}]}}, ["status.addresses[1] Duplicate"]]

- at: /api/v1/namespaces/rules/events
  object: {involvedObject: {kind: Pod, name: a, namespace: rules}, reason: Rang, message: " twice ", type: Normal, source: {component: bell, host: h}}
  selects: [involvedObject.name=a, source=bell, reason=Rang]
  create:
    - [{metadata: {name: "Any:Name", finalizers: [mine]}}, {}]
    - [{involvedObject: {namespace: other}}, [involvedObject.namespace Invalid]]
    - [{eventTime: "2020-01-01T00:00:00.000000Z"}, [action Required, reportingComponent Invalid, reportingComponent Required, reportingInstance Required]]
  update:
    - [{message: other}, {message: other}]

- at: /apis/events.k8s.io/v1/namespaces/limits/events
  object: {eventTime: "2020-01-01T00:00:00.000000Z", regarding: {kind: Pod, name: a, namespace: limits}, reason: Rang, action: Ring, type: Normal, reportingController: a.test/bell, reportingInstance: b}
  selects: [regarding.name=a, reportingController=a.test/bell]
  create:
    - [{metadata: {name: "Any:Name"}, type: Odd, deprecatedCount: 1}, [count Invalid, metadata.name Invalid, type Invalid]]
    - [{eventTime: null}, [eventTime Required]]
  update:
    - [{note: other, series: {count: 1}}, [message Invalid, series.count Invalid, series.lastObservedTime Required]]
    - [{series: {count: 2, lastObservedTime: "2020-01-01T00:00:01.000000Z"}}, {series: {count: 2}}]
