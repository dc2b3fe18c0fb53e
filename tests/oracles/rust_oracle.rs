//! Rust's symbols according to `syn`. See `score.py` for the protocol.

#![expect(clippy::print_stdout, reason = "the symbols are the output")]

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{ForeignItem, Ident, ImplItem, Item, TraitItem, Type, TypeParamBound, UseTree};

fn main() -> anyhow::Result<()> {
    for path in std::io::stdin().lines() {
        let path = path?;
        match syn::parse_file(&std::fs::read_to_string(&path)?) {
            Ok(file) => Scope { path: &path, parents: Vec::new() }.items(&file.items),
            Err(_) => println!("{path}"),
        }
    }
    Ok(())
}

struct Scope<'a> {
    path: &'a str,
    parents: Vec<String>,
}

impl Scope<'_> {
    fn items(&self, items: &[Item]) {
        for item in items {
            match item {
                Item::Fn(it) => self.emit(it, &it.sig.ident, "function"),
                Item::Struct(it) => self.emit(it, &it.ident, "type"),
                Item::Enum(it) => self.emit(it, &it.ident, "type"),
                Item::Union(it) => self.emit(it, &it.ident, "type"),
                Item::Type(it) => self.emit(it, &it.ident, "type"),
                Item::Const(it) => self.emit(it, &it.ident, "constant"),
                Item::Static(it) => self.emit(it, &it.ident, "constant"),
                Item::Macro(it) => it.ident.iter().for_each(|name| self.emit(it, name, "macro")),
                Item::ExternCrate(it) => self.emit(it, &it.ident, "import"),
                Item::Use(it) => self.imports(&it.tree, &[]),
                Item::Mod(it) => {
                    it.content.iter().for_each(|(_, body)| self.inside(&it.ident).items(body));
                }
                Item::ForeignMod(it) => it.items.iter().for_each(|item| self.foreign(item)),
                Item::Trait(it) => {
                    self.emit(it, &it.ident, "interface");
                    it.items.iter().for_each(|item| self.inside(&it.ident).required(item));
                }
                Item::Impl(it) => {
                    let owner = type_name(&it.self_ty).map(|name| self.inside(name));
                    it.items.iter().for_each(|item| owner.as_ref().unwrap_or(self).member(item));
                }
                _ => {}
            }
        }
    }

    fn foreign(&self, item: &ForeignItem) {
        match item {
            ForeignItem::Fn(it) => self.emit(it, &it.sig.ident, "function"),
            ForeignItem::Static(it) => self.emit(it, &it.ident, "constant"),
            ForeignItem::Type(it) => self.emit(it, &it.ident, "type"),
            _ => {}
        }
    }

    fn required(&self, item: &TraitItem) {
        match item {
            TraitItem::Fn(it) => self.emit(it, &it.sig.ident, "method"),
            TraitItem::Const(it) => self.emit(it, &it.ident, "constant"),
            TraitItem::Type(it) => self.emit(it, &it.ident, "type"),
            _ => {}
        }
    }

    fn member(&self, item: &ImplItem) {
        match item {
            ImplItem::Fn(it) => self.emit(it, &it.sig.ident, "method"),
            ImplItem::Const(it) => self.emit(it, &it.ident, "constant"),
            ImplItem::Type(it) => self.emit(it, &it.ident, "type"),
            _ => {}
        }
    }

    fn imports(&self, tree: &UseTree, prefix: &[String]) {
        let extended = |last: &dyn ToString| [prefix, &[last.to_string()]].concat();
        let leaf = |name: &Ident| if name == "self" { prefix.to_vec() } else { extended(name) };
        let path = match tree {
            UseTree::Path(it) => return self.imports(&it.tree, &extended(&it.ident)),
            UseTree::Group(it) => return it.items.iter().for_each(|it| self.imports(it, prefix)),
            UseTree::Name(it) => leaf(&it.ident),
            UseTree::Rename(it) => leaf(&it.ident),
            UseTree::Glob(_) => extended(&"*"),
        };
        self.emit(tree, &path.join("::"), "import");
    }

    fn inside(&self, name: &Ident) -> Self {
        Self { path: self.path, parents: [&self.parents[..], &[name.to_string()]].concat() }
    }

    fn emit(&self, node: &dyn ToTokens, name: &dyn ToString, kind: &str) {
        let tokens: Vec<_> = node.to_token_stream().into_iter().collect();
        let is_hash = |token: &TokenTree| token.to_string() == "#";
        let attributes = tokens.chunks(2).take_while(|pair| is_hash(&pair[0])).count();
        let line = tokens[2 * attributes].span().start().line;
        let end_line = tokens[tokens.len() - 1].span().end().line;
        let (parent, name) = (self.parents.join("."), name.to_string());
        println!("{}\t{parent}\t{name}\t{kind}\t{line}\t{end_line}", self.path);
    }
}

fn type_name(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Path(it) => it.path.segments.last().map(|segment| &segment.ident),
        Type::Reference(it) => type_name(&it.elem),
        Type::Ptr(it) => type_name(&it.elem),
        Type::Paren(it) => type_name(&it.elem),
        Type::Slice(it) => type_name(&it.elem),
        Type::Array(it) => type_name(&it.elem),
        Type::TraitObject(it) => it.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(it) => it.path.segments.last().map(|segment| &segment.ident),
            _ => None,
        }),
        _ => None,
    }
}
