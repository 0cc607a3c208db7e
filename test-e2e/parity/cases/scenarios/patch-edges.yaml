# The corners of each patch type.
shared:
  - &a {name: a, image: a, env: [{name: A, value: "1"}, {name: B, value: "2"}, {name: C, value: "3"}], args: [x], ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}
  - &template {POST: podtemplates, body: {metadata: {name: a, labels: {k: v, a/b: c}, finalizers: [a/1, a/2, a/3]}, template: {spec: {containers: [*a, {name: b, image: b}], volumes: [{name: v, emptyDir: {}}]}}}}

json-corners:
  given: *template
  operation:
    JSONPATCH: "podtemplates/a?dryRun=All"
    want: [0, 200, 422]
    body: [$it]
    each:
      - {op: add, path: /metadata/finalizers/-1, value: a/4}
      - {op: add, path: /metadata/finalizers/3, value: a/4}
      - {op: add, path: /metadata/finalizers/4, value: a/4}
      - {op: add, path: /metadata/finalizers/01, value: a/4}
      - {op: add, path: /metadata/labels/x}
      - {op: add, path: metadata/labels/x, value: y}
      - {op: add, path: /metadata/labels/, value: y}
      - {op: add, path: "", value: {}}
      - {op: remove, path: /metadata/finalizers/-1}
      - {op: remove, path: /metadata/finalizers/-}
      - {op: remove, path: /metadata/labels/a~1b}
      - {op: remove, path: ""}
      - {op: replace, path: /metadata/labels/none, value: y}
      - {op: replace, path: /metadata/finalizers/-1, value: a/4}
      - {op: replace, path: /metadata/finalizers/3, value: a/4}
      - {op: replace, path: /metadata/labels, value: null}
      - {op: replace, path: "", value: {apiVersion: v1, kind: PodTemplate, metadata: {name: a}}}
      - {op: move, from: /metadata/finalizers/0, path: /metadata/finalizers/2}
      - {op: move, from: /metadata/labels, path: /metadata/labels/x}
      - {op: move, from: /metadata/labels/none, path: /metadata/labels/x}
      - {op: copy, from: /metadata/labels/none, path: /metadata/labels/x}
      - {op: copy, from: /metadata/finalizers/0, path: /metadata/finalizers/0}
      - {op: copy, path: /metadata/labels/x}
      - {op: test, path: /metadata/none, value: null}
      - {op: test, path: /metadata/none}
      - {op: test, path: /metadata/none/deeper, value: null}
      - {op: test, path: /metadata/generation, value: 1.0}
      - {op: test, path: /template/metadata, value: {}}
      - {op: ADD, path: /metadata/labels/x, value: y}
      - {path: /metadata/labels/x}
      - null
  body: {JSONPATCH: "podtemplates/a?dryRun=All", want: [200, 400], raw: $it, each: ["null", "[]", "", "[1]"]}
  merge body: {MERGE: "podtemplates/a?dryRun=All", want: [200, 400, 422], raw: $it, each: ["null", "[]", "", "1", '"a"', '{"metadata":{"finalizers":[null]}}', '{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"K","name":"n","uid":"u","controller":null}]}}']}

strategic-corners:
  given: *template
  container:
    STRATEGIC: "podtemplates/a?dryRun=All"
    want: [200, 400, 422, 500]
    body: {template: {spec: {containers: [$it]}}}
    each:
      - {name: a, env: [{name: D, value: "4"}, {name: A, value: "0"}]}
      - {name: a, env: [{name: C}, {name: A}]}
      - {name: a, env: [{name: D, value: "4"}, {name: D, value: "5"}]}
      - {name: a, env: [{name: A, $patch: delete}, {name: A, value: "9"}]}
      - {name: a, env: [{name: A, $patch: replace}]}
      - {name: a, env: [{$patch: merge}]}
      - {name: a, env: [{$patch: delete}]}
      - {name: a, env: []}
      - {name: a, env: [null]}
      - {name: a, env: [x]}
      - {name: a, env: {}}
      - {name: a, $setElementOrder/env: [{name: C}, {name: A}]}
      - {name: a, $setElementOrder/env: [{name: C}, {name: Z}], env: [{name: D}]}
      - {name: a, $setElementOrder/env: [{name: B}, {name: A}], env: [{name: A, value: x}, {name: B, value: y}]}
      - {name: a, $setElementOrder/env: []}
      - {name: a, $setElementOrder/env: x}
      - {name: a, $setElementOrder/args: [y, x], args: [y]}
      - {name: a, $setElementOrder/none: [x]}
      - {name: a, $deleteFromPrimitiveList/args: [x]}
      - {name: a, args: [{$patch: replace}]}
      - {name: a, ports: [{containerPort: 53, $patch: delete}]}
      - {name: a, ports: [{containerPort: 53, name: dns}]}
      - {name: a, ports: [{containerPort: "53"}]}
      - {name: a, $retainKeys: [name, image]}
      - {name: a, $retainKeys: x}
      - {name: a, resources: {$patch: delete}}
      - {name: a, securityContext: {$patch: replace, runAsUser: 1}}
      - {name: a, securityContext: {runAsUser: 1, runAsGroup: null}}
      - {name: c, image: c, env: [{name: A, $patch: delete}], workingDir: null}
      - {name: c, image: c, $setElementOrder/env: [{name: A}], env: [{name: A}]}
      - {name: a, none: {x: 1}}
  object:
    STRATEGIC: "podtemplates/a?dryRun=All"
    want: [200, 400, 422, 500]
    body: $it
    each:
      - {$patch: delete}
      - {$patch: replace}
      - {$patch: other}
      - {metadata: {finalizers: [a/3, a/4, a/1]}}
      - {metadata: {finalizers: [a/4, a/4]}}
      - {metadata: {$deleteFromPrimitiveList/finalizers: [a/2, a/9], finalizers: [a/4]}}
      - {metadata: {$deleteFromPrimitiveList/finalizers: null}}
      - {metadata: {$setElementOrder/finalizers: [a/3, a/1]}}
      - {metadata: {labels: {$patch: replace}}}
      - {metadata: {labels: {$patch: delete}}}
      - {metadata: {annotations: {$patch: delete}}}
      - {metadata: {labels: {k: {x: y}}}}

apply-corners:
  given: {APPLY: "podtemplates/a?fieldManager=m", body: {metadata: {labels: {k: v}, finalizers: [a/1]}, template: {spec: {nodeSelector: {a: b}, containers: [*a]}}}}
  another:
    APPLY: "podtemplates/a?fieldManager=n&dryRun=All"
    want: [200, 400, 409, 422, 500]
    body: $it
    each:
      - {metadata: {labels: null}}
      - {metadata: {labels: {}}}
      - {metadata: {labels: {k: null}}}
      - {metadata: {labels: {j: null}}}
      - {metadata: {finalizers: []}}
      - {metadata: {finalizers: [a/2, a/2]}}
      - {metadata: {finalizers: [null]}}
      - {metadata: {creationTimestamp: null, generation: 5}}
      - {metadata: {creationTimestamp: "2020-01-01T00:00:00Z"}}
      - {metadata: {namespace: other}}
      - {metadata: {managedFields: []}}
      - {metadata: {deletionTimestamp: "2020-01-01T00:00:00Z"}}
      - {template: null}
      - {template: {spec: {nodeSelector: null}}}
      - {template: {spec: {containers: null}}}
      - {template: {spec: {containers: [{name: a, args: null}]}}}
      - {template: {spec: {containers: [{name: a, ports: [{containerPort: 53, name: dns}]}]}}}
      - {template: {spec: {containers: [{name: a, ports: [{containerPort: 53.0, protocol: UDP, name: dns}]}]}}}
      - {template: {spec: {containers: [{name: a, resources: {limits: {cpu: 1}}}]}}}
      - {template: {spec: {containers: [{name: a, resources: {limits: {cpu: x}}}]}}}
      - {template: {spec: {containers: [{name: a, env: [{name: C}, {name: D}, {name: A}]}]}}}
      - {template: {spec: {priority: 1.5}}}
      - {template: {spec: {hostname: ""}}}
      - {kind: ConfigMap}
      - {apiVersion: apps/v1}
  body: {APPLY: "podtemplates/a?fieldManager=n&dryRun=All", want: [200, 400], raw: $it, each: ["", "null", "[]", "{", "apiVersion: v1\nkind: PodTemplate\n", "apiVersion: v1\nkind: PodTemplate\nmetadata: {name: a}\nmetadata: {name: a}\n"]}
  strict: {APPLY: "podtemplates/a?fieldManager=n&dryRun=All&fieldValidation=Strict", want: 400, raw: "apiVersion: v1\nkind: PodTemplate\nmetadata: {name: a}\nmetadata: {name: a}\n"}
  a repeat by update: {JSONPATCH: "podtemplates/a?fieldManager=u", want: 200, body: [{op: add, path: /template/spec/containers/0/env/-, value: {name: A, value: "9"}}]}
  apply beside the repeat: {APPLY: "podtemplates/a?fieldManager=n", want: 200, body: {template: {spec: {containers: [{name: a, env: [{name: D}]}]}}}}
  apply over the repeat: {APPLY: "podtemplates/a?fieldManager=n", want: 409, body: {template: {spec: {containers: [{name: a, env: [{name: A, value: "1"}]}]}}}}
  by force: {APPLY: "podtemplates/a?fieldManager=n&force=true", want: 200, body: {template: {spec: {containers: [{name: a, env: [{name: A, value: "1"}]}]}}}}
  create without a name: {APPLY: "cm/b?fieldManager=m", want: 400, raw: "apiVersion: v1\nkind: ConfigMap\n"}
  create with a version: {APPLY: "cm/c?fieldManager=m", want: 201, body: {metadata: {resourceVersion: "5"}}}
