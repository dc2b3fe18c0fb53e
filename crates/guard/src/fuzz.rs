//! The fuzz targets for command analysis. No command is ever executed.

use runecho_fuzz::{fuzz, fuzz_family};

use crate::Verdict;
use crate::act::Act;
use crate::shell::zsh;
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

const SCRIPTS: [&str; 12] = [
    "for f in ['a', 'b']:\n  os.remove(f'{f}/x' + r\"\\y\")",
    "with open(Path.home() / 'a', 'w') as f: print(lambda: 1)",
    "def f(a: int = 1):\n  return [x for x in '''a'''] # b",
    "for (const f of ['a']) { fs.rmSync(`${f}/b`) } // c",
    "if (/[/]a/.test(b)) c?.d(() => { do e++; while (f) })",
    "$a = \"$HOME\\b\"; ls $a | % { rm $_.FullName -r } 2>$null",
    "foreach ($f in @('a', 'b')) { cp ${f} @{c = 1} } <# d #>",
    "[int]$a += $(gc b).Trim(); iex @'\ncd c\n'@ >> d",
    "cd /d %TEMP% && rd /s /q \"a b\" & del ^a 2>&1",
    "for f (*.(py|ts)(.om[1])) { cat =(ls) >! $f }",
    "foreach f (a b) ls (#i)$f\nend",
    "() { { ls } always { ls &! } }",
];
const SCRIPT_WORDS: &str = "(,),[,],{,},',\",`,''',f',${,$(,@(,@{,@\",=>,=,:,;,.,/,/*,*/,<#,#,|,&,%,^,>,~,$_,$env:, as , in , of ,\
    for ,while ,def ,lambda ,function ,if ,else ,await ,new ,os.system(,subprocess.run(,shutil.rmtree(,open(,print(,\
    glob(,join(,chdir(,Remove-Item ,Set-Content ,Start-Process ,-Recurse ,-Path ,-Filter ,cmd /c ,pwsh -c ,xcopy ,\
    foreach ,always ,end";
const FIRST_PROGRAM: &str = "first_program";

#[test]
fn other_languages() {
    let fixture = Fixture::new();
    let guard = fixture.guard();
    let check_script = |interpreter: &str, first_line: &str, text: &str| {
        let script = quote(&format!("{first_line}\n{text}"));
        let (acts, doubt) = guard.trace(&format!("{interpreter} {script}"));
        let is_first = |act: &Act| matches!(act, Act::Run(run) if run.program == FIRST_PROGRAM);
        assert!(doubt.is_some() || acts.iter().any(is_first), "it hides a line from {interpreter}");
    };
    let call = format!("os.system(['{FIRST_PROGRAM}']);");
    fuzz_family(
        &SCRIPTS,
        &SCRIPT_WORDS.split(',').chain([","]).collect::<Vec<_>>(),
        &[
            &|text| check_script("python3 -c", &call, text),
            &|text| check_script("node -e", &call, text),
            &|text| check_script("pwsh -c", FIRST_PROGRAM, text),
            &|text| check_script("cmd /c", FIRST_PROGRAM, text),
            &check_zsh_respelling,
        ],
    );
}

fn check_zsh_respelling(text: &str) {
    if let Some(respelt) = zsh::as_bash(&format!("' =('\n{text}")) {
        assert!(respelt.starts_with("' =('"), "quoted text is respelt");
    }
}
