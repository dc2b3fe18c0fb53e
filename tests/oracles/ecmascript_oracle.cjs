// JavaScript's and TypeScript's symbols according to the TypeScript compiler. See score.py for the protocol.
const fs = require("node:fs");
const ts = require("typescript");
const { isComponent, scriptsOf } = require("./component_scripts.cjs");

/** @typedef {[node: ts.Node, parents: string[], name: string, kind: string]} Found */
/** @typedef {Generator<Found, void, void>} Symbols */

/** @type {(node: ts.Node, parents: string[]) => Symbols} */
function* statement(node, parents) {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) {
    if (node.moduleSpecifier) yield [node, parents, nameOf(node.moduleSpecifier), "import"];
  } else if (ts.isImportEqualsDeclaration(node) && ts.isExternalModuleReference(node.moduleReference)) {
    yield [node, parents, nameOf(node.moduleReference.expression), "import"];
  } else if (ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node)) {
    yield* bind(node, parents, node.name?.text ?? "default", node);
  } else if (ts.isTypeAliasDeclaration(node) || ts.isEnumDeclaration(node)) {
    yield [node, parents, node.name.text, "type"];
  } else if (ts.isExportAssignment(node)) {
    yield* defaultExport(node, parents, node.expression);
  } else if (ts.isVariableStatement(node)) {
    const plain = node.declarationList.flags & ts.NodeFlags.BlockScoped & ~ts.NodeFlags.Let ? "constant" : "variable";
    for (const it of node.declarationList.declarations) {
      const value = it.initializer && (yield* evaluate(it.initializer, parents));
      if (value && isImported(value)) continue;
      if (ts.isIdentifier(it.name)) yield* bind(it, parents, it.name.text, value, plain);
      else for (const name of boundNames(it.name)) yield [it, parents, name, plain];
    }
  } else if (ts.isExpressionStatement(node)) {
    yield* evaluate(node.expression, parents);
  } else if (ts.isModuleDeclaration(node) && node.body) {
    const isGlobal = node.flags & ts.NodeFlags.GlobalAugmentation;
    yield* statement(node.body, isGlobal ? parents : [...parents, node.name.text]);
  } else if (
    [ts.isSourceFile, ts.isModuleBlock, ts.isBlock, ts.isIfStatement, ts.isTryStatement, ts.isCatchClause].some((is) =>
      is(node),
    )
  ) {
    /** @type {ts.Node[]} */
    const children = [];
    node.forEachChild((child) => void children.push(child));
    for (const child of children) yield* statement(child, parents);
  }
}

/**
 * Yields what an expression imports and assigns, and returns its value.
 * @type {(expression: ts.Expression, parents: string[]) => Generator<Found, ts.Expression, void>}
 */
function* evaluate(expression, parents) {
  const node = unwrap(expression);
  if (!ts.isBinaryExpression(node) || node.operatorToken.kind !== ts.SyntaxKind.EqualsToken) {
    let head = node;
    while (!required(head) && (ts.isPropertyAccessExpression(head) || ts.isCallExpression(head)))
      head = head.expression;
    const target = required(head);
    if (target) yield [head, parents, target, "import"];
    return node;
  }
  const value = yield* evaluate(node.right, parents);
  const path = dotted(node.left);
  const [owner, name] = [path.slice(0, -1).join("."), path.at(-1) ?? ""];
  if (path.join(".") === "module.exports") {
    yield* defaultExport(node, parents, value);
    for (const it of ts.isObjectLiteralExpression(value) ? value.properties : []) {
      const member = ts.isPropertyAssignment(it) ? unwrap(it.initializer) : it;
      if (it.name && kindOf(member)) yield* bind(it, parents, nameOf(it.name), member);
    }
  } else if (owner === "exports" || owner === "module.exports") {
    if (!isImported(value) && !ts.isIdentifier(value) && !ts.isVoidExpression(value))
      yield* bind(node, parents, name, value);
  } else if (owner && kindOf(value) === "function") {
    yield [node, [...parents, owner.replace(/\.prototype$/, "")], name, "method"];
  }
  return value;
}

/** @type {(node: ts.Node, parents: string[], expression: ts.Expression) => Symbols} */
function* defaultExport(node, parents, expression) {
  const value = unwrap(expression);
  const name = ts.isFunctionExpression(value) || ts.isClassExpression(value) ? value.name?.text : undefined;
  if (kindOf(value)) yield* bind(node, parents, name ?? "default", value);
}

/** @type {(node: ts.Node, parents: string[], name: string, value?: ts.Node, plain?: string) => Symbols} */
function* bind(node, parents, name, value, plain = "constant") {
  yield [node, parents, name, (value && kindOf(value)) ?? plain];
  if (!value || !(ts.isClassLike(value) || ts.isInterfaceDeclaration(value))) return;
  for (const it of value.members) {
    const member = ts.isPropertyDeclaration(it) && it.initializer ? unwrap(it.initializer) : it;
    if (ts.isConstructorDeclaration(it)) yield [it, [...parents, name], "constructor", "method"];
    else if (it.name && kindOf(member) === "function") yield [it, [...parents, name], nameOf(it.name), "method"];
  }
}

/** @type {(node: ts.Node) => string | undefined} */
function kindOf(node) {
  if (ts.isInterfaceDeclaration(node)) return "interface";
  if (ts.isClassLike(node)) return "class";
  return ts.isFunctionLike(node) ? "function" : undefined;
}

/** @type {(node: ts.Expression) => ts.Expression} */
function unwrap(node) {
  const isWrapper =
    ts.isParenthesizedExpression(node) || ts.isAssertionExpression(node) || ts.isSatisfiesExpression(node);
  return isWrapper ? unwrap(node.expression) : node;
}

/** @type {(node: ts.Node) => string | undefined} */
function required(node) {
  const target = ts.isCallExpression(node) && node.expression.getText() === "require" ? node.arguments[0] : undefined;
  return target && ts.isStringLiteral(target) ? target.text : undefined;
}

/** @type {(node: ts.Node) => boolean} */
function isImported(node) {
  return ts.isPropertyAccessExpression(node) ? isImported(node.expression) : required(node) !== undefined;
}

/**
 * The names of `a.b.c`, and none for any other expression.
 * @type {(node: ts.Node) => string[]}
 */
function dotted(node) {
  if (!ts.isPropertyAccessExpression(node)) return ts.isIdentifier(node) ? [node.text] : [];
  const owner = dotted(node.expression);
  return owner.length ? [...owner, node.name.text] : [];
}

/** @type {(name: ts.BindingName) => string[]} */
function boundNames(name) {
  return ts.isIdentifier(name)
    ? [name.text]
    : [...name.elements].flatMap((it) => (ts.isBindingElement(it) ? boundNames(it.name) : []));
}

/** @type {(node: ts.Node) => string} */
function nameOf(node) {
  return ts.isStringLiteral(node) ? node.text : node.getText();
}

/**
 * The methods in the options that a Vue component exports.
 * @type {(file: ts.SourceFile) => Symbols}
 */
function* vueMethods(file) {
  for (const it of file.statements.filter(ts.isExportAssignment)) {
    const value = unwrap(it.expression);
    yield* optionMethods(ts.isCallExpression(value) ? value.arguments[0] : value);
  }
}

/** @type {(options: ts.Node | undefined) => Symbols} */
function* optionMethods(options) {
  for (const it of options && ts.isObjectLiteralExpression(options) ? options.properties : []) {
    const value = ts.isPropertyAssignment(it) ? unwrap(it.initializer) : it;
    const name = it.name ? nameOf(it.name) : "";
    if (kindOf(value) === "function") yield [it, ["default"], name, "method"];
    else if (["computed", "methods", "watch"].includes(name)) yield* optionMethods(value);
  }
}

async function main() {
  const paths = fs.readFileSync(0, "utf8").split("\n").filter(Boolean);
  const nameFor = (/** @type {string} */ path) => (isComponent(path) ? `${path}.ts` : path);
  /** @type {Map<string, string | undefined>} */
  const scripts = new Map();
  for (const path of paths.filter(isComponent)) scripts.set(nameFor(path), await scriptsOf(path));
  const host = ts.createCompilerHost({}, true);
  host.readFile = (name) => (scripts.has(name) ? scripts.get(name) : ts.sys.readFile(name));
  const program = ts.createProgram(
    paths.map(nameFor),
    { allowJs: true, noLib: true, noResolve: true, types: [] },
    host,
  );
  for (const path of paths) {
    const file = program.getSourceFile(nameFor(path));
    if (!file || program.getSyntacticDiagnostics(file).length) {
      console.log(path);
      continue;
    }
    const methods = path.endsWith(".vue") ? vueMethods(file) : [];
    for (const [node, parents, name, kind] of [...statement(file, []), ...methods]) {
      const lines = [node.getStart(), node.end].map((at) => file.getLineAndCharacterOfPosition(at).line + 1);
      console.log([path, parents.join("."), name, kind, ...lines].join("\t"));
    }
  }
}

main();
