//! Rust's symbols according to `syn`. See `score.py` for the protocol.

#![expect(clippy::print_stdout, reason = "the symbols are the output")]

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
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
                Item::Macro(it) => match &it.ident {
                    Some(name) => self.emit(it, name, "macro"),
                    None => self.items(&items_in(&it.mac)),
                },
                Item::ExternCrate(it) => self.emit(it, &it.ident, "import"),
                Item::Use(it) => {
                    self.imports(&it.tree, it.leading_colon.map(|_| String::new()).as_slice());
                }
                Item::Mod(it) => {
                    it.content.iter().for_each(|(_, body)| self.inside(&it.ident).items(body));
                }
                Item::ForeignMod(it) => it.items.iter().for_each(|item| self.foreign(item)),
                Item::Trait(it) => {
                    self.emit(it, &it.ident, "interface");
                    it.items.iter().for_each(|item| self.inside(&it.ident).required(item));
                }
                Item::Impl(it) => {
                    let owner = self.inside(&type_name(&it.self_ty));
                    it.items.iter().for_each(|item| owner.member(item));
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
            ForeignItem::Macro(it) => items_in(&it.mac).iter().for_each(|it| self.foreign(it)),
            _ => {}
        }
    }

    fn required(&self, item: &TraitItem) {
        match item {
            TraitItem::Fn(it) => self.emit(it, &it.sig.ident, "method"),
            TraitItem::Const(it) => self.emit(it, &it.ident, "constant"),
            TraitItem::Type(it) => self.emit(it, &it.ident, "type"),
            TraitItem::Macro(it) => items_in(&it.mac).iter().for_each(|it| self.required(it)),
            _ => {}
        }
    }

    fn member(&self, item: &ImplItem) {
        match item {
            ImplItem::Fn(it) => self.emit(it, &it.sig.ident, "method"),
            ImplItem::Const(it) => self.emit(it, &it.ident, "constant"),
            ImplItem::Type(it) => self.emit(it, &it.ident, "type"),
            ImplItem::Macro(it) => items_in(&it.mac).iter().for_each(|it| self.member(it)),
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

    fn inside(&self, name: &dyn ToString) -> Self {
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

/// The body of a macro call, if all of it is items.
fn items_in<T: Parse>(call: &syn::Macro) -> Vec<T> {
    let all = |body: ParseStream<'_>| {
        std::iter::from_fn(|| (!body.is_empty()).then(|| body.parse())).collect()
    };
    call.parse_body_with(all).unwrap_or_default()
}

fn type_name(ty: &Type) -> String {
    let last = |path: &syn::Path| path.segments.last().map(|it| it.ident.to_string());
    let name = match ty {
        Type::Path(it) => last(&it.path),
        Type::Reference(it) => Some(type_name(&it.elem)),
        Type::Ptr(it) => Some(type_name(&it.elem)),
        Type::TraitObject(it) => it.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(it) => last(&it.path),
            _ => None,
        }),
        _ => None,
    };
    name.or_else(|| ty.span().source_text()).unwrap_or_default()
}
