package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
)

// openAPISchema is the part of a published schema that Go's types do not reveal.
type openAPISchema struct {
	Properties           map[string]openAPISchema `json:"properties"`
	Items                *openAPISchema           `json:"items"`
	AdditionalProperties *openAPISchema           `json:"additionalProperties"`
	Required             []string                 `json:"required"`
	Enum                 []string                 `json:"enum"`
	Default              json.RawMessage          `json:"default"`
	ListType             string                   `json:"x-kubernetes-list-type"`
	ListMapKeys          []string                 `json:"x-kubernetes-list-map-keys"`
	MapType              string                   `json:"x-kubernetes-map-type"`
	Unions               json.RawMessage          `json:"x-kubernetes-unions"`
}

// values returns the enum of a property, or of its elements.
func (s openAPISchema) values() []string {
	for _, element := range []*openAPISchema{s.Items, s.AdditionalProperties} {
		if element != nil {
			return element.Enum
		}
	}
	return s.Enum
}

func readSchemas(folder string) (map[string]openAPISchema, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	schemas := map[string]openAPISchema{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		var document struct {
			Components struct{ Schemas map[string]openAPISchema }
		}
		if err := json.Unmarshal(text, &document); err != nil {
			return nil, err
		}
		maps.Copy(schemas, document.Components.Schemas)
	}
	return schemas, nil
}
