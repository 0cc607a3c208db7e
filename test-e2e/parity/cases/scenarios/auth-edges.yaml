# The corners of reviews, impersonation and rules.
shared:
  - &alice {kind: User, name: alice}
  - &ask {POST: "subjectaccessreviews"}

reviews:
  access: {want: [201, 422], wait: false, <<: *ask, body: {spec: $it}, each: [{}, {user: u}, {resourceAttributes: {}}, {user: u, resourceAttributes: {}, nonResourceAttributes: {}}, {groups: ["system:masters"], resourceAttributes: {}}, {groups: ["system:authenticated"], nonResourceAttributes: {path: /api, verb: get}}, {groups: ["system:authenticated"], nonResourceAttributes: {path: /api, verb: GET}}, {user: u, resourceAttributes: {fieldSelector: {}}}, {user: u, resourceAttributes: {labelSelector: {rawSelector: "(("}}}, {user: u, resourceAttributes: {fieldSelector: {rawSelector: a=b, requirements: [{key: a, operator: In, values: [b]}]}}}, {user: u, resourceAttributes: {labelSelector: {requirements: [{key: a, operator: Other}]}}}, {user: u, resourceAttributes: {fieldSelector: {requirements: [{key: a, operator: In, values: [b, c]}]}}}, {user: "system:node:n", groups: ["system:nodes"], resourceAttributes: {verb: list, resource: pods, fieldSelector: {rawSelector: spec.nodeName=n}}}, {user: "system:node:n", groups: ["system:nodes"], resourceAttributes: {verb: list, resource: pods}}]}
  with metadata: {want: [201, 422], wait: false, <<: *ask, body: {metadata: $it, spec: {user: u, resourceAttributes: {}}}, each: [{name: a}, {namespace: a}, {labels: {k: v}}]}
  with a status: {want: 201, <<: *ask, body: {spec: {user: u, resourceAttributes: {}}, status: {allowed: true}}}
  local: {POST: localsubjectaccessreviews, want: 422, body: {spec: $it}, each: [{user: u, resourceAttributes: {}}, {user: u, resourceAttributes: {namespace: other}}, {user: u, nonResourceAttributes: {}}]}
  rules without a namespace: {POST: selfsubjectrulesreviews, want: 400, body: {spec: {}}}
  token: {POST: tokenreviews, want: 201, body: $it, each: [{spec: {token: alice-token, audiences: [other]}}, {spec: {token: alice-token, audiences: ["https://127.0.0.1", other]}}, {spec: {token: a.b.c}}, {metadata: {name: a, namespace: b}, spec: {token: alice-token}}]}
  cannot be listed: {GET: tokenreviews, want: 405}

headers:
  credentials: {POST: selfsubjectreviews, want: [201, 403], wait: false, as: anonymous, body: {}, headers: {Authorization: $it}, each: [Bearer, "Bearer ", "Bearer alice-token more", "BEARER alice-token", "Bearer\talice-token"]}
  impersonation: {POST: selfsubjectreviews, want: [201, 403, 500], wait: false, body: {}, headers: $it, each: [{Impersonate-User: "system:anonymous"}, {Impersonate-User: u, Impersonate-Group: "system:unauthenticated"}, {Impersonate-User: u, Impersonate-Uid: "1", Impersonate-Extra-A%2fB: c}, {Impersonate-Uid: "1"}, {Impersonate-Extra-A: b}, {Impersonate-User: ""}, {Impersonate-User: "system:serviceaccount:a:b"}, {Impersonate-User: "system:serviceaccount:a:b", Impersonate-Group: g}, {Impersonate-User: "system:serviceaccount:A:b"}, {Impersonate-User: u, Impersonate-Group: "a, b"}]}

rules:
  given a role: {POST: roles, body: {metadata: {name: a}, rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [a], verbs: [list, watch, deletecollection, create]}, {apiGroups: ["*"], resources: ["*/status"], verbs: [get]}, {apiGroups: [""], resources: ["pods/*", namespaces], verbs: [get]}, {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, get, update, patch]}]}}
  given its binding: {POST: rolebindings, body: {metadata: {name: a}, roleRef: {kind: Role, name: a}, subjects: [*alice, {kind: ServiceAccount, name: default}]}}
  a list by name: {GET: "cm?fieldSelector=metadata.name=a", as: alice, want: 200}
  read: {GET: $it, want: [200, 403, 404], wait: false, as: alice, each: [cm, "cm?fieldSelector=metadata.name!=a", "cm?fieldSelector=metadata.name=a,metadata.namespace=x", pods/a/status, deploy/a/status, pods/a/log, ns/$ns, ns/$ns/status, ns/default, /apis/none/v1/namespaces/$ns/x/y/status, /apis/none, /none, /logs, /metrics, /openapi/v3/none]}
  a collection by name: {DELETE: "cm?fieldSelector=metadata.name=a", want: 403, as: alice}
  an account of the binding's namespace: {GET: pods/a/status, want: 404, headers: {Impersonate-User: "system:serviceaccount:$ns:default"}}
  grant: {POST: "roles?dryRun=All", want: [201, 403, 422], wait: false, as: alice, body: {metadata: {name: b}, rules: [$it]}, each: [{apiGroups: [apps], resources: [deployments/status], verbs: [get]}, {apiGroups: [""], resources: [pods/log], verbs: [get]}, {apiGroups: [""], resources: [configmaps], verbs: [list]}, {apiGroups: [""], resources: [configmaps], resourceNames: [a, b], verbs: [list]}, {nonResourceURLs: [/api], verbs: [get]}, {verbs: [get]}]}
  given a greater role: {POST: roles, body: {metadata: {name: c}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}}
  only its owners change: {MERGE: roles/c, want: 200, as: alice, body: {metadata: {ownerReferences: [{apiVersion: v1, kind: K, name: n, uid: u}]}}}
  its labels change: {MERGE: roles/c, want: 403, as: alice, body: {metadata: {labels: {k: v}}}}
  a role by update: {PUT: roles/d, want: 403, as: alice, body: {rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}}
  a reference of an unknown kind: {POST: rolebindings, want: 500, as: alice, body: {metadata: {name: b}, roleRef: {kind: Other, name: a}}}

token-requests:
  given a secret: {POST: secrets, body: {metadata: {name: s}}}
  given an account: {POST: sa, body: {metadata: {name: other}}}
  given its pod: {POST: pods, body: {metadata: {name: p}, spec: {serviceAccountName: other, nodeName: nowhere, containers: [{name: c, image: i}]}}}
  request: {POST: sa/default/token, want: [201, 400, 404, 409, 422], wait: false, body: $it, each: [{spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: s}}}, {spec: {boundObjectRef: {kind: Secret, name: s}}}, {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: p}}}, {spec: {boundObjectRef: {apiVersion: v1, kind: Node, name: nowhere}}}, {spec: {boundObjectRef: {apiVersion: v1, kind: Secret}}}, {spec: {expirationSeconds: 4294967297}}, {spec: {audiences: [""]}}, {metadata: {name: other}}, {metadata: {uid: x}}, {metadata: {labels: {k: v}}}]}
  a pod on a missing node: {POST: sa/other/token, want: 201, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: p}}}}
  dry run: {POST: "sa/default/token?dryRun=All", want: 201, body: {}}
