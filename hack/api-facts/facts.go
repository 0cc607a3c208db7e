package main

import (
	"encoding/json"
	"log"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type structFacts struct {
	Name       string          `json:"name"`
	Package    string          `json:"openapiPackage"`
	APIVersion string          `json:"apiVersion,omitempty"`
	Kind       string          `json:"kind,omitempty"`
	MapType    string          `json:"mapType,omitempty"`
	Unions     json.RawMessage `json:"unions,omitempty"`
	Untagged   bool            `json:"untagged,omitempty"`
	fields     []fieldFacts
}

type fieldFacts struct {
	Name          string          `json:"name"`
	Tag           int             `json:"tag,omitempty"`
	Type          string          `json:"type"`
	Inline        bool            `json:"inline,omitempty"`
	OmitEmpty     bool            `json:"omitEmpty,omitempty"`
	OmitZero      bool            `json:"omitZero,omitempty"`
	Wrapped       bool            `json:"wrapped,omitempty"`
	Required      bool            `json:"required,omitempty"`
	PatchStrategy string          `json:"patchStrategy,omitempty"`
	PatchMergeKey string          `json:"patchMergeKey,omitempty"`
	ListType      string          `json:"listType,omitempty"`
	ListMapKeys   []string        `json:"listMapKeys,omitempty"`
	MapType       string          `json:"mapType,omitempty"`
	Enum          []string        `json:"enum,omitempty"`
	Default       json.RawMessage `json:"default,omitempty"`
}

// Types with an encoding of their own, which apimachinery implements by hand.
var opaque = []string{"Time", "MicroTime", "Quantity", "IntOrString", "RawExtension", "FieldsV1", "JSON"}

type collector struct {
	schemas  map[string]openAPISchema
	packages map[string]map[string]*structFacts
}

// packageName turns k8s.io/api/apps/v1 into apps.v1.
func packageName(goType reflect.Type) string {
	return path.Base(path.Dir(goType.PkgPath())) + "." + path.Base(goType.PkgPath())
}

func openAPIPackage(goType reflect.Type) string {
	return "io.k8s." + strings.ReplaceAll(strings.TrimPrefix(goType.PkgPath(), "k8s.io/"), "/", ".")
}

// structure records a struct and all that it refers to.
func (c collector) structure(goType reflect.Type) *structFacts {
	name := packageName(goType)
	if c.packages[name] == nil {
		c.packages[name] = map[string]*structFacts{}
	}
	if known := c.packages[name][goType.Name()]; known != nil {
		return known
	}
	facts := &structFacts{
		Name:     goType.Name(),
		Package:  openAPIPackage(goType),
		Untagged: goType.Implements(reflect.TypeFor[json.Marshaler]()),
	}
	c.packages[name][facts.Name] = facts
	c.describe(facts, goType, c.schemas[facts.Package+"."+facts.Name])
	return facts
}

func (c collector) describe(facts *structFacts, goType reflect.Type, published openAPISchema) {
	facts.MapType, facts.Unions, facts.fields = published.MapType, published.Unions, nil
	for i := range goType.NumField() {
		goField := goType.Field(i)
		field := c.field(goField, published)
		facts.fields = append(facts.fields, field)
		// A struct that is only ever inlined has no schema of its own: its properties are published by its parent.
		if field.Inline && goField.Name != "TypeMeta" {
			inner := c.structure(goField.Type)
			if _, ok := c.schemas[inner.Package+"."+inner.Name]; !ok && published.Properties != nil {
				c.describe(inner, goField.Type, openAPISchema{Properties: published.Properties, Required: published.Required})
			}
		}
	}
}

func (c collector) field(goField reflect.StructField, parent openAPISchema) fieldFacts {
	options := strings.Split(goField.Tag.Get("json"), ",")
	property := parent.Properties[options[0]]
	field := fieldFacts{
		Name:          options[0],
		Type:          c.typeName(goField.Type),
		Inline:        goField.Anonymous && options[0] == "",
		OmitEmpty:     slices.Contains(options[1:], "omitempty"),
		OmitZero:      slices.Contains(options[1:], "omitzero"),
		Required:      slices.Contains(parent.Required, options[0]),
		PatchStrategy: goField.Tag.Get("patchStrategy"),
		PatchMergeKey: goField.Tag.Get("patchMergeKey"),
		ListType:      property.ListType,
		ListMapKeys:   property.ListMapKeys,
		MapType:       property.MapType,
		Enum:          property.values(),
	}
	if field.Name == "" {
		field.Name = goField.Name
	}
	if string(property.Default) != "{}" {
		field.Default = property.Default
	}
	if protobuf := strings.Split(goField.Tag.Get("protobuf"), ","); len(protobuf) > 1 {
		field.Tag, _ = strconv.Atoi(protobuf[1])
	}
	if _, isMessage := goField.Type.MethodByName("Marshal"); isMessage && goField.Type.Kind() == reflect.Slice {
		field.Wrapped = true
	}
	return field
}

func (c collector) typeName(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return "*" + c.typeName(goType.Elem())
	case reflect.Map:
		return "{}" + c.typeName(goType.Elem())
	case reflect.Slice:
		if goType.Elem().Kind() == reflect.Uint8 {
			return "bytes"
		}
		return "[]" + c.typeName(goType.Elem())
	case reflect.Struct:
		if slices.Contains(opaque, goType.Name()) {
			return goType.Name()
		}
		return packageName(goType) + "." + c.structure(goType).Name
	case reflect.Bool, reflect.Int32, reflect.Int64, reflect.Float64, reflect.String:
		return goType.Kind().String()
	}
	log.Fatalf("no rule for the type %v", goType)
	return ""
}
