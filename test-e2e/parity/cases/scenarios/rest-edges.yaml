# The corners of what every kind shares: options, odd JSON, metadata, subresources.
shared:
  - &main {name: main, image: "app:1"}
  - &template {metadata: {labels: {app: a}}, spec: {containers: [*main]}}
  - &deployment {metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: *template}}
  - &map {POST: cm, body: {metadata: {name: a, labels: {tier: "1"}}, data: {k: v}}}

list-options:
  given: *map
  given another: {POST: cm, body: {metadata: {name: b, labels: {tier: "7", example.com/x: ""}}}}
  query: {GET: "cm?$it", want: [200, 400, 422], each: [limit=-1, limit=0, limit=, limit=1.5, "limit=1&limit=2", limit=99999999999999999999, watch=0, watch=false, timeoutSeconds=x, timeoutSeconds=-1, timeout=1, timeout=-1s, allowWatchBookmarks=x, resourceVersion=, resourceVersion=-1, resourceVersion=00, resourceVersionMatch=, resourceVersionMatch=Exact, "resourceVersion=0&resourceVersionMatch=Exact", "resourceVersion=0&limit=1", sendInitialEvents=true, sendInitialEvents=false, continue=, continue=e30, dryRun=x, pretty=x, includeObject=x, export=true]}
  labels: {GET: "cm?labelSelector=$it", want: [200, 400], each: ["tier>1", "tier<7", "tier>x", "tier>-1", "tier>1.5", "tier in ()", "tier in (,)", "tier in (1,,7)", "tier notin (1)", "tier in (1", "tier in 1", "!tier", "!tier=1", "! tier", " tier ", "tier,", ",tier", "tier==", "tier=", "tier!=", "tier===1", "tier=1,tier=7", "example.com/x", "example.com/x=", "in", "in in (in)", "notin=in", "a/b/c", "tier=a b", "tier=(1)", "tier>=1", "=1", "é"]}
  fields: {GET: "cm?fieldSelector=$it", want: [200, 400], each: [metadata.name!=a, metadata.name==a, metadata.name=, "metadata.name=a,", ",", "metadata.name=a,metadata.name=b", " metadata.name=a", "metadata.name= a", 'metadata.name=a\,b', 'metadata.name=a\b', metadata.name=a=b, metadata.name=a/b, metadata.name=.., metadata.namespace=other, metadata.namespace!=, "=a", metadata.name, metadata.uid=1]}
  namespace of a cluster-scoped kind: {GET: "$it?fieldSelector=metadata.namespace=x", want: [200, 400], each: [nodes, pv, ns, clusterroles, csr, resourceslices, crd]}
  name without its prefix: {GET: "$it?fieldSelector=name=x", want: 400, each: [ns, pv, pvc]}
  replicas: {GET: "$it?fieldSelector=status.replicas=9", want: [200, 400], each: [rc, rs, deploy, sts]}
  succeeded: {GET: "$it?fieldSelector=status.successful=9", want: [200, 400], each: [jobs, cj, sts]}
  get: {GET: "cm/a?$it", want: [200, 500], each: [watch=false, resourceVersion=x, labelSelector=((, limit=x, resourceVersionMatch=Exact]}

delete-options:
  given: *map
  query: {DELETE: "cm/a?dryRun=All&$it", want: [200, 400, 409, 422], each: [propagationPolicy=Orphan, propagationPolicy=Foreground, propagationPolicy=, propagationPolicy=x, orphanDependents=true, orphanDependents=x, gracePeriodSeconds=5, gracePeriodSeconds=-1, gracePeriodSeconds=x, uid=x, resourceVersion=1, ignoreStoreReadErrorWithClusterBreakingPotential=true, dryRun=All]}
  body: {DELETE: cm/a, want: [200, 409, 422, 500], body: $it, each: [{dryRun: [All], kind: DeleteOptions}, {dryRun: [All], apiVersion: meta.k8s.io/v1, kind: DeleteOptions}, {dryRun: [All], apiVersion: apps/v1, kind: DeleteOptions}, {dryRun: [All], apiVersion: x/v9, kind: DeleteOptions}, {dryRun: [All], unknown: 1}, {dryRun: All}, {dryRun: [All], preconditions: {}}, {dryRun: [All], preconditions: {uid: ""}}, {dryRun: [All], preconditions: {resourceVersion: ""}}, {dryRun: [All], propagationPolicy: ""}]}
  collection: {DELETE: "cm?dryRun=All&$it", want: [200, 400, 422], each: [limit=1, fieldSelector=metadata.name=a, fieldSelector=x=y, labelSelector=((, resourceVersionMatch=Exact, watch=true, propagationPolicy=Orphan, propagationPolicy=x, continue=x]}
  collection with a precondition: {DELETE: cm, want: 409, body: {preconditions: {uid: x}}}
  collection as a table: {DELETE: "cm?dryRun=All", want: 200, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  as a table: {DELETE: "cm/a?dryRun=All", want: 200, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  as metadata: {DELETE: "cm/a?dryRun=All", want: 200, accept: "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io"}
  across namespaces: {DELETE: "/api/v1/configmaps?dryRun=All&labelSelector=none", want: 405}
  the body overrides the query: {DELETE: "cm/a?dryRun=All", want: 200, body: {}}
  it is gone: {GET: cm/a, want: 404}

odd-json:
  map:
    POST: "cm?dryRun=All"
    want: [201, 400, 422]
    raw: $it
    each:
      null value: '{"metadata":{"name":"a"},"data":{"k":null}}'
      number value: '{"metadata":{"name":"a"},"data":{"k":1}}'
      null bytes: '{"metadata":{"name":"a"},"binaryData":{"k":null}}'
      unpadded base64: '{"metadata":{"name":"a"},"binaryData":{"k":"YQ"}}'
      base64 with a line break: '{"metadata":{"name":"a"},"binaryData":{"k":"YW\nJj"}}'
      base64 with loose bits: '{"metadata":{"name":"a"},"binaryData":{"k":"YR=="}}'
      lone surrogate: '{"metadata":{"name":"a"},"data":{"k":"\ud800x"}}'
      surrogate pair: '{"metadata":{"name":"a"},"data":{"k":"\ud83d\ude00\u2028\u0000"}}'
      trailing text: '{"metadata":{"name":"a"}} x'
      two objects: '{"metadata":{"name":"a"}}{}'
      trailing comma: '{"metadata":{"name":"a"},}'
      null: 'null'
      list: '[]'
      text: '"a"'
      null metadata: '{"metadata":null}'
      metadata twice: '{"metadata":{"name":"a"},"metadata":{"labels":{"k":"v"}}}'
      map twice: '{"metadata":{"name":"a"},"data":{"a":"1"},"data":{"b":"2"}}'
      list twice: '{"metadata":{"name":"a","finalizers":["a/b","a/c"],"finalizers":["a/d"]}}'
      null after a value: '{"metadata":{"name":"a","name":null},"data":{"a":"1"},"data":null}'
      null item: '{"metadata":{"name":"a","finalizers":[null]}}'
      null owner: '{"metadata":{"name":"a","ownerReferences":[null]}}'
      kind alone: '{"kind":"Secret","metadata":{"name":"a"}}'
      version alone: '{"apiVersion":"apps/v1","metadata":{"name":"a"}}'
      unknown version: '{"apiVersion":"v2","kind":"ConfigMap","metadata":{"name":"a"}}'
      slash version: '{"apiVersion":"/v1","kind":"ConfigMap","metadata":{"name":"a"}}'
      malformed version: '{"apiVersion":"a/b/c","kind":"ConfigMap","metadata":{"name":"a"}}'
      numeric kind: '{"kind":1,"metadata":{"name":"a"}}'
      a list kind: '{"apiVersion":"v1","kind":"List","items":[]}'
      escaped key: '{"metad\u0061ta":{"name":"a"}}'
      byte order mark: "\ufeff{\"metadata\":{\"name\":\"a\"}}"
  number: {POST: "leases?dryRun=All", want: [201, 400], raw: '{"metadata":{"name":"a"},"spec":{"leaseTransitions":$it}}', each: ["1.0", "1e1", "2147483648", '"1"', "true", "null", "+1"]}
  fine time: {POST: "leases?dryRun=All", want: [201, 400], body: {metadata: {name: a}, spec: {renewTime: $it}}, each: ["2020-01-02T03:04:05Z", "2020-01-02T03:04:05.1Z", "2020-01-02T03:04:05.123456+02:00", "2020-01-02T03:04:05.1234567Z", "0001-01-01T00:00:00.000000Z", "1969-12-31T23:59:59.500000Z", "", "null"]}
  time: {POST: "ev?dryRun=All", want: [201, 400], body: {metadata: {name: a}, involvedObject: {namespace: $ns}, firstTimestamp: $it}, each: ["2020-01-02T03:04:05.9Z", "2020-01-02T03:04:05,9Z", "2020-01-02t03:04:05z", "2020-01-02 03:04:05Z", "2020-02-30T03:04:05Z", "2020-01-02T03:04:60Z", "2020-01-02T24:00:00Z", "2020-01-02T03:04:05-23:59", "2020-01-02T03:04:05+0200", "0000-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "2020-01-02", 5]}
  quantity: {POST: "quota?dryRun=All", want: [201, 400], body: {metadata: {name: a}, spec: {hard: {cpu: $it}}}, each: [0.1, 1.0e+3, "1e3", "1E", "1e", "1.", ".5", ".", "+", "-0", "0.0Ki", " 1 ", "1 Ki", "1ki", "1K", "1n", "0.1n", "1.0001Ki", "0.5Ki", "9Ei", "8Ei", "1000E", "12345678901234567890", "1e-10", "1e19", "100e-2", "00010", "1024Mi", "1000Ki", "", null, true]}
  port: {POST: "netpol?dryRun=All", want: [201, 400, 422], body: {metadata: {name: a}, spec: {ingress: [{ports: [{port: $it}]}]}}, each: ["80", 80.5, null, true, "", 4294967376, {}]}
  yaml:
    POST: "cm?dryRun=All"
    want: [201, 400, 422]
    type: application/yaml
    raw: $it
    each:
      two documents: "metadata: {name: a}\n---\nmetadata: {name: b}\n"
      leading marker: "---\nmetadata: {name: a}\n...\n"
      empty first document: "---\n---\nmetadata: {name: a}\n"
      comment only: "# nothing\n"
      byte order mark and CRLF: "\ufeffmetadata:\r\n  name: a\r\ndata:\r\n  k: |\r\n    x\r\n    y\r\n"
      keys that are no text: "metadata: {name: a}\ndata: {1: a, true: b, 1.5: c, 0x10: d}\n"
      null key: "metadata: {name: a}\ndata: {~: a}\n"
      date: "metadata: {name: a}\ndata: {k: 2020-01-02}\n"
      tags: "metadata: {name: a}\ndata: {k: !!str 1, j: !!binary YQ==, i: !own x}\n"
      merge: "x: &x {a: b}\nmetadata: {name: a}\ndata: {<<: *x, c: d}\n"
      tab: "metadata:\n\tname: a\n"
      infinity: "metadata: {name: a}\nx: .inf\n"
      sexagesimal: "metadata: {name: a}\ndata: {k: 1:30}\n"
  media type: {POST: "cm?dryRun=All", want: [201, 415], type: $it, raw: '{"metadata":{"name":"a"}}', each: [APPLICATION/JSON, "application/json;", "application/json; stream=watch", "application/*", "*/*", application/cbor, application/apply-patch+yaml, text/yaml, json]}

odd-metadata:
  given: *map
  create: {POST: "cm?dryRun=All", want: [201, 422], body: {metadata: $it}, each: [{name: b, generation: 7}, {name: b, generation: -1}, {name: b, selfLink: /x}, {name: b, deletionGracePeriodSeconds: 3}, {name: b, finalizers: [orphan, orphan]}, {name: b, ownerReferences: [{apiVersion: v1, kind: Event, name: e, uid: u}]}, {name: b, ownerReferences: [{apiVersion: a/b/c, kind: K, name: e, uid: u}]}, {name: b, managedFields: [{}]}, {name: b, managedFields: [{manager: m, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:k": {}}}}]}, {name: b, managedFields: [{manager: m, operation: Other, apiVersion: v1, fieldsType: FieldsV1}]}, {name: b, managedFields: [{manager: m, operation: Update, apiVersion: v9, fieldsType: FieldsV1, fieldsV1: {"f:data": {}}}]}, {name: b, annotations: {Example.COM/a: b}}, {name: b, labels: {Example.COM/a: b}}, {generateName: b.}, {generateName: "-"}]}
  update: {EDIT: "cm/a?dryRun=All", want: [200, 400, 422], body: {metadata: $it}, each: [{generation: 7}, {uid: null}, {namespace: null}, {name: null}, {resourceVersion: "0"}, {resourceVersion: null}, {deletionGracePeriodSeconds: 3}, {generateName: "!"}, {creationTimestamp: null}]}
  patch: {MERGE: "cm/a?dryRun=All", want: [200, 400, 422, 500], body: $it, each: [{metadata: null}, {metadata: {namespace: other}}, {metadata: {namespace: null}}, {metadata: {name: null}}, {metadata: {uid: null}}, {metadata: {resourceVersion: null}}, {metadata: {resourceVersion: "0"}}, {metadata: {resourceVersion: x}}, {kind: Secret}, {kind: null}, {apiVersion: v2}, {data: []}, {metadata: {creationTimestamp: x}}]}
  write options: {MERGE: "cm/a?dryRun=All&$it", want: [200, 422], body: {data: {k: w}}, each: [fieldManager=, "fieldManager=a%0Ab", "fieldManager=é ü", force=false, force=x, fieldValidation=, fieldValidation=strict]}
  agent: {POST: "cm?dryRun=All", want: 201, headers: {User-Agent: $it}, body: {metadata: {name: b}, data: {k: v}}, each: ["", "/1", "a b/c", "x (y)"]}
  path name: {GET: "cm/$it", want: [200, 400, 404], each: [A, "a%20b", "a%25", "a%3Fb", "a/", "a//", "a/status", "a/x/y"]}
  path namespace: {GET: "/api/v1/namespaces/$it/configmaps/a", want: 404, each: [A, a_b]}
  create in an impossible namespace: {POST: "cm@A_B", want: 404, body: {metadata: {name: a}}}
  method: {OPTIONS: $it, want: 405, each: [cm, cm/a, /api, /apis/apps/v1, /version]}
  writing to discovery: {POST: $it, want: [200, 405], body: {}, each: [/api, /api/v1, /apis, /version, /healthz]}
  accept: {GET: cm/a, want: [200, 406], accept: $it, each: ["text/*, application/yaml;q=0.1", "application/json;q=0", "application/json;q=0.1, application/yaml", "application/json;as=Table;v=v1beta1;g=meta.k8s.io", "application/yaml;as=PartialObjectMetadata;v=v1;g=meta.k8s.io", "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io", "application/json;as=Table", "application/json;as=Table;v=v2;g=meta.k8s.io, application/json", "application/json;stream=watch", "application/json;pretty=1", "application/json;sv=v1", "application/cbor, application/json", ""]}

scale:
  given: {POST: deploy, body: *deployment, save: {rv: metadata/resourceVersion}}
  replace: {PUT: "deploy/a/scale?dryRun=All", want: [200, 400, 409, 422], body: $it, each: [{}, {spec: {replicas: -1}}, {spec: {replicas: 3}, status: {replicas: 9}}, {metadata: {uid: x}}, {metadata: {labels: {"!": x}}}, {metadata: {labels: {k: v}}}, {metadata: {resourceVersion: "1"}}, {metadata: {name: b}}, {apiVersion: apps/v1}, {apiVersion: apps/v1beta2}, {apiVersion: apps/v1, kind: Deployment}]}
  merge: {MERGE: "deploy/a/scale?dryRun=All", want: [200, 409, 422], body: $it, each: [{spec: null}, {spec: {replicas: x}}, {metadata: {resourceVersion: "1"}}, {metadata: {uid: x}}, {x: 1}]}
  apply: {APPLY: "deploy/a/scale?fieldManager=m", want: 409, body: {spec: {replicas: 5}}}
  apply by force: {APPLY: "deploy/a/scale?fieldManager=m&force=true", want: 200, body: {spec: {replicas: 5}}}
  give it up: {APPLY: "deploy/a/scale?fieldManager=m", want: 200, body: {}}
  the parent: {GET: deploy/a, want: 200}
  table: {GET: deploy/a/scale, want: 200, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  missing parent: {PUT: deploy/b/scale, want: 404, body: {}}
  missing parent by apply: {APPLY: "deploy/b/scale?fieldManager=m", want: 404, body: {spec: {replicas: 1}}}
  status as a table: {GET: deploy/a/status, want: 200, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  status sets metadata: {MERGE: deploy/a/status, want: 200, body: {metadata: {labels: {k: v}, annotations: {k: v}, finalizers: [a/b], generation: 9}}}

lingering:
  given: {POST: deploy, body: {<<: *deployment, metadata: {name: a, finalizers: [example.com/a]}}}
  deletion raises the generation: {DELETE: deploy/a, want: 200}
  but only once: {DELETE: deploy/a, want: 200, body: {propagationPolicy: Foreground}}
  a dry run of the release: {MERGE: "deploy/a?dryRun=All", want: 200, body: {metadata: {finalizers: null}}}
  release through the status: {MERGE: deploy/a/status, want: 200, body: {metadata: {finalizers: null}}}
  what is left: {GET: deploy/a, want: 404}
  given a map: {APPLY: "cm/a?fieldManager=m", body: {metadata: {finalizers: [example.com/a]}, data: {k: v}}}
  given its deletion: {DELETE: cm/a}
  release by apply, with a change: {APPLY: "cm/a?fieldManager=m", want: 200, body: {data: {k: w}}}
  apply makes it anew: {APPLY: "cm/a?fieldManager=m", want: 201, body: {data: {k: w}}}

create-by-update:
  lease: {PUT: "leases/a?dryRun=All", want: [201, 409], body: {metadata: $it}, each: [{resourceVersion: "5"}, {uid: x}, {generateName: x}]}
  kinds: {PUT: "$it/a?dryRun=All", want: [201, 404], body: {}, each: [ep, limits, roles, sa, cm, endpointslices, secrets]}
  patch: {MERGE: leases/a, want: 404, body: {}}
