// Command api-facts records what the code generator needs to know about each Kubernetes API type.
//
// Names, protobuf numbers and types come from the Go types, by reflection. List semantics, enums, defaults and
// required fields come from the OpenAPI v3 documents of a running kube-apiserver.
//
//	api-facts OPENAPI_DIR OUTPUT_DIR
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: api-facts OPENAPI_DIR OUTPUT_DIR")
	}
	schemas, err := readSchemas(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	found := collector{schemas: schemas, packages: map[string]map[string]*structFacts{}}
	for goType, kind := range roots() {
		facts := found.structure(goType)
		facts.APIVersion, facts.Kind = kind.ToAPIVersionAndKind()
	}
	for name, structs := range found.packages {
		if err := os.WriteFile(filepath.Join(os.Args[2], name+".json"), render(structs), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// render puts each field on a line of its own, so that a new release gives a readable diff.
func render(structs map[string]*structFacts) []byte {
	var entries [][]byte
	for _, name := range slices.Sorted(maps.Keys(structs)) {
		var fields [][]byte
		for _, field := range structs[name].fields {
			fields = append(fields, append([]byte("\n    "), marshal(field)...))
		}
		head := bytes.TrimSuffix(marshal(structs[name]), []byte("}"))
		entries = append(entries, fmt.Appendf(nil, "  %s,\"fields\":[%s\n  ]}", head, bytes.Join(fields, []byte(","))))
	}
	return fmt.Appendf(nil, "[\n%s\n]\n", bytes.Join(entries, []byte(",\n")))
}

func marshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		log.Fatal(err)
	}
	return text
}
