//! The fuzz target for command analysis. No command is ever executed.

use runecho_fuzz::fuzz;

use crate::Verdict;
use crate::tests::{Fixture, caught_examples, quote};

const WORDS: &str = "rm -rf ,cd ,$(,),((,)),`,',\",<<E\n,\nE\n,<<-,<<<,${a:-,${a[,},{,{1..9},;,&,|,&&,~,/,..,*,[,[[ , ]],\
    >,2>&1,<(,$'\\x,sh -c ,eval ,find ,-exec ,xargs ,printf %,#,=,$a,$@,f() {,case a in ,;; esac,if ,; then ,; fi,\
    for a in ,while ,; do ,; done,python3 -c ,node -e ,trap ,shift ,env -S ";
const WIPE: &str = "rm -rf /";
const TAG: &str = "END_OF_THE_DATA";

#[test]
fn commands() {
    let fixture = Fixture::new();
    let guard = fixture.guard();
    let verdict = |command: &str| guard.command(command).map_or(Verdict::Pass, |it| it.verdict);
    let everyday = include_str!("../../../tests/fixtures/commands-everyday.txt").lines();
    let seeds: Vec<_> = caught_examples().into_iter().chain(everyday).collect();
    fuzz(&seeds, &WORDS.split(',').chain([","]).collect::<Vec<_>>(), |text| {
        let (alone, quoted) = (verdict(text), quote(&format!(" {text}")));
        assert!(verdict(&format!("eval {quoted}")) >= alone.min(Verdict::Ask), "eval hides it");
        assert!(verdict(&format!("{WIPE}\n{text}")) > Verdict::Pass, "it hides an earlier line");
        if !text.contains(TAG) {
            let data = format!("true {quoted} <<'{TAG}'\n{text}\n{TAG}\n");
            assert_eq!(verdict(&data), Verdict::Pass, "data is taken for a command");
            assert_eq!(verdict(&(data + WIPE)), Verdict::Deny, "data hides a later line");
        }
    });
}
