# The corners of the plugins and of policies.
shared:
  - &main {name: main, image: "app:1"}
  - &here {matchLabels: {kubernetes.io/metadata.name: $ns}}
  - &maps {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [configmaps]}
  - &map {POST: "cm?dryRun=All", body: {metadata: {name: a}}}
  - &pod-with {POST: "pods?dryRun=All", body: {metadata: {name: a}, spec: $it}}
  - &bind {POST: validatingadmissionpolicybindings, body: {metadata: {name: $ns}, spec: {policyName: $ns, validationActions: [Deny]}}}
  - &locked {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}

limit-corners:
  given: {POST: limits, body: {metadata: {name: a}, spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: "2"}, min: {memory: 1Mi}}, {type: Pod, max: {cpu: "3"}, min: {cpu: 100m}}]}}}
  given it holds: {POST: "pods?dryRun=All", want: 403, body: {metadata: {name: a}, spec: {containers: [*main]}}}
  pod:
    want: [201, 403]
    wait: false
    <<: *pod-with
    each:
      at the ratio: {containers: [{<<: *main, resources: {requests: {cpu: "1"}, limits: {cpu: "2"}}}]}
      over the ratio: {containers: [{<<: *main, resources: {requests: {cpu: 999m}, limits: {cpu: "2"}}}]}
      zero request: {containers: [{<<: *main, resources: {requests: {cpu: "0"}, limits: {cpu: "2"}}}]}
      sidecar counts: {initContainers: [{name: s, image: s, restartPolicy: Always, resources: {limits: {cpu: "2"}}}], containers: [{<<: *main, resources: {limits: {cpu: "2"}}}]}
      init does not add: {initContainers: [{name: s, image: s, resources: {limits: {cpu: "2"}}}], containers: [{<<: *main, resources: {limits: {cpu: "2"}}}]}
      pod level: {resources: {limits: {cpu: "4"}}, containers: [{<<: *main, resources: {limits: {cpu: "2"}}}]}
  given a pod: {POST: pods, body: {metadata: {name: b}, spec: {containers: [{<<: *main, resources: {requests: {cpu: "1"}, limits: {cpu: "2"}}}]}}}
  resize beyond: {STRATEGIC: pods/b/resize, want: 403, body: {spec: {containers: [{name: main, resources: {limits: {cpu: "3"}}}]}}}

quota-corners:
  given: {POST: quota, body: {metadata: {name: a}, spec: {hard: &hard {requests.example.com/gpu: "1", hugepages-2Mi: 2Mi, limits.ephemeral-storage: 1Gi, count/pods: "5", count/deployments.apps: "0", services.loadbalancers: "0", services.nodeports: "1", gold.storageclass.storage.k8s.io/requests.storage: 1Gi, gpu.deviceclass.resource.k8s.io/devices: "1"}}}}
  given its usage: {MERGE: quota/a/status, body: {status: {hard: *hard, used: {requests.example.com/gpu: "0", hugepages-2Mi: "0", limits.ephemeral-storage: "0", count/pods: "0", count/deployments.apps: "0", services.loadbalancers: "0", services.nodeports: "0", gold.storageclass.storage.k8s.io/requests.storage: "0", gpu.deviceclass.resource.k8s.io/devices: "0"}}}}
  given it holds: {POST: "svc?dryRun=All", want: 403, has: exceeded, body: {metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}}
  container: {POST: "pods?dryRun=All", want: [201, 403], wait: false, body: {metadata: {name: a}, spec: {containers: [{<<: *main, resources: {limits: $it}}]}}, each: [{}, {example.com/gpu: "2"}, {memory: 1Gi, hugepages-2Mi: 4Mi}, {ephemeral-storage: 2Gi}]}
  two node ports: {POST: "svc?dryRun=All", want: 403, body: {metadata: {name: a}, spec: {type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 81}]}}}
  claim: {POST: "pvc?dryRun=All", want: [201, 403], wait: false, body: {metadata: {name: a}, spec: {storageClassName: $it, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}, each: [gold, other]}
  devices: {POST: "resourceclaims?dryRun=All", want: [201, 403], wait: false, body: {metadata: {name: a}, spec: {devices: {requests: [$it]}}}, each: [{name: a, exactly: {deviceClassName: gpu}}, {name: a, exactly: {deviceClassName: gpu, allocationMode: All}}, {name: a, firstAvailable: [{name: x, deviceClassName: gpu, count: 2}, {name: y, deviceClassName: gpu}]}]}
  given a service: {POST: svc, body: {metadata: {name: b}, spec: {ports: [{port: 80}]}}}
  a change of type is charged: {MERGE: svc/b, want: 403, body: {spec: {type: LoadBalancer}}}

account-corners:
  given: {POST: sa, body: {metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}, secrets: [{name: s}], imagePullSecrets: [{name: p}], automountServiceAccountToken: false}}
  given it is known: {POST: "pods?dryRun=All", body: {metadata: {name: a}, spec: {serviceAccountName: strict, containers: [*main]}}}
  pod:
    want: [201, 403]
    wait: false
    <<: *pod-with
    each:
      listed secret: {serviceAccountName: strict, automountServiceAccountToken: true, volumes: [{name: v, secret: {secretName: s}}], containers: [*main]}
      other secret: {serviceAccountName: strict, volumes: [{name: v, secret: {secretName: x}}], containers: [*main]}
      other secret, projected: {serviceAccountName: strict, volumes: [{name: v, projected: {sources: [{secret: {name: x}}]}}], containers: [*main]}
      other secret in the environment: {serviceAccountName: strict, containers: [{<<: *main, envFrom: [{secretRef: {name: x}}]}]}
      other pull secret: {serviceAccountName: strict, imagePullSecrets: [{name: x}], containers: [*main]}
      own mount: {volumes: [{name: v}], containers: [{<<: *main, volumeMounts: [{name: v, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}]}
      own token volume: {volumes: [{name: kube-api-access-mine}], containers: [*main]}
      own priority: {priority: 5, containers: [*main]}
      own preemption: {preemptionPolicy: Never, containers: [*main]}
      overhead without a class: {overhead: {cpu: "1"}, containers: [*main]}
      tolerates one: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}], containers: [*main]}

security-corners:
  given: {MERGE: ns/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted}}}}
  given it holds: {POST: "pods?dryRun=All", want: 403, body: {metadata: {name: a}, spec: {hostPID: true, containers: [*main]}}}
  pod:
    want: [201, 403]
    wait: false
    <<: *pod-with
    each:
      probe host: {containers: [{<<: *main, livenessProbe: {tcpSocket: {host: h, port: 1}}}]}
      engine type: {securityContext: {seLinuxOptions: {type: container_engine_t}}, containers: [{<<: *main, securityContext: *locked}]}
      new sysctls: {securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: "1"}, {name: net/ipv4/tcp_syncookies, value: "1"}]}, containers: [*main]}
      root in a user namespace: {hostUsers: false, securityContext: {runAsUser: 0}, containers: [{<<: *main, securityContext: {procMount: Unmasked}}]}
      Windows: {os: {name: windows}, securityContext: {runAsNonRoot: true}, containers: [*main]}
      many faults: {hostNetwork: true, hostIPC: true, volumes: [{name: a, hostPath: {path: /}}, {name: b, hostPath: {path: /}}], containers: [{<<: *main, ports: [{containerPort: 1}, {containerPort: 2}], securityContext: {privileged: true, capabilities: {add: [NET_ADMIN, CHOWN]}}}, {name: b, image: b, securityContext: {privileged: true, seLinuxOptions: {user: u, type: t}, appArmorProfile: {type: Unconfined}}}]}
      other volumes: {volumes: [{name: a, nfs: {server: s, path: /}}], containers: [{<<: *main, securityContext: {<<: *locked, capabilities: {drop: [all], add: [NET_BIND_SERVICE, CHOWN]}}}]}
  label: {MERGE: "ns/$ns?dryRun=All", want: [200, 422], wait: false, body: {metadata: {labels: $it}}, each: [{pod-security.kubernetes.io/enforce-version: v1.0}, {pod-security.kubernetes.io/enforce-version: v1.99}, {pod-security.kubernetes.io/enforce-version: "1.25"}, {pod-security.kubernetes.io/enforce-version: v1.025}, {pod-security.kubernetes.io/audit: ""}, {pod-security.kubernetes.io/other: x}]}
  given a pod: {POST: pods, body: {metadata: {name: b}, spec: {containers: [*main]}}}
  a privileged debugger: {STRATEGIC: pods/b/ephemeralcontainers, want: 403, body: {spec: {ephemeralContainers: [{name: d, image: d, securityContext: {privileged: true}}]}}}

policy-corners:
  given:
    POST: validatingadmissionpolicies
    body:
      metadata: {name: $ns}
      spec:
        matchConstraints: {namespaceSelector: *here, resourceRules: [*maps], excludeResourceRules: [{<<: *maps, resourceNames: [spared]}]}
        matchConditions: [{name: c, expression: "request.name != 'skipped' && (request.name != 'broken-condition' || object.none)"}]
        variables: [{name: n, expression: request.name}, {name: broken, expression: object.none}, {name: both, expression: "[variables.n, request.operation]"}]
        validations:
          - {expression: "variables.n != 'a'", message: plain}
          - {expression: "variables.n != 'lazy' || variables.broken == 1"}
          - {expression: "variables.n != 'request'", messageExpression: "'%s %s %s %s %s'.format([dyn(request.kind), dyn(request.resource), dyn(request.userInfo), request.dryRun, request.options])"}
          - {expression: "variables.n != 'namespace'", messageExpression: "'%s %s'.format([dyn(namespaceObject.spec), namespaceObject.metadata.labels])"}
          - {expression: "variables.n != 'shape'", messageExpression: "string(has(object.metadata.uid)) + string(has(object.metadata.managedFields)) + string(has(object.data)) + string(oldObject == null) + object.kind"}
          - {expression: "variables.n != 'bad-message'", messageExpression: "string(object.none)", message: fallback}
          - {expression: "variables.n != 'two-lines'", messageExpression: "'a\\nb'"}
          - {expression: "variables.n != 'too-large'", reason: RequestEntityTooLarge}
          - {expression: "variables.n != 'rights' || !authorizer.requestResource.check('create').allowed() || authorizer.serviceAccount('a', 'b').path('/x').check('get').allowed()"}
          - {expression: "!variables.n.startsWith('t')", message: second fault}
  given its binding: *bind
  given it holds: {<<: *map, want: 422}
  name: {POST: "cm?dryRun=All", want: [201, 413, 422], wait: false, body: {metadata: {name: $it}}, each: [spared, skipped, broken-condition, lazy, request, namespace, shape, bad-message, two-lines, too-large, rights, fine]}
  generated name: {POST: "cm?dryRun=All", want: 201, body: {metadata: {generateName: fine-}}}

webhook-corners:
  given:
    POST: mutatingwebhookconfigurations
    body:
      metadata: {name: $ns}
      webhooks:
        - {name: echo.example.test, admissionReviewVersions: [v9, v1beta1], sideEffects: NoneOnDryRun, namespaceSelector: *here, clientConfig: {url: $mock/echo, caBundle: $ca}, rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [configmaps, pods/status, namespaces, events]}]}
        - {name: name.example.test, admissionReviewVersions: [v1], sideEffects: None, namespaceSelector: *here, clientConfig: {url: $mock/echo-name, caBundle: $ca}, rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/scale", pods/binding, serviceaccounts/token, localsubjectaccessreviews, bindings]}, {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps]}]}
  given it holds: {<<: *map, want: 201, has: seen/}
  generated name: {POST: "cm?dryRun=All&fieldValidation=Strict", want: 201, body: {metadata: {generateName: a-}}}
  the namespace itself: {MERGE: "ns/$ns?dryRun=All", want: 200, body: {metadata: {labels: {k: v}}}}
  an event: {POST: "ev?dryRun=All", want: 201, body: {metadata: {name: a}, involvedObject: {namespace: $ns}}}
  given a pod: {POST: pods, body: {metadata: {name: a}, spec: {containers: [*main]}}}
  status: {MERGE: pods/a/status, want: 200, body: {status: {message: m}}}
  binding: {POST: pods/a/binding, want: 403, body: {target: {name: n}}}
  binding by its own resource: {POST: bindings, want: 403, body: {metadata: {name: a}, target: {name: n}}}
  token: {POST: sa/default/token, want: 403, body: {}}
  review: {POST: localsubjectaccessreviews, want: 403, body: {spec: {user: u, resourceAttributes: {namespace: $ns}}}}
  given a controller: {POST: rc, body: {metadata: {name: a}, spec: {template: {metadata: {labels: {k: v}}, spec: {containers: [*main]}}}}}
  scale: {MERGE: rc/a/scale, want: 403, body: {spec: {replicas: 2}}}
  given a map: {POST: cm, body: {metadata: {name: a}}}
  collection: {DELETE: cm, want: 403}
  a missing object: {DELETE: cm/none, want: 404}
