# Rules of single kinds that take several fields or several steps to reach.
shared:
  - &main {name: main, image: "app:1"}
  - &pod {metadata: {name: a}, spec: {containers: [*main]}}
  - &once {spec: {restartPolicy: Never, containers: [*main]}}
  - &table "application/json;as=Table;v=v1;g=meta.k8s.io"
  - &t1 "2020-01-01T00:00:00Z"
  - &t2 "2020-01-02T00:00:00Z"

job-status:
  given: {POST: jobs, body: {metadata: {name: a}, spec: {template: *once}}}
  given a suspension: {MERGE: jobs/a/status, body: {status: {startTime: *t1, conditions: [{type: Suspended, status: "True"}]}}}
  the start is fixed: {MERGE: jobs/a/status, want: 422, body: {status: {startTime: *t2}}}
  except on resuming: {MERGE: jobs/a/status, want: 200, body: {status: {startTime: *t2, conditions: [{type: Suspended, status: "False"}]}}}
  given nothing to do: {POST: jobs, body: {metadata: {name: b}, spec: {suspend: true, completions: 0, template: *once}}}
  it ends without a start: {MERGE: jobs/b/status, want: 200, body: {status: {completionTime: *t1, conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}}
  given indexes: {POST: jobs, body: {metadata: {name: c}, spec: {completionMode: Indexed, completions: 5, parallelism: 5, backoffLimitPerIndex: 1, template: *once}}}
  given progress: {MERGE: jobs/c/status, body: {status: {succeeded: 3, completedIndexes: "0,3-4", failedIndexes: "1"}}}
  given fewer: {MERGE: jobs/c, body: {spec: {completions: 2, parallelism: 2}}}
  stale indexes: {MERGE: "jobs/c/status?dryRun=All", want: [200, 422], body: {status: $it}, each: [{active: 1}, {succeeded: 1}, {completedIndexes: "0,3"}, {failedIndexes: "0"}, {failedIndexes: ""}]}

pod-defaults:
  spec:
    POST: "pods?dryRun=All"
    want: [201, 422]
    body: {metadata: {name: a, labels: {k: v}}, spec: $it}
    each:
      old account field: {serviceAccount: default, containers: [*main]}
      both account fields: {serviceAccount: other, serviceAccountName: default, containers: [*main]}
      host network: {hostNetwork: true, initContainers: [{name: i, image: i, ports: [{containerPort: 1}]}], containers: [{<<: *main, ports: [{containerPort: 80}]}]}
      negative grace: {terminationGracePeriodSeconds: -5, containers: [*main]}
      tiny amounts: {containers: [{<<: *main, resources: {limits: {cpu: "0.0001", memory: 100m}}}]}
      zero amounts: {containers: [{<<: *main, resources: {limits: {cpu: "0", memory: "0"}}}]}
      empty pod resources: {resources: {}, containers: [{<<: *main, resources: {limits: {cpu: "1", memory: 1Gi}}}]}
      pod limits: {resources: {limits: {cpu: "2", memory: 2Gi}}, containers: [{<<: *main, resources: {requests: {cpu: "1"}}}]}
      pod requests: {resources: {requests: {cpu: "2"}}, containers: [{<<: *main, resources: {limits: {memory: 1Gi}}}]}
      pod huge pages: {resources: {limits: {memory: 2Gi}}, containers: [{<<: *main, resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi}}}]}
      pod requests and huge pages: {resources: {requests: {memory: 2Gi}}, containers: [{<<: *main, resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi}}}]}
      sidecars add up: {resources: {limits: {cpu: "9"}}, initContainers: [{name: s, image: s, restartPolicy: Always, resources: {requests: {cpu: "1"}}}, {name: i, image: i, resources: {requests: {cpu: "3"}}}], containers: [{<<: *main, resources: {requests: {cpu: "2"}}}]}
      volume without a source: {volumes: [{name: v}], containers: [*main]}
      image volume: {volumes: [{name: v, image: {reference: x}}], containers: [{<<: *main, volumeMounts: [{name: v, mountPath: /v}]}]}
      image volume with a second source: {volumes: [{name: v, image: {reference: x}, emptyDir: {}}], containers: [*main]}
      restart rules: {initContainers: [{name: i, image: i, restartPolicy: Never}], containers: [{<<: *main, restartPolicy: Always}]}
      stop signal: {containers: [{<<: *main, lifecycle: {stopSignal: SIGTERM}}]}
      empty lifecycle: {containers: [{<<: *main, lifecycle: {}}]}
      file variable: {containers: [{<<: *main, env: [{name: A, valueFrom: {fileKeyRef: {key: k, path: p, volumeName: v}}}]}]}
      trust bundle: {volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {name: n, path: p}}]}}], containers: [*main]}
      overlapping files: {volumes: [{name: v, configMap: {name: m, items: [{key: a, path: x/a}, {key: b, path: x/b}, {key: c, path: x}]}}], containers: [*main]}
      tolerates everything: {tolerations: [{operator: Exists}], containers: [*main]}
      sysctls with slashes: {hostIPC: true, hostNetwork: true, securityContext: {sysctls: [{name: net/ipv4/x, value: "1"}, {name: kernel.shm_next_id, value: "1"}, {name: kernel/sem, value: "1"}, {name: fs.mqueue.x, value: "1"}]}, containers: [*main]}
  pull policy: {POST: "pods?dryRun=All", want: 201, pick: spec/containers, body: {metadata: {name: a}, spec: {containers: [{name: c, image: $it}]}}, each: [a, "a:latest", "A", "a:", "host:5000/a", "Host/a", "a@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "a:latest@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "a:latest@sha256:01", "a//b", "a__b", "a___b", "[::1]:5000/a", 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef]}
  old annotations: {POST: "pods?dryRun=All", want: [201, 422], body: {<<: *pod, metadata: {name: a, annotations: $it}}, each: [{pod.beta.kubernetes.io/init-containers: x}, {pod.alpha.kubernetes.io/init-container-statuses: x, k: v}, {controller.kubernetes.io/pod-deletion-cost: "-0"}, {controller.kubernetes.io/pod-deletion-cost: ""}]}

pod-subresources:
  given: {POST: pods, body: {metadata: {name: a}, spec: {initContainers: [{name: side, image: s, restartPolicy: Always, resources: {requests: {cpu: "1"}}}], containers: [{<<: *main, resources: {requests: {cpu: "1"}}}]}}}
  resize: {STRATEGIC: "pods/a/resize?dryRun=All", want: [200, 422], body: {spec: {containers: [$it]}}, each: [{name: main, resources: {limits: {cpu: "2"}}}, {name: main, resources: {limits: {ephemeral-storage: 1Gi}}}, {name: main, resources: {requests: {ephemeral-storage: 1Gi}}}, {name: main, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}, {name: more, image: m}]}
  another sidecar: {STRATEGIC: "pods/a/resize?dryRun=All", want: 422, body: {spec: {initContainers: [{name: more, image: m}]}}}
  resize by apply: {APPLY: "pods/a/resize?fieldManager=m&force=true", want: 200, body: {metadata: {labels: {k: v}}, spec: {hostname: h, containers: [{name: main, image: other, resources: {requests: {cpu: "2"}}}]}}}
  debug by apply: {APPLY: "pods/a/ephemeralcontainers?fieldManager=d", want: 200, body: {metadata: {labels: {j: v}}, spec: {subdomain: s, ephemeralContainers: [{name: debug, image: d}]}}}
  debug by patch: {STRATEGIC: "pods/a/ephemeralcontainers?fieldManager=e", want: 200, body: {metadata: {labels: {i: v}}, spec: {activeDeadlineSeconds: 4, ephemeralContainers: [{name: second, image: d}]}}}
  addresses: {MERGE: "pods/a/status?dryRun=All", want: [200, 422], body: {status: $it}, each: [{podIP: 10.0.0.1}, {podIPs: [{ip: 10.0.0.1}]}, {podIP: 10.0.0.2, podIPs: [{ip: 10.0.0.1}, {ip: "fd00::1"}]}, {hostIP: 10.0.0.1}, {hostIPs: [{ip: 10.0.0.1}]}, {podIP: 010.0.0.1}, {podIPs: [{ip: 10.0.0.1}, {ip: 10.0.0.1}]}]}
  given a nomination: {MERGE: pods/a/status, body: {status: {nominatedNodeName: other}}}
  binding with labels: {POST: pods/a/binding, want: 201, body: {metadata: {labels: {topology.kubernetes.io/zone: z, k: w}, annotations: {k: v}}, target: {name: node}}}
  after the binding: {GET: pods/a, want: 200}
  eviction: {POST: "pods/a/eviction?dryRun=All", want: [201, 400, 409, 422, 500], body: $it, each: [{apiVersion: policy/v1beta1}, {apiVersion: v1}, {deleteOptions: {dryRun: [All]}}, {deleteOptions: {dryRun: [x]}}, {deleteOptions: {preconditions: {uid: x}}}, {deleteOptions: {preconditions: {resourceVersion: "1"}}}, {deleteOptions: {propagationPolicy: x}}, {metadata: {namespace: other}}]}
  evict with a grace period: {POST: pods/a/eviction, want: 201, body: {deleteOptions: {gracePeriodSeconds: 7}}}
  after the eviction: {GET: pods/a, want: 200}

pod-table:
  given: {POST: pods, body: {metadata: {name: a}, spec: {readinessGates: [{conditionType: a/b}], initContainers: [{name: side, image: s, restartPolicy: Always}, {name: init, image: i}], containers: [*main, {name: second, image: s}]}}}
  status:
    MERGE: "pods/a/status?dryRun=All"
    want: 200
    accept: *table
    pick: rows/0/cells
    body: {status: $it}
    each:
      reason: {phase: Failed, reason: Evicted}
      gated: {conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated}]}
      sidecar starts: {initContainerStatuses: [{name: side, state: {waiting: {reason: PodInitializing}}}]}
      init waits: {initContainerStatuses: [{name: side, started: true, ready: true, restartCount: 2}, {name: init, restartCount: 3, state: {waiting: {reason: ErrImagePull}}}]}
      init is killed: {initContainerStatuses: [{name: side, started: true}, {name: init, state: {terminated: {exitCode: 137, signal: 9}}}]}
      init fails: {initContainerStatuses: [{name: side, state: {terminated: {exitCode: 2}}}]}
      one has finished: {phase: Running, conditions: [{type: Ready, status: "False"}, {type: a/b, status: "True"}], containerStatuses: [{name: main, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: second, ready: true, state: {running: {}}}]}
      one has finished and one failed: {phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: second, state: {terminated: {exitCode: 1, reason: Error}}}]}
      crashes: {phase: Running, podIP: 10.0.0.1, nominatedNodeName: n, conditions: [{type: Initialized, status: "True"}], initContainerStatuses: [{name: side, restartCount: 1}], containerStatuses: [{name: main, restartCount: 4, lastState: {terminated: {exitCode: 1, finishedAt: *t1}}, state: {waiting: {reason: CrashLoopBackOff}}}]}

services:
  create:
    POST: "svc?dryRun=All"
    want: [201, 422, 500]
    body: {metadata: {name: a}, spec: $it}
    each:
      headless: {clusterIP: None}
      headless with a selector: {clusterIP: None, selector: {k: v}, ipFamilyPolicy: PreferDualStack}
      headless of another family: {clusterIP: None, ipFamilies: [IPv6], ipFamilyPolicy: SingleStack}
      plural alone: {clusterIPs: [None]}
      headless node port: {clusterIP: None, type: NodePort, ports: [{port: 80}]}
      external name with more: {type: ExternalName, externalName: a.example., ports: [{port: 80}], externalIPs: [192.0.2.1], internalTrafficPolicy: Local}
      external address: {ports: [{port: 80, targetPort: ""}], externalIPs: [192.0.2.1]}
      affinity left over: {ports: [{port: 80}], sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}}
      affinity: {ports: [{port: 80}], sessionAffinity: ClientIP, sessionAffinityConfig: {}}
      local balancer: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}
      health port out of range: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 80, ports: [{port: 80}]}
      health port is a node port: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30071, ports: [{port: 80, nodePort: 30071}]}
      two protocols: {type: NodePort, ports: [{name: a, port: 53, protocol: UDP}, {name: b, port: 53, nodePort: 30072}]}
      one node port for two ports: {type: NodePort, ports: [{name: a, port: 1, protocol: UDP, nodePort: 30073}, {name: b, port: 2, nodePort: 30073}]}
      network address: {clusterIP: 127.96.0.0, ports: [{port: 80}]}
      broadcast address: {clusterIP: 127.96.255.255, ports: [{port: 80}]}
      address with zeros: {clusterIP: 127.096.0.77, ports: [{port: 80}]}
      second family: {ipFamilies: [IPv4, IPv6], ipFamilyPolicy: PreferDualStack, ports: [{port: 80}]}
  given: {POST: svc, body: {metadata: {name: b}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 80}]}}}
  given a balancer: {MERGE: svc/b/status, body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: a.example}]}}}}
  update: {MERGE: "svc/b?dryRun=All", want: [200, 422], body: {spec: $it}, each: [{type: NodePort}, {type: ClusterIP}, {externalTrafficPolicy: Cluster}, {allocateLoadBalancerNodePorts: false, ports: [{name: a, port: 80}]}, {ports: [{name: b, port: 80}]}, {clusterIP: null}, {clusterIPs: null}, {clusterIP: None, clusterIPs: [None]}, {ipFamilies: null, ipFamilyPolicy: null}, {ipFamilyPolicy: RequireDualStack}, {ipFamilyPolicy: PreferDualStack}, {healthCheckNodePort: null}, {type: ExternalName, externalName: a, clusterIP: ""}]}
  delete them all: {DELETE: svc, want: 200}

secrets:
  create: {POST: secrets, want: 201, body: {metadata: {name: a}, immutable: true, data: {a: YQ==, b: Yg==}, stringData: {b: c, e: ""}}}
  the same by text: {MERGE: secrets/a, want: 200, body: {stringData: {a: a}}}
  a change by text: {MERGE: secrets/a, want: 422, body: {stringData: {a: b}}}
  an empty value as null: {EDIT: secrets/a, want: 200, body: {data: {e: ""}}}

claims:
  given: {POST: pvc, body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
  unbound: {MERGE: "pvc/a?dryRun=All", want: [200, 422], body: {spec: $it}, each: [{volumeName: v}, {storageClassName: c}, {volumeAttributesClassName: c}, {resources: {requests: {storage: 1024Mi}}}, {dataSource: {kind: Other, name: x}}]}
  given a binding: {MERGE: pvc/a/status, body: {status: {phase: Bound, capacity: {storage: 500Mi}}}}
  bound: {MERGE: "pvc/a?dryRun=All", want: [200, 422], body: {spec: $it}, each: [{volumeAttributesClassName: c}, {resources: {requests: {storage: 600Mi}}}, {resources: {requests: {storage: 500Mi}}}, {resources: {requests: null}}, {resources: {limits: {storage: 2Gi}}}]}
  the phase comes back: {MERGE: pvc/a/status, want: 200, body: {status: {phase: null}}}

workload-defaults:
  controller takes the template's labels: {POST: "rc?dryRun=All", want: 201, body: {metadata: {name: a}, spec: {template: {metadata: {labels: {k: v}}, spec: {containers: [*main]}}}}}
  job takes them too: {POST: "jobs?dryRun=All", want: 201, body: {metadata: {name: a}, spec: {parallelism: 2, template: {<<: *once, metadata: {labels: {k: v}}}}}}
  job with the same labels: {POST: "jobs?dryRun=All", want: 201, body: {metadata: {name: a, labels: {k: v}}, spec: {template: {<<: *once, metadata: {labels: {k: v}}}}}}
  failure policy: {POST: "jobs?dryRun=All", want: 201, body: {metadata: {name: a}, spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: *once}}}
  time zone: {POST: "cj?dryRun=All", want: [201, 422], body: {metadata: {name: a}, spec: {schedule: "@daily", timeZone: $it, jobTemplate: {spec: {template: *once}}}}, each: [UTC, utc, Etc/GMT+5, US/Pacific, Europe/../Europe/Paris, Europe/Paris/, Factory, "-x"]}
  limit range: {POST: "limits?dryRun=All", want: 201, body: {metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: "0.0015"}, min: {memory: 1Mi}}, {type: Pod, max: {cpu: "2"}}]}}}
  node: {POST: "nodes?dryRun=All", want: 201, body: {metadata: {name: $ns}, spec: $it, status: {capacity: {cpu: "0.0001"}}}, each: [{podCIDR: 10.0.0.0/24}, {podCIDRs: [10.0.0.0/24]}, {podCIDR: 10.1.0.0/24, podCIDRs: [10.0.0.0/24, "fd00::/64"]}, {podCIDR: 10.0.0.1/24}]}
  network policy: {POST: "netpol?dryRun=All", want: 201, body: {metadata: {name: a}, spec: $it}, each: [{egress: []}, {egress: [{}]}]}
  budget selectors: {POST: "pdb?dryRun=All", want: 201, body: {metadata: {name: a}, spec: {selector: $it}}, each: [{}, {matchExpressions: [{key: pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match, operator: Exists}]}]}
  generated namespace: {POST: "ns?dryRun=All", want: 201, body: {metadata: {generateName: $ns-}}, pick: metadata/managedFields}
