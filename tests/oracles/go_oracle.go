// Go's symbols according to go/parser. See score.py for the protocol.
package main

import (
	"bufio"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
)

var files = token.NewFileSet()

func main() {
	for paths := bufio.NewScanner(os.Stdin); paths.Scan(); {
		file, err := parser.ParseFile(files, paths.Text(), nil, parser.SkipObjectResolution)
		if err != nil {
			fmt.Println(paths.Text())
			continue
		}
		for _, declaration := range file.Decls {
			switch it := declaration.(type) {
			case *ast.FuncDecl:
				if it.Recv == nil {
					emit(it, "", it.Name.Name, "function")
				} else {
					emit(it, firstName(it.Recv.List[0].Type), it.Name.Name, "method")
				}
			case *ast.GenDecl:
				for _, spec := range it.Specs {
					emitSpec(spec, it.Tok)
				}
			}
		}
	}
}

func emitSpec(spec ast.Spec, keyword token.Token) {
	switch it := spec.(type) {
	case *ast.ImportSpec:
		emit(it, "", strings.Trim(it.Path.Value, "\"`"), "import")
	case *ast.ValueSpec:
		kinds := map[token.Token]string{token.CONST: "constant", token.VAR: "variable"}
		for _, name := range it.Names {
			emit(it, "", name.Name, kinds[keyword])
		}
	case *ast.TypeSpec:
		body, isInterface := it.Type.(*ast.InterfaceType)
		if !isInterface {
			emit(it, "", it.Name.Name, "type")
			return
		}
		emit(it, "", it.Name.Name, "interface")
		for _, method := range body.Methods.List {
			for _, name := range method.Names {
				emit(method, it.Name.Name, name.Name, "method")
			}
		}
	}
}

func firstName(receiver ast.Expr) (name string) {
	ast.Inspect(receiver, func(node ast.Node) bool {
		if identifier, ok := node.(*ast.Ident); ok && name == "" {
			name = identifier.Name
		}
		return true
	})
	return name
}

func emit(node ast.Node, parent, name, kind string) {
	// Positions as they are in the file, whatever its //line comments claim.
	start, end := files.PositionFor(node.Pos(), false), files.PositionFor(node.End()-1, false)
	fmt.Printf("%s\t%s\t%s\t%s\t%d\t%d\n", start.Filename, parent, name, kind, start.Line, end.Line)
}
