//! The fuzz target for evidence.

use runecho_fuzz::fuzz;

use crate::Evidence;
use crate::evidence::Front;

#[test]
fn evidence() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: &str| {
        fs_err::write(file.path(), text).unwrap();
        Evidence::read(file.path(), "1-20260101T000000Z.md".to_owned())
    };
    let seeds = ["---\nissue: 1\nstory: 7\nbranch: main\nverdict: PASS\nrung: unit\n---\nok\n"];
    fuzz(&seeds, &["---", "\n---\n", ": ", "# ", "'", "\"", "|\n", "[", "&a ", "*a"], |text| {
        if read(text).is_ok_and(|it| it.passed()) {
            assert!(text.contains("---") && text.contains(':'), "it passes with no front matter");
        }
        // Neither a command's output nor a name can turn a failure into a pass.
        let text = text.replace('\0', "");
        let front = Front { branch: text.clone(), rung: "unit".to_owned(), ..Front::default() };
        let recorded = read(&front.above(&text).unwrap()).unwrap();
        assert!(!recorded.passed());
        assert_eq!((recorded.front.branch, recorded.front.rung), (front.branch, front.rung));
    });
}
