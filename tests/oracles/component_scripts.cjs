// The script blocks of Vue, Svelte and Astro components, according to each framework's own compiler.
const fs = require("node:fs");

/** @typedef {{ line: number, code: string }} Block */
/** @typedef {{ name: string, value: string }} Attribute */
/** @typedef {Attribute & { type: string, attributes: Attribute[], children?: AstroNode[] }} AstroNode */

/** Loads a framework's compiler, which only `run` installs. */
const compiler = (/** @type {string} */ name) => require(name);

/** @type {(path: string) => boolean} */
function isComponent(path) {
  return /\.(vue|svelte|astro)$/.test(path);
}

/**
 * A component's scripts as one module, each on its own lines. There is none if its compiler rejects it.
 * @type {(path: string) => Promise<string | undefined>}
 */
async function scriptsOf(path) {
  const read = path.endsWith(".vue") ? vueBlocks : path.endsWith(".svelte") ? svelteBlocks : astroBlocks;
  const blocks = await read(fs.readFileSync(path, "utf8"));
  let text = "";
  for (const { line, code } of blocks?.sort((a, b) => a.line - b.line) ?? []) {
    text += `${"\n".repeat(line - text.split("\n").length)}${code.trimEnd()};`;
  }
  return blocks && text;
}

/** @type {(source: string) => Block[] | undefined} */
function vueBlocks(source) {
  const { descriptor, errors } = compiler("@vue/compiler-sfc").parse(source);
  if (errors.length) return undefined;
  return [descriptor.script, descriptor.scriptSetup].flatMap((it) =>
    it ? [{ line: it.loc.start.line, code: it.content }] : [],
  );
}

/** @type {(source: string) => Block[] | undefined} */
function svelteBlocks(source) {
  const { parse } = compiler("svelte/compiler");
  try {
    const root = parse(source, { modern: true });
    return [root.module, root.instance].flatMap((it) =>
      it ? [{ line: lineAt(source, it.content.start), code: source.slice(it.content.start, it.content.end) }] : [],
    );
  } catch {
    return undefined;
  }
}

/** @type {(source: string) => Promise<Block[]>} */
async function astroBlocks(source) {
  const { ast } = await compiler("@astrojs/compiler").parse(source);
  /** @type {Block[]} */
  const blocks = [];
  let searched = 0;
  // The compiler's positions are not exact, so each block is looked for after the one before it.
  const add = (/** @type {string} */ code) => {
    const start = source.indexOf(code, searched);
    if (start < 0) throw new Error(`the compiler changed a script: ${code}`);
    blocks.push({ line: lineAt(source, start), code });
    searched = start + code.length;
  };
  const visit = (/** @type {AstroNode} */ node) => {
    if (node.type === "frontmatter") add(node.value);
    if (node.type === "element" && node.name === "script") {
      const isData = node.attributes.some((it) => it.name === "type" && it.value !== "module");
      if (!isData && node.children?.[0]?.type === "text") add(node.children[0].value);
    } else node.children?.forEach(visit);
  };
  visit(ast);
  return blocks;
}

/** @type {(source: string, offset: number) => number} */
function lineAt(source, offset) {
  return source.slice(0, offset).split("\n").length;
}

module.exports = { isComponent, scriptsOf };
