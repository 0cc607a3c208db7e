# Custom resources where two features meet.
shared:
  - &text {type: string}
  - &try {POST: "things?dryRun=All", body: {metadata: {name: a}, spec: $it}}
  - &keyed {type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, required: [k], properties: {k: {type: string, maxLength: 9}, v: {type: integer}}}}

webhook-service:
  half a name: {want: 422, TRYCRD: {}, spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: $it}}}}, each: [{name: a}, {namespace: a}, {name: a, namespace: a, path: x}, {name: a, namespace: a, port: 0}]}

junctors:
  schema:
    want: [201, 422]
    TRYCRD: {properties: {a: $it}}
    each:
      - {type: object, anyOf: [{properties: {b: {minimum: 1}}}]}
      - {type: array, items: {type: object}, not: {items: {properties: {b: {}}}}}
      - {type: object, additionalProperties: *text, oneOf: [{properties: {b: {minLength: 1}}}]}
      - {type: object, x-kubernetes-preserve-unknown-fields: true, allOf: [{additionalProperties: false}]}
      - {type: string, enum: [a], default: b}
      - {type: string, nullable: true, enum: [a, null], default: null}
      - {type: integer, format: int32, default: 3000000000}
      - {type: string, format: k8s-short-name, default: A}
      - {type: integer, format: other}
      - {type: object, default: {}, properties: {b: {type: string, default: x}}, required: [b]}

numbers:
  given: {CRD: {properties: {i: {type: integer, format: int32}, l: {type: integer, format: int64, maximum: 9007199254740993}, f: {type: number, format: float}, d: {type: number, multipleOf: 0.1}, e: {type: number, enum: [1, 2.5]}, any: {x-kubernetes-preserve-unknown-fields: true}, either: {x-kubernetes-int-or-string: true, minimum: 1, pattern: "^a"}}}}
  value: {POST: "things?dryRun=All", want: [201, 400, 422], raw: '{"apiVersion":"$group/v1","kind":"Thing","metadata":{"name":"a"},"spec":{$it}}', each: ['"i":3000000000', '"i":1.0', '"i":1e2', '"i":-0', '"l":9007199254740994', '"l":9223372036854775808', '"f":1e39', '"d":0.3', '"d":1', '"e":1.0', '"e":2', '"any":[1.0,1e21,1e20,1e-7,0.000001,-0.0,12345678901234567890]', '"any":1e999', '"any":{"a":1,"a":2}', '"either":0', '"either":1.0', '"either":"b"', '"either":null']}

rule-values:
  given:
    CRD:
      properties:
        text: {type: string, x-kubernetes-validations: [{rule: "self != 'x'"}, {rule: "self != 'y'", reason: FieldValueDuplicate}]}
        number: {type: number, x-kubernetes-validations: [{rule: "self > 1.5"}]}
        flag: {type: boolean, x-kubernetes-validations: [{rule: self}]}
        either: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "self > 1"}]}
        when: {type: string, format: date-time, x-kubernetes-validations: [{rule: "self.getHours() == 1"}]}
        span: {type: string, format: duration, x-kubernetes-validations: [{rule: "self < duration('1h')"}]}
        list: {<<: *keyed, x-kubernetes-validations: [{rule: "self.all(x, x.v > 0)"}]}
        map: {type: object, additionalProperties: {type: string, nullable: true}, x-kubernetes-validations: [{rule: "!('a' in self)", fieldPath: "['a.b']"}]}
        words: {type: object, properties: {namespace: *text, a-b: *text, a__b: *text, none: {type: string, nullable: true}}, x-kubernetes-validations: [{rule: "!has(self.namespace) && !has(self.a__dash__b) && !has(self.a__underscores__b) && !has(self.none)"}]}
  value: {want: [201, 422], <<: *try, each: [{text: x}, {text: y}, {number: 1}, {flag: false}, {either: 1}, {either: a}, {when: "2020-01-01T03:00:00+02:00"}, {when: "2020-01-01t01:00:00z"}, {span: 2d}, {span: 5 minutes}, {list: [{k: a}]}, {list: [{k: a, v: 0}, {k: a, v: 1}]}, {map: {a: null}}, {words: {namespace: x}}, {words: {a-b: x}}, {words: {none: null}}]}

transitions:
  given:
    CRD:
      properties:
        list: {<<: *keyed, x-kubernetes-validations: [{rule: self == oldSelf}]}
        set: {type: array, maxItems: 9, x-kubernetes-list-type: set, items: {type: integer}, x-kubernetes-validations: [{rule: "size(self + oldSelf) == size(self)"}]}
        once: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: "self != 'x'", messageExpression: "'was ' + oldSelf"}]}
        open: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: self == oldSelf}]}
  given a thing: {POST: things, body: {metadata: {name: a}, spec: {list: [{k: a, v: 1}, {k: b}], set: [1, 2], once: a, open: {x: 1}}}}
  change: {MERGE: "things/a?dryRun=All", want: [200, 422], body: {spec: $it}, each: [{list: [{k: b}, {k: a, v: 1}]}, {list: [{k: b, v: 0}, {k: a, v: 1}]}, {list: null}, {set: [3, 2, 1]}, {set: [1]}, {once: x}, {open: {x: 2}}, {open: {y: 2}}]}
  create: {POST: "things?dryRun=All", want: 422, body: {metadata: {name: b}, spec: {once: x}}}

custom-apply:
  given: {CRD: {properties: {list: *keyed, open: {type: object, x-kubernetes-preserve-unknown-fields: true}, maybe: {type: object, nullable: true, properties: {a: *text}}, given: {type: string, default: d}, inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}}, version: {subresources: {status: {}}}}
  first: {APPLY: "things/a?fieldManager=m", want: 201, body: {spec: {list: [{k: a, v: 1}], open: {a: {b: 1}, l: [1]}, maybe: {a: x}, given: g, inner: {apiVersion: v1, kind: K, metadata: {labels: {k: v}, finalizers: [a/b]}}}}}
  second: {APPLY: "things/a?fieldManager=n&dryRun=All", want: [200, 409, 500], body: {spec: $it}, each: [{open: {a: {c: 1}}}, {open: {a: 1}}, {open: {a: null}}, {open: {l: [2]}}, {maybe: null}, {given: null}, {list: [{k: a, v: 1.0}]}, {inner: {metadata: {finalizers: [a/c]}}}, {inner: {metadata: {x: 1}}}, null]}
  the first leaves: {APPLY: "things/a?fieldManager=m", want: 422, body: {spec: {}}}
  and takes the spec along: {APPLY: "things/a?fieldManager=m", want: 200, body: {}}
  a status without a schema: {MERGE: things/a/status, want: 200, body: {status: {x: 1}}}
  update without a version: {PUT: things/a, want: 422, body: {}}
  update creates nothing: {PUT: things/b, want: 404, body: {}}
  without a type: {POST: things, want: 400, raw: '{"metadata":{"name":"b"}}'}
  as YAML: {POST: "things?dryRun=All&fieldValidation=Strict", want: 400, type: application/yaml, raw: "apiVersion: $group/v1\nkind: Thing\nmetadata: {name: b, x: 1}\nspec: {given: a, given: b, y: 1}\n"}
  metadata of any case: {POST: "things?dryRun=All", want: 201, body: {metadata: {name: b, Labels: {k: v}, annotations: {}, finalizers: [], generation: 0}, Spec: {}}}
  a null label: {POST: "things?dryRun=All", want: 201, body: {metadata: {name: b, labels: {k: null}}}}
  list as metadata: {GET: things, want: 200, accept: "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"}
  delete in the foreground: {DELETE: things/a, want: 200, body: {propagationPolicy: Foreground}}
  delete with its own options: {DELETE: things/a, want: 200, body: {apiVersion: $group/v1, kind: DeleteOptions, propagationPolicy: Background}}
  an empty collection: {DELETE: things, want: 200}

cells:
  given:
    CRD: {x-kubernetes-preserve-unknown-fields: true}
    version:
      additionalPrinterColumns:
        - {name: A, type: string, jsonPath: .spec.map}
        - {name: B, type: string, jsonPath: ".spec.list[*].k"}
        - {name: C, type: string, jsonPath: '.spec.list[?(@.k=="b")].v'}
        - {name: D, type: integer, jsonPath: .spec.number}
        - {name: E, type: number, jsonPath: ".spec.list[-1:].v"}
        - {name: F, type: string, jsonPath: '.metadata.labels.a\.b/c'}
        - {name: G, type: string, jsonPath: .spec.none}
        - {name: H, type: date, jsonPath: .spec.number}
        - {name: I, type: string, jsonPath: ".spec.list[5]"}
        - {name: J, type: string, jsonPath: ..k}
        - {name: K, type: string, jsonPath: ".spec.list[?(@.v>1)].k"}
        - {name: L, type: string, jsonPath: .spec.number}
  row: {POST: things, want: 201, accept: "application/json;as=Table;v=v1;g=meta.k8s.io", body: {metadata: {name: a, labels: {a.b/c: x}}, spec: {map: {x: "<"}, list: [{k: a, v: 1}, {k: b, v: 2}], number: 1.5, none: null}}}
