//! Measures the checker on real packages' docs. `tests/claims/run` provides them.
//!
//! The arguments are pairs of a label and a folder. The tables go to stdout, and each mistake to stderr.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "the figures are the output")]

mod alter;
mod docs;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use runecho_check::claims::{Background, Checker, Symbols};
use runecho_workspace::config::IndexSettings;
use runecho_workspace::{Project, layout};

use crate::alter::Alterer;

#[derive(Default, Clone, Copy)]
struct Share {
    part: usize,
    whole: usize,
}

#[derive(Default)]
struct Totals {
    alarms: Share,
    caught: Share,
    suggested: Share,
    caught_by_kind: BTreeMap<String, Share>,
}

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let mut totals = Totals::default();
    println!("| Package | Language | False alarms | Alterations caught |\n|---|---|---|---|");
    for [label, folder] in args.as_chunks().0 {
        let (alarms, caught) = measure(label, Path::new(folder), &mut totals)?;
        println!("| {label} | {alarms} | {caught} |");
        totals.alarms.add(alarms.part, alarms.whole);
        totals.caught.add(caught.part, caught.whole);
    }
    println!("| All | | {} | {} |", totals.alarms, totals.caught);
    println!("\n| Alterations | Caught |\n|---|---|");
    for (kind, share) in totals.caught_by_kind {
        println!("| {kind} | {share} |");
    }
    println!("\nThe nearest name was the original for {} of those caught.", totals.suggested);
    Ok(())
}

fn measure(label: &str, root: &Path, totals: &mut Totals) -> Result<(Share, Share)> {
    let project = Project::at(root)?;
    runecho_ir::update(&project, &IndexSettings::default(), &runecho_syntax::TreeSitter, &|_| ())?;
    let symbols = Symbols::read(&project.ai_dir().path(layout::INDEX))?;
    let package = docs::Package::read(root)?;
    let mut alterer = Alterer::new(&package, symbols.declared.keys().cloned().collect())?;
    let checker = Checker::new(root, symbols);

    let (mut alarms, mut caught) = (Share::default(), Share::default());
    for page in &package.pages {
        let report = checker.check(page, &Background::default())?;
        alarms.add(report.mismatches.len(), report.checked);
        for it in report.mismatches {
            eprintln!(
                "alarm\t{label}\t{}\t{}\t{}",
                it.name,
                it.nearest.unwrap_or_default(),
                it.context
            );
        }

        let (altered, alterations) = alterer.alter(page);
        let found = checker.check(&altered, &Background::default())?.mismatches;
        for it in alterations {
            let is = |name: &str, wanted: &str| {
                Path::new(name).file_stem().is_some_and(|it| it == wanted)
            };
            let mismatch = found.iter().find(|found| is(&found.name, &it.wrong));
            let hit = usize::from(mismatch.is_some());
            caught.add(hit, 1);
            for kind in [format!("By kind: {:?}", it.kind), format!("By place: {}", it.place)] {
                totals.caught_by_kind.entry(kind).or_default().add(hit, 1);
            }
            match mismatch {
                Some(found) => {
                    let is_right = found.nearest.as_ref().is_some_and(|name| is(name, &it.real));
                    totals.suggested.add(is_right.into(), 1);
                }
                None => eprintln!("miss\t{label}\t{}\t{}\t{}", it.wrong, it.real, it.context),
            }
        }
    }
    Ok((alarms, caught))
}

impl Share {
    fn add(&mut self, part: usize, whole: usize) {
        self.part += part;
        self.whole += whole;
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = 100.0 * self.part as f64 / self.whole.max(1) as f64;
        write!(f, "{} of {} ({percent:.2}%)", self.part, self.whole)
    }
}
