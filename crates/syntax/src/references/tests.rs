use std::path::Path;

use runecho_ir::{Family, Link, Target, Texts};

use super::references;

/// `project` is files, each after a line `--- PATH`. A line that refers to `target`, which is
/// `PATH NAME`, has `HIT` in a comment, or `MAYBE` if the reference is only possible.
#[track_caller]
fn check(target: &str, project: &str) {
    let files: Vec<_> =
        project.split("--- ").skip(1).map(|it| it.split_once('\n').unwrap()).collect();
    let texts = Texts {
        root: Path::new("/shop"),
        paths: files.iter().map(|it| it.0).filter(|path| Family::of(path).is_some()).collect(),
        read: Box::new(|path| files.iter().find(|it| it.0 == path).map(|it| it.1.into())),
    };
    let (path, name) = target.split_once(' ').unwrap();
    let found = references(&texts, &[Target { path: path.into(), name: name.into() }]).concat();
    let found: Vec<_> =
        found.iter().map(|it| (&*it.path, it.line, it.kind == Link::Possible)).collect();
    let lines =
        files.iter().flat_map(|(path, text)| text.lines().zip(1..).map(move |it| (*path, it)));
    let marked = lines.filter(|(_, (text, _))| text.contains("HIT") || text.contains("MAYBE"));
    let mut expected: Vec<_> =
        marked.map(|(path, (text, line))| (path, line, text.contains("MAYBE"))).collect();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

#[test]
fn python_functions() {
    check(
        "shop/tax.py rate",
        r#"
--- shop/tax.py
def rate(): return rate()
DEFAULT = rate() # HIT
--- shop/__init__.py
from .tax import rate as vat # HIT
--- shop/cart.py
from . import tax
from .tax import *
import shop.tax
def total(other):
    "rate" # rate
    tax.rate() # HIT
    print(rate=1, x=other.rate)
    shop.tax.rate() # HIT
    return f"{rate()}" # HIT
def shadowed(rate): return rate
def assigned():
    a, rate = 1, 2
    return rate
--- app.py
from shop import vat as v # HIT
v() # HIT
--- other.py
from fx import rate
rate()
"#,
    );
}

#[test]
fn python_methods() {
    check(
        "cart.py Cart.total",
        "
--- cart.py
class Cart:
    def total(self): pass
    def show(self): self.total() # HIT
class Bill:
    def total(self): pass
    def show(self): self.total()
--- app.py
from cart import Cart, Bill
def f(a: Cart, b: Bill, c):
    a.total() # HIT
    b.total()
    c.total() # MAYBE
    d = Cart()
    d.total() # HIT
class Gift(Cart):
    def show(self): self.total() # HIT
class Voucher(Bill):
    def show(self): self.total()
--- stranger.py
def f(c): c.total()
",
    );
}

#[test]
fn es_modules() {
    check(
        "lib/tax.ts rate",
        "
--- lib/tax.ts
export default function rate() {}
export { rate };
--- lib/index.ts
export * from './tax';
export { default as vat } from './tax'; // HIT
export * as tax from './tax';
--- a.tsx
import { rate as r, tax } from './lib'; // HIT
import * as lib from './lib';
r(); // HIT
tax.rate(); // HIT
const view = <b x={lib.vat} />; // HIT
const f = (r: number) => r + { rate: 'rate' }.rate;
--- b.ts
import anything from './lib/tax.js'; // HIT
const all = { anything }; // HIT
--- c.ts
function rate() {}
rate();
",
    );
}

#[test]
fn commonjs() {
    check(
        "tax.js rate",
        "
--- tax.js
function rate() {}
module.exports = { vat: rate }; // HIT
--- a.js
const { vat: v } = require('./tax'); // HIT
const tax = require('./tax');
v(); // HIT
tax.vat(); // HIT
require('./tax').vat(); // HIT
require('./other').vat();
",
    );
}

#[test]
fn go_packages() {
    let project = "
--- go.mod
module x.io/shop
--- go-tax/rate.go
package tax
func Rate() int { return 1 }
--- go-tax/sum.go
package tax
type T struct { Rate int }
var a = T{Rate: 1}
func f() { Rate := Rate() // HIT
  _ = Rate }
--- main.go
package main
import ( \"x.io/shop/go-tax\"; t \"x.io/shop/go-tax\" )
func Rate() {}
func main() {
  tax.Rate() // HIT
  t.Rate() // HIT
  Rate()
}
";
    check("go-tax/rate.go Rate", project);
    check("go-tax/removed.go Rate", &project.replace("func Rate() int", "func Other() int"));
    check("go-tax/moved.go Rate", &project.replace("HIT", ""));
}

#[test]
fn go_methods() {
    check(
        "b.go Cart.Total",
        "
--- a.go
package a
type Cart struct{}
type Bill struct{}
func (b Bill) Total() {}
func (c *Cart) Show(b Bill) {
  c.Total() // HIT
  b.Total()
  load().Total() // MAYBE
}
--- b.go
package a
func (c *Cart) Total() {}
",
    );
}

#[test]
fn rust_paths() {
    check(
        "core/src/tax.rs rate",
        r#"
--- core/Cargo.toml
package.name = "shop-core"
--- core/src/lib.rs
mod tax;
cfg_tax! { pub use tax::{rate as vat}; } // HIT
--- core/src/tax.rs
pub fn rate() {}
mod tests {
    use super::*;
    fn a() { assert_eq!(rate(), "rate"); } // HIT
    fn b() { super::rate() } // HIT
    fn c(x: X) { let rate = x.rate; drop(rate) }
}
--- app/src/main.rs
use shop_core::vat; // HIT
fn rate() {}
fn main() {
    vat(); // HIT
    println!("{}", shop_core::vat()); // HIT
    rate();
}
"#,
    );
}

#[test]
fn rust_methods_in_another_file_than_their_type() {
    check(
        "src/sum.rs Cart.total",
        "
--- src/lib.rs
mod sum;
pub struct Cart { total: u8 }
struct Bill;
impl Cart {
    fn new() -> Self {}
    fn a(&self) { self.total(); } // HIT
    fn b(&self) { self.total; }
}
fn f(bill: &Bill) {
    Cart::new().total(); // HIT
    bill.total();
}
--- src/sum.rs
use crate::Cart;
impl Cart { pub fn total(&self) {} }
",
    );
}

#[test]
fn java_members() {
    check(
        "main/io/shop/Cart.java Cart.total",
        "
--- main/io/shop/Cart.java
package io.shop;
public class Cart {
  public static int total() { return 0; }
  int a(int total) { return total(); } // HIT
  int b(int total) { return total; }
}
--- test/io/shop/CartTest.java
package io.shop;
class CartTest {
  private Cart cart;
  void a() { cart.total(); } // HIT
  void b() { run(Cart::total); } // HIT
}
--- main/io/app/App.java
package io.app;
import static io.shop.Cart.total; // HIT
class App {
  void a() { total(); } // HIT
  void b() { io.shop.Cart.total(); } // HIT
  void c() { Cart.total(); }
}
--- main/io/app/Gift.java
package io.app;
import io.shop.*;
class Gift extends io.shop.Cart {
  void a() { total(); } // HIT
  void b(java.util.List other) { other.total(); }
}
--- main/io/app/Cart.java
package io.app;
class Cart { static void total() {} }
",
    );
}

#[test]
fn what_is_removed() {
    check("gone.py f", "--- a.py\nfrom gone import f # HIT\nf() # HIT\n");
    check(
        "a.py f",
        "--- a.py\nfrom b import f\n--- b.py\ndef f(): pass\n--- c.py\nfrom a import f\n",
    );
    check("a.js f", "--- a.ts\nexport function f() {}\n--- b.ts\nimport { f } from './a.js';\n");
    check("a.py A.f", "--- a.py\nclass A:\n  def g(self): self.f() # HIT\n");
    check("a.py A.f", "--- a.py\nclass A(Base):\n  def g(self): self.f() # MAYBE\n");
}

#[test]
fn what_could_take_a_removed_symbols_place() {
    check("a.go min", "--- a.go\npackage a\n--- b.go\npackage a\nvar b = min(1, 2) // MAYBE\n");
    check("a.py sqrt", "--- a.py\nfrom math import *\nsqrt(2) # MAYBE\n");
    check(
        "lib.rs DEPTH",
        "--- lib.rs\nthread_local!(static DEPTH: u8 = 0);\nfn f() { DEPTH.get(); }\n",
    );
    let moved = "--- b.rs\nuse super::A;\nimpl A { fn f() {} }\n--- lib.rs\nstruct A;\nfn g() { A::f() } // MAYBE\n";
    check("lib.rs A.f", moved);
}

#[test]
fn re_exports_in_a_circle_end() {
    check(
        "c.ts f",
        "
--- a.ts
export * from './b';
--- b.ts
export * from './a';
export * from './c';
--- c.ts
export function f() {}
--- d.ts
import { f } from './a'; // HIT
",
    );
}
