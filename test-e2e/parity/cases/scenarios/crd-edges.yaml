# The corners of schemas and definitions that crd.yaml leaves out.
shared:
  - &text {type: string}
  - &int {type: integer}
  - &open {x-kubernetes-preserve-unknown-fields: true}
  - &embedded {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  - &try {POST: "things?dryRun=All", body: {metadata: {name: a}, spec: $it}}
  - &accepted {<<: *try, want: 201}
  - &refused {<<: *try, want: 422}

odd-schemas:
  accepted:
    TRYCRD: {properties: {f: $it}}
    want: 201
    each:
      null default: {type: string, default: null, enum: [a, null]}
      default under additional properties is not checked: {type: object, additionalProperties: {type: integer, default: a}}
      int or string default is not checked: {x-kubernetes-int-or-string: true, default: true}
      closed inside a junctor: {type: object, not: {additionalProperties: false}}
      undeclared inside a nested junctor: {type: object, anyOf: [{properties: {a: {minimum: 1}}}]}
      int or string in all of: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [*int, *text]}, {minimum: 1}]}
      default in embedded metadata: {<<: *embedded, properties: {metadata: {type: object, default: {name: a, unknown: 1}}}}
      go patterns: {type: string, pattern: '^[[:alpha:][\]]{,2}\Q.*\E\z'}
  refused:
    TRYCRD: {properties: {f: $it}}
    want: 422
    each:
      schema keyword: {type: string, $schema: x}
      id: {type: string, id: x}
      definitions: {type: object, definitions: {a: {type: colour}}}
      dependencies: {type: object, dependencies: {a: [b]}}
      additional items: {type: array, items: *text, additionalItems: false}
      int or string preserved: {x-kubernetes-int-or-string: true, <<: *open}
      int or string reversed: {x-kubernetes-int-or-string: true, anyOf: [*text, *int]}
      metadata inside a junctor: {type: object, allOf: [{properties: {metadata: {}}}]}
      rule inside a junctor: {type: object, allOf: [{x-kubernetes-validations: [{rule: "true"}]}]}
      embedded map: {<<: *embedded, additionalProperties: *text}
      embedded kind: {<<: *embedded, properties: {kind: *int, metadata: *text}}
      embedded in metadata: {<<: *embedded, properties: {metadata: {type: object, properties: {a: *embedded}}}}
      embedded default without a type: {<<: *embedded, default: {metadata: {name: a/b}}}
      embedded default of the wrong shape: {<<: *embedded, default: {apiVersion: v1, kind: A, metadata: 1}}
      bad label by default: {<<: *embedded, properties: {metadata: {type: object, properties: {labels: {type: object, additionalProperties: *text, default: {"a b": c}}}}}}
      default item: {type: array, items: *int, default: [1, a]}
      default against a format: {type: integer, format: int32, default: 1.5}
      default against a junctor: {type: integer, default: 1, not: {minimum: 0}}
      null in a default: {type: object, properties: {a: *int}, default: {a: null}}
      nullable set items: {type: array, x-kubernetes-list-type: set, items: {type: string, nullable: true}}
      repeated keys: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k, k, l], items: {type: object, required: [k], properties: {k: {type: object}}}}
      keys without a type: {type: array, x-kubernetes-list-map-keys: [k], items: *text}
      rule on an untyped field: {<<: *open, x-kubernetes-validations: [{rule: "true"}]}
      rule with a break: {type: integer, x-kubernetes-validations: [{rule: "self > 0 ||\nself < 0"}]}
      rule in an unbounded list: {type: array, items: {type: string, x-kubernetes-validations: [{rule: "self.contains('a string')"}]}}
      costly message: {type: integer, x-kubernetes-validations: [{rule: "true", messageExpression: "'a' + string(self)"}]}
  refused root:
    TRYCRD: {}
    version: {schema: {openAPIV3Schema: $it}}
    want: 422
    each:
      nullable: {nullable: true}
      a string: {type: string}
      a map: {additionalProperties: true}
      undeclared inside a junctor: {anyOf: [{properties: {a: {minimum: 1}}}, {items: {minimum: 1}}]}
      described metadata: {properties: {metadata: {type: object, description: text}}}
      default name: {properties: {metadata: {type: object, properties: {name: {type: string, default: a}}}, kind: {type: string, default: Thing}}}

odd-values:
  given:
    CRD:
      properties:
        half: {type: number, multipleOf: 0.5}
        tenth: {type: number, multipleOf: 0.1, maximum: 1.5}
        i: {type: integer, enum: [1, 2]}
        big: *int
        at: {type: string, format: date}
        bytes: {type: string, format: byte}
        ip: {type: string, format: ipv6}
        mail: {type: string, format: email}
        host: {type: string, format: hostname}
        short: {type: string, format: k8s-short-name}
        maybe: {type: string, nullable: true, enum: [a]}
        any: {type: object, additionalProperties: true}
        none: {type: object, additionalProperties: false}
        free: *open
        frees: {type: array, <<: *open, items: {type: object, properties: {closed: {type: object}}}}
        sets: {type: object, additionalProperties: {type: array, x-kubernetes-list-type: set, items: {type: number}}}
        few: {type: object, minProperties: 1, maxProperties: 2, additionalProperties: {type: array, minItems: 1, items: *int}}
        either: {type: object, properties: {a: *int, b: *int}, anyOf: [{required: [c]}, {required: [d], properties: {a: {minimum: 5}}}]}
        inner: *embedded
  accepted:
    <<: *accepted
    each: [{half: 1.5}, {tenth: 0.3}, {tenth: 1.1}, {short: a.b}, {any: {a: {b: 1}, c: [{d: 1}], e: null}}, {free: null}, {frees: [{a: 1, closed: {b: 1}}]},
           {mail: '"a b"@c'}, {mail: "a@b (c)"}, {mail: "<a@[192.0.2.1]>"}, {host: a-b}, {host: é.example}, {ip: "::ffff:1.2.3.4"},
           {inner: {apiVersion: v1, kind: A, metadata: {creationTimestamp: null, labels: {}}}}, {inner: {apiVersion: v1, kind: A, metadata: null}}]
  refused:
    <<: *refused
    each: [{half: 2}, {tenth: 0.25}, {tenth: 1.6}, {i: 1.5}, {big: 9223372036854775808}, {at: 1}, {at: {}}, {at: true}, {bytes: ""}, {maybe: null}, {none: {a: 1}},
           {sets: {a.b: [1, 1.5, 1.5]}}, {few: {}}, {few: {a: [], b: [x], c: [1]}}, {either: {a: 1}}, {mail: "a..b@c"}, {mail: "a@b, c@d"}, {host: ab-c}, {host: a.b},
           {ip: "fe80::1%eth0"}, {inner: {apiVersion: "", kind: "a b", metadata: {namespace: A, generateName: a/, finalizers: ["a b"]}}}]
  malformed: {<<: *try, want: 400, each: [{inner: {kind: 1}}, {inner: {metadata: {labels: 1}}}]}
  unqualified finalizer: {POST: things, want: 201, body: {metadata: {name: a, finalizers: [plain]}}}
  malformed by patch: {MERGE: things/a, want: 422, body: {spec: {inner: {kind: 1}}}}
  malformed by apply: {APPLY: "things/a?fieldManager=one", want: 500, body: {spec: {inner: {kind: 1}}}}
  unknown by apply: {APPLY: "things/a?fieldManager=one", want: 500, body: {spec: {unknown: 1}}}
  another kind by patch: {MERGE: things/a, want: 422, body: {kind: Other}}
  unknown subresource: {GET: things/a/other, want: 404}
  across namespaces: {GET: things@all/a, want: 404}

odd-scale:
  given:
    CRD: *open
    version:
      subresources: {scale: {specReplicasPath: .spec.a.size, statusReplicasPath: .status.size, labelSelectorPath: .spec.selector}}
  refused: {<<: *refused, each: [{a: 1}, {a: {size: x}}, {a: {size: null}}, {a: {size: 2147483648}}, {selector: 1}]}
  given an object: {POST: things, body: {metadata: {name: a}, spec: {selector: a=b}}}
  no replicas given: {MERGE: things/a/scale, want: 400, body: {metadata: {labels: {a: b}}}}
  negative: {MERGE: things/a/scale, want: 422, body: {spec: {replicas: -1}}}
  replace: {PUT: things/a/scale, want: 200, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a}, spec: {replicas: 2}}}
  table: {GET: things/a/scale, accept: table, want: 200}
  strategic: {STRATEGIC: things/a/scale, want: 415, body: {spec: {replicas: 3}}}
  parent: {GET: things/a, want: 200}

published-forms:
  exclusive: true
  given:
    CRD:
      required: [maybe, size]
      properties:
        size: {type: integer, default: 1, example: 2, format: int32, not: {enum: [3]}}
        maybe: {type: array, nullable: true, items: *text}
        either: {x-kubernetes-int-or-string: true, anyOf: [{minimum: 1}]}
        free: {type: object, <<: *open, properties: {a: *text}}
        inner: *embedded
        closed: {type: object, x-kubernetes-embedded-resource: true, properties: {a: *text}, x-kubernetes-validations: [{rule: "true"}]}
    version: {selectableFields: [{jsonPath: .spec.size}]}
  v3: {GET: /openapi/v3/apis/$group/v1, want: 200, pick: components/schemas/test.example.$ns.v1.Thing/$it, wait: true, each: &parts
    [x-kubernetes-selectable-fields, properties/spec/required, properties/spec/properties/size, properties/spec/properties/maybe, properties/spec/properties/either,
     properties/spec/properties/free, properties/spec/properties/closed/required]}
  v3 of an open resource: {GET: /openapi/v3/apis/$group/v1, want: 200, pick: components/schemas/test.example.$ns.v1.Thing/properties/spec/properties/inner/required}
  v2: {GET: /openapi/v2, want: 200, has: test.example.$ns.v1.Thing, pick: definitions/test.example.$ns.v1.Thing/$it, wait: true, each: *parts}

terminating:
  given: {CRD: *open, version: {subresources: {status: {}}}}
  given a held object: {POST: things, body: {metadata: {name: held, finalizers: [example.test/hold]}}}
  delete: {DELETE: "crd/things.$group?propagationPolicy=Foreground", want: 200, lacks: foregroundDeletion}
  given it has begun: {GET: things/held, has: deletionTimestamp, wait: true}
  fewer verbs: {GET: /apis/$group/v1, want: 200, has: '["delete","deletecollection","get","list","watch"]', wait: true}
  no create by apply: {APPLY: "things/late?fieldManager=one", want: 403, body: {}}
  delete again: {DELETE: crd/things.$group, want: 200, pick: metadata/finalizers}

odd-bundle:
  exclusive: true
  given:
    CRD: {}
    wait: false
    spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: $mock/convert, caBundle: Cg==}}}}
  is not established: {GET: crd/things.$group, want: 200, has: InvalidCABundle, pick: status, wait: true}
  given a good bundle: {MERGE: crd/things.$group, body: {spec: {conversion: {webhook: {clientConfig: {caBundle: $ca}}}}}}
  is established: {GET: crd/things.$group, want: 200, has: InitialNamesAccepted, pick: status, wait: true}
  cannot go back: {MERGE: crd/things.$group, want: 422, body: {spec: {conversion: {webhook: {clientConfig: {caBundle: Cg==}}}}}}
