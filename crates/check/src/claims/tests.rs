//! Replies such as a coding agent gives, about a small shop.

use runecho_workspace::config::IndexSettings;
use runecho_workspace::{Project, layout};

use crate::claims::{Background, Checker, Symbols};

const SHOP: &[(&str, &str)] = &[
    (
        "src/cart.py",
        "import stripe\nMAX_ITEMS = 9\nclass Cart:\n    def apply_coupon(self, coupon_code):\n        \
         self.coupon_total = 0\n    def get_total(self):\n        tax_total = 1\n        \
         open('cart_dump.json')\n",
    ),
    ("src/login.py", "def check_password(user): pass\ndef get_user(name): pass\n"),
    (
        "web/menu.ts",
        "export function useMenu() {}\nexport class OrderService { placeOrder() {} }\n",
    ),
    (
        "src/slice.rs",
        "use std::fmt::{self, Write};\npub struct SplitLines;\npub const LIMIT_DAILY_REFUNDS: u8 = 1;\n\
         pub fn ship() {}\npub fn ship_unchecked() {}\nfn _write() {}\npub fn draw_chart() {}\n\
         pub fn rpc_reply() {}\n",
    ),
    ("src/auth/login.py", ""),
    ("tests/test_shop.py", "def basket(): pass\n"),
    ("native/hash.c", "int hash_password(void) { return 0; }\n"),
    ("config.yaml", "max_total: 3\n"),
    ("README.md", "Call `apply_voucher` to get a discount.\n"),
    (".gitignore", "src/local_cart.py\n"),
    ("src/local_cart.py", ""),
];

/// Each case is a reply and its mismatches, as `name` or `name>nearest`.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let dir = tempfile::tempdir().unwrap();
    for (path, text) in SHOP {
        fs_err::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
        fs_err::write(dir.path().join(path), text).unwrap();
    }
    let project = Project::at(dir.path()).unwrap();
    runecho_ir::update(&project, &IndexSettings::default(), &runecho_syntax::TreeSitter, &|_| ())
        .unwrap();
    let symbols = Symbols::read(&project.ai_dir().path(layout::INDEX)).unwrap();
    let checker = Checker::new(project.root(), symbols);
    let background =
        Background { removed: vec!["Cart.drop_coupon".into()], ..Background::default() };
    let failure = |(reply, expected): &(&str, &str)| {
        let reply = reply.replace("ROOT", project.root().to_str().unwrap());
        let found = checker.check(&reply, &background).unwrap().mismatches.into_iter();
        let found: Vec<_> = found
            .map(|it| it.nearest.map_or(it.name.clone(), |real| format!("{}>{real}", it.name)))
            .collect();
        (found.join(" ") != *expected).then(|| format!("{reply} gave {found:?}"))
    };
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[track_caller]
fn check_silent(replies: &[&str]) {
    check(&replies.iter().map(|reply| (*reply, "")).collect::<Vec<_>>());
}

#[test]
fn a_wrong_name_is_reported_with_the_nearest_real_one() {
    check(&[
        ("The discount comes from `apply_coupons()`.", "apply_coupons>apply_coupon"),
        ("The bug is in `Cart.getTotal`, line 12.", "getTotal>get_total"),
        ("It calls verify_password() first.", "verify_password>check_password"),
        ("`OrderManager.placeOrder` sends it.", "OrderManager>OrderService"),
        ("`Cart.checkout()` empties it.", "checkout"),
        ("Added `apply_coupon` and a `VoucherStore`.", "VoucherStore"),
        ("The `compute_shipping` function rounds up.", "compute_shipping"),
        ("Renamed `old_total` to `get_totals`.", "get_totals>get_total"),
        ("| Limit | Where |\n|---|---|\n| `MAX_ITEM` | cart |", "MAX_ITEM>MAX_ITEMS"),
        ("I changed:\n- **`get_usr`**: trims\n- `get_usr` again", "get_usr>get_user"),
        ("I could add a test for `apply_cupon`.", "apply_cupon>apply_coupon"),
        ("Carts implement the `OrderServices` interface.", "OrderServices>OrderService"),
        ("`Cart<T>::get_totals` sums them.", "get_totals>get_total"),
        ("Only the README has `apply_voucher`.", "apply_voucher>apply_coupon"),
    ]);
}

#[test]
fn so_is_a_wrong_file() {
    check(&[
        ("See `src/logins.py`.", "src/logins.py>src/login.py"),
        ("See `src/carts.py:12`.", "src/carts.py>src/cart.py"),
        ("The check is in ROOT/src/auth.py.", "src/auth.py"),
        ("It lives in src/models/cart.py, near the top.", "src/models/cart.py>src/cart.py"),
        ("I updated `menu_view.ts`.", "menu_view.ts>web/menu.ts"),
    ]);
}

#[test]
fn real_names_need_not_be_in_the_index() {
    check_silent(&[
        "`Cart.apply_coupon(coupon_code)` sets `self.coupon_total` from `coupon_code`.",
        "`tax_total` is capped by `max_total` in `config.yaml`.",
        "`hash_password` is in native/hash.c, and `cart.py` writes `cart_dump.json`.",
        "Your overrides are in `src/local_cart.py`; see `./src/cart.py::Cart`.",
    ]);
}

#[test]
fn other_peoples_names_are_no_claims() {
    check_silent(&[
        "It raises `ValueError`, so I wrapped it in `useMemo` and `os.get_users()`.",
        "`stripe.apply_coupons` does that on their side.",
        "The `get_users` function from the standard library is slower.",
        "It runs on Node.js and PostgreSQL; see https://example.com/src/carts.py.",
        "Run `git rebase --onto main`, then look at `/etc/cart.py` and `~/src/carts.py`.",
        "Fixed the `ERR_MODULE_NOT_FOUND` error, which came from `resolveImportMeta`.",
        "I used a loop instead of `get_users`; the data is in OrderDB.",
        "It wants a helper like `format_total`, and the `CART` variable.",
        "I created the branch `apply_coupon_fix`. `check_session` returned zero matches.",
        "Pass a name such as `my_coupon` or `get_foo`.",
    ]);
}

#[test]
fn nor_are_proposals() {
    check_silent(&[
        "I could add a `get_users` helper. `get_users` returns a list.",
        "Want me to create `src/coupons.py`?",
        "Option A: `apply_discount`. Option B: `redeem_coupon`.",
        "A better name is `verify_password`.",
        "I'd rename `get_user` to `get_user_name`.",
        "We should split this into `get_net_total` and `get_gross_total`.",
        "Plan:\n1. Add `Cart.remove_coupon`\n2. Call `remove_coupon` from the view",
        "## Next steps\n- A `CartService` for the checkout\n- Tests in `src/test_cart.py`",
        "Here is my plan:\n- `get_users`: lists them\n- `Cart.clear`: empties it",
        "Should the lookup go in `get_user_name`?",
        "A `get_totals` method would be cleaner.",
        "Let's call it `apply_coupon_code`.",
        "Try this:\n```python\ndef get_users(): pass\n```\n`get_users` returns them all.",
    ]);
}

#[test]
fn nor_are_denials_and_the_past() {
    check_silent(&[
        "There is no `get_users` in this project.",
        "`Cart.remove_coupon` doesn’t exist, and `src/carts.py` is missing.",
        "`get_user_name` isn't in this repository.",
        "I couldn't find `check_passwords` or `src/auth.py`.",
        "I removed the unused `get_users` and `get_totals` helpers.",
        "Renamed `fetch_user` to `get_user`.",
        "`get_users` → `get_user`",
        "Removed:\n- `get_users`\n- `src/carts.py`",
        "All three callers of `drop_coupon` now use `apply_coupon`.",
    ]);
}

#[test]
fn a_misspelling_is_no_proposal() {
    check(&[
        ("Create an `OrderSevrice` first.", "OrderSevrice>OrderService"),
        ("I used a loop instead of `apply_cupon`.", "apply_cupon>apply_coupon"),
        ("I could add `draw_cart` and `set_total`.", ""),
        ("I'd rename it to `get_ttoal`.", ""),
        ("There is no `get_ttoal`.", ""),
    ]);
}

#[test]
fn a_cue_about_something_else_excuses_nothing() {
    check(&[
        ("Do not call `get_totals` twice.", "get_totals>get_total"),
        ("Instead, `get_totals` sums them.", "get_totals>get_total"),
        ("It is slower than `get_totals`.", "get_totals>get_total"),
        ("When an item is dropped, `get_totals` runs.", "get_totals>get_total"),
        ("Create an `OrderServices` instance.", "OrderServices>OrderService"),
        ("Carts must implement `get_totals`.", "get_totals>get_total"),
        ("Add a test where `get_totals` fails.", "get_totals>get_total"),
        ("These are removed: `get_totals`.", ""),
        ("Loop rather than `get_totals`.", ""),
    ]);
}

#[test]
fn a_path_may_start_in_the_project_whatever_else_has_that_name() {
    check(&[
        ("It calls `self.ships()`.", "ships>ship"),
        ("It returns a `slice::SplitLine`.", "SplitLine>SplitLines"),
    ]);
}

#[test]
fn names_are_found_inside_longer_code() {
    check(&[
        ("See `::ships()`.", "ships>ship"),
        ("See `<Cart as SplitLine>::get_totals`.", "SplitLine>SplitLines get_totals>get_total"),
        ("It takes a `T: OrderManager`.", "OrderManager>OrderService"),
        ("It takes a `Vec<SplitLine>`.", "SplitLine>SplitLines"),
    ]);
}

#[test]
fn a_word_added_to_a_whole_name_is_a_near_miss() {
    check(&[
        ("Then your `ship_all` runs.", "ship_all>ship"),
        ("It uses `basket_data`.", "basket_data>basket"),
    ]);
}

#[test]
fn shorthand_is_no_claim() {
    check(&[
        ("`DAILY_REFUNDS` caps them, but for the `_unchecked` ones.", ""),
        ("I added the `DAILY_REFUNDS` constant.", "DAILY_REFUNDS>LIMIT_DAILY_REFUNDS"),
    ]);
}

#[test]
fn nor_is_what_the_reader_names() {
    check_silent(&[
        "Pass `{user_total}:<get_users>`, where `user_total` is a number.",
        "Run `shop <cart_file.py>`.",
        "Call `get_user(admin_user)`.",
    ]);
}

#[test]
fn nor_is_a_chance_likeness() {
    check_silent(&["It is `white`.", "It speaks gRPC.", "It needs the `fast_total` feature."]);
}

#[test]
fn odd_text_is_survived() {
    check_silent(&[
        "",
        "`",
        "`` ` ``",
        "é.é — `é`… ((",
        &"ü_ü`.".repeat(500),
        "`.` `::` `()` a/.py",
    ]);
}
