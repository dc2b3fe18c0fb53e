import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.util.Set;
import javax.lang.model.element.Modifier;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.ToolProvider;

/** Java's symbols according to javac. See score.py for the protocol. */
record JavaOracle(String path, CompilationUnitTree unit, SourcePositions positions) {
    public static void main(String[] arguments) throws IOException {
        var compiler = ToolProvider.getSystemJavaCompiler();
        var files = compiler.getStandardFileManager(null, null, null);
        for (var path : new String(System.in.readAllBytes()).lines().toList()) {
            var problems = new DiagnosticCollector<JavaFileObject>();
            var source = files.getJavaFileObjects(path);
            var task = (JavacTask) compiler.getTask(null, files, problems, null, null, source);
            var unit = task.parse().iterator().next();
            if (problems.getDiagnostics().stream().anyMatch(it -> it.getKind() == Diagnostic.Kind.ERROR)) {
                System.out.println(path);
                continue;
            }
            var oracle = new JavaOracle(path, unit, Trees.instance(task).getSourcePositions());
            unit.getImports().forEach(it -> oracle.emit(it, "", it.getQualifiedIdentifier(), "import"));
            unit.getTypeDecls().stream().filter(ClassTree.class::isInstance).forEach(it -> oracle.type((ClassTree) it, ""));
        }
    }

    void type(ClassTree type, String parent) {
        var kind = switch (type.getKind()) {
            case CLASS -> "class";
            case ENUM, RECORD -> "type";
            default -> "interface";
        };
        var name = type.getSimpleName();
        emit(type, parent, name, kind);
        var owner = parent.isEmpty() ? name.toString() : parent + "." + name;
        for (var member : type.getMembers()) {
            if (member instanceof ClassTree inner) {
                type(inner, owner);
            } else if (member instanceof MethodTree method) {
                emit(method, owner, method.getReturnType() == null ? name : method.getName(), "method");
            } else if (member instanceof VariableTree field && (kind.equals("interface")
                    || field.getModifiers().getFlags().containsAll(Set.of(Modifier.STATIC, Modifier.FINAL)))) {
                emit(field, owner, field.getName(), "constant");
            }
        }
    }

    void emit(Tree node, String parent, Object name, String kind) {
        var line = unit.getLineMap().getLineNumber(positions.getStartPosition(unit, node));
        var endLine = unit.getLineMap().getLineNumber(positions.getEndPosition(unit, node) - 1);
        System.out.printf("%s\t%s\t%s\t%s\t%d\t%d%n", path, parent, name, kind, line, endLine);
    }
}
