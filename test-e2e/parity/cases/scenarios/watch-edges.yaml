# Watches with unusual options.
options:
  given: {POST: cm, body: {metadata: {name: a}}}
  any true value: {WATCH: "cm?watch=$it", each: ["1", "True", x], events: [ADDED]}
  a limit is ignored: {WATCH: "cm?limit=1", events: [ADDED]}
  a name in the path is a get: {GET: "cm/a?watch=true", want: 200}
  another name in the selector: {GET: "/api/v1/watch/namespaces/$ns/configmaps/a?fieldSelector=metadata.name=b", want: 400}
  as YAML: {GET: "cm?watch=true", want: 406, accept: application/yaml}
