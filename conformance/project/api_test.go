// Package project_test holds the repository to its own rules: the list of its
// public API, its layers and its README.
package project_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const root = "../.."

var update = flag.Bool("update", false, "rewrite docs/api.txt and the features in docs/reference/protocol.md from the code")

// sources returns the parsed files, without tests, of each directory.
func sources(t *testing.T) map[string][]*ast.File {
	packages := map[string][]*ast.File{}
	tt.OK(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(positions, filepath.Join(root, path), nil, parser.SkipObjectResolution)
		dir := filepath.ToSlash(filepath.Dir(path))
		packages[dir] = append(packages[dir], file)
		return err
	}))
	return packages
}

var positions = token.NewFileSet()

// printingPackages have private structs that deltactl prints. Their JSON names are
// listed by file, so that one command's field cannot stand in for another's.
var printingPackages = []string{"cmd/deltactl", "deltalog/doctor", "cmd/deltactl/internal/input"}

func TestTheAPIIsAsListed(t *testing.T) {
	var lines []string
	for dir, files := range sources(t) {
		for _, file := range files {
			if slices.Contains(printingPackages, dir) {
				for _, name := range jsonNames(file) {
					lines = append(lines, "deltactl "+strings.TrimSuffix(filepath.Base(positions.File(file.Pos()).Name()), ".go")+" json: "+name)
				}
			}
			if file.Name.Name == "main" || strings.Contains(dir, "internal") {
				continue
			}
			for _, name := range exports(file) {
				lines = append(lines, dir+": "+name)
			}
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	list := filepath.Join(root, "docs", "api.txt")
	if *update {
		tt.OK(t, os.WriteFile(list, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	listed := strings.Split(strings.TrimSpace(string(tt.Must(os.ReadFile(list))(t))), "\n")
	for _, line := range listed {
		if !slices.Contains(lines, line) {
			t.Errorf("gone from the code: %s", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(listed, line) {
			t.Errorf("not listed (run this test with -update if it is meant to be public): %s", line)
		}
	}
}

func exports(file *ast.File) (lines []string) {
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if d.Recv != nil {
				receiver = "(" + typeList(d.Recv) + ") "
			}
			if d.Name.IsExported() && (d.Recv == nil || ast.IsExported(strings.TrimLeft(receiver, "(*"))) {
				lines = append(lines, "func "+receiver+d.Name.Name+signature(d.Type))
			}
		case *ast.GenDecl:
			var inherited ast.Expr
			for position, spec := range d.Specs {
				// A constant without a value repeats the type of the one before.
				if value, ok := spec.(*ast.ValueSpec); ok && d.Tok == token.CONST && len(value.Values) == 0 {
					value.Type = inherited
				} else if ok {
					inherited = value.Type
				}
				lines = append(lines, specExports(d.Tok, position, spec)...)
			}
		}
	}
	return lines
}

func specExports(kind token.Token, position int, spec ast.Spec) (lines []string) {
	switch s := spec.(type) {
	case *ast.ValueSpec:
		for i, name := range s.Names {
			line := kind.String() + " " + name.Name
			if s.Type != nil {
				line += " " + typeText(s.Type)
			}
			if kind == token.CONST && len(s.Values) == 0 {
				line += " = iota " + strconv.Itoa(position)
			} else if kind == token.CONST {
				line += " = " + types.ExprString(s.Values[i])
			}
			if name.IsExported() {
				lines = append(lines, line)
			}
		}
	case *ast.TypeSpec:
		if s.Name.IsExported() {
			lines = typeExports(s)
		}
	}
	return lines
}

func typeExports(s *ast.TypeSpec) []string {
	head := "type " + s.Name.Name + typeParameters(s.TypeParams)
	var members *ast.FieldList
	switch t := s.Type.(type) {
	case *ast.StructType:
		head, members = head+" struct", t.Fields
	case *ast.InterfaceType:
		return []string{head + " interface { " + strings.Join(methods(t), "; ") + " }"}
	default:
		// A handle on the engine is a struct without public fields.
		if !s.Assign.IsValid() && strings.HasPrefix(typeText(t), "engine.") {
			return []string{head + " struct"}
		}
		if s.Assign.IsValid() {
			head += " ="
		}
		return []string{head + " " + typeText(t)}
	}
	lines := []string{head}
	for _, member := range members.List {
		text := typeText(member.Type)
		if member.Tag != nil {
			text += " " + member.Tag.Value
		}
		if len(member.Names) == 0 {
			lines = append(lines, head+", embedded "+text)
		}
		for _, name := range member.Names {
			if name.IsExported() {
				lines = append(lines, head+", "+name.Name+" "+text)
			}
		}
	}
	return lines
}

// methods go on one line, as another one breaks every implementation.
func methods(t *ast.InterfaceType) (list []string) {
	for _, member := range t.Methods.List {
		if function, ok := member.Type.(*ast.FuncType); ok {
			list = append(list, member.Names[0].Name+signature(function))
		} else {
			list = append(list, typeText(member.Type))
		}
	}
	slices.Sort(list)
	return list
}

// jsonNames returns the names in a file's struct tags. The structs go unnamed, as
// they are private and may be renamed.
func jsonNames(file *ast.File) (names []string) {
	for node := range ast.Preorder(file) {
		if field, ok := node.(*ast.Field); ok && field.Tag != nil {
			tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json")
			if name, _, _ := strings.Cut(tag, ","); name != "" && name != "-" {
				names = append(names, name)
			}
		}
	}
	return names
}

// typeText leaves out the names of parameters, which are no part of the promise.
func typeText(t ast.Expr) string {
	if function, ok := t.(*ast.FuncType); ok {
		return "func" + signature(function)
	}
	return types.ExprString(t)
}

func signature(function *ast.FuncType) string {
	text := typeParameters(function.TypeParams) + "(" + typeList(function.Params) + ")"
	if function.Results != nil {
		text += " (" + typeList(function.Results) + ")"
	}
	return text
}

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	return "[" + typeList(list) + "]"
}

func typeList(list *ast.FieldList) string {
	var texts []string
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			texts = append(texts, typeText(field.Type))
		}
	}
	return strings.Join(texts, ", ")
}

func TestTheHandlesOnTheEngineShowNoField(t *testing.T) {
	for _, handle := range []any{&deltalog.Table{}, &deltalog.Snapshot{}, &deltalog.Scanner{}, &deltalog.Expr{}, &deltalog.BatchID{}} {
		for field := range reflect.TypeOf(handle).Elem().Fields() {
			if field.IsExported() {
				t.Errorf("%T shows the field %s", handle, field.Name)
			}
		}
	}
}
