//! Gathers what the refusals need to know besides the memory. Nothing here changes the project.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_workspace::layout::is_work;
use runecho_workspace::state::Approvals;

use crate::Auditor;
use crate::grammar::{
    Artifact, Battery, FOLDER, JournalEntry, Kind, PLAN, PROBES, Problem, Row, Sweep, Verify,
    quoted,
};
use crate::memory::Memory;
use crate::package::Packages;
use crate::repo::{Commit, Repo};
use crate::run::Run;

/// The subject under which the trust record has the commits whose declaration was accepted.
pub(crate) const CERTIFICATE: &str = "certificate";

#[derive(Debug)]
pub(crate) struct Evidence {
    /// What git says, if the project is in git.
    pub(crate) git: Option<GitFacts>,
    /// The run's highest-numbered artifact, or what is wrong with the file.
    pub(crate) artifact: Result<Artifact, String>,
    pub(crate) artifact_name: String,
    /// Why the shell cannot parse the verify command.
    pub(crate) shell_error: Option<String>,
    /// The state of the project's packages. This and the next field take long, so they are filled in only
    /// for a verdict.
    pub(crate) packages: Packages,
    pub(crate) verify_failure: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct GitFacts {
    /// The commits that the memory names, by those names. A name that is no commit's hash has no entry.
    pub(crate) commits: HashMap<String, Commit>,
    /// Whether the commit of the last certificate is in the history.
    pub(crate) is_certificate_reachable: bool,
    pub(crate) is_certificate_new: bool,
    /// The names on the certificates that RunEcho has accepted on this machine.
    pub(crate) accepted: Vec<String>,
    pub(crate) artifact: Filed,
    pub(crate) stale_rows: Vec<Problem>,
    /// The false claims of the batteries that the run has touched.
    pub(crate) bad_claims: Vec<Problem>,
}

/// How the artifact is committed.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) enum Filed {
    #[default]
    Never,
    AndChanged,
    TooEarly,
    Properly,
}

impl GitFacts {
    pub(crate) fn is_unchanged_since(&self, name: &str) -> bool {
        self.commits.get(name).is_some_and(|commit| commit.changed.is_empty())
    }
}

impl Auditor<'_> {
    pub(crate) fn evidence(&self, run: &Run, memory: &Memory) -> Result<Evidence> {
        let artifact_name = Artifact::name(&run.id, self.folder.last_artifact(run).max(1));
        Ok(Evidence {
            git: self
                .repo
                .map(|repo| self.git_facts(repo, run, memory, &artifact_name))
                .transpose()?,
            artifact: self.artifact(run, &artifact_name),
            artifact_name,
            shell_error: memory.plan.stated_command().and_then(shell_error),
            packages: Packages::default(),
            verify_failure: None,
        })
    }

    fn artifact(&self, run: &Run, name: &str) -> Result<Artifact, String> {
        if !self.folder.metadata(name).ok_or("is missing")?.is_file() {
            return Err("is not a regular file".to_owned());
        }
        let text = self.folder.read(name).map_err(|error| format!("is unreadable: {error:#}"))?;
        Ok(Artifact::parse(&text.unwrap_or_default(), &run.id).ok_or("is empty")?)
    }

    fn git_facts(
        &self,
        repo: Repo<'_>,
        run: &Run,
        memory: &Memory,
        artifact: &str,
    ) -> Result<GitFacts> {
        let certificates = memory.backlog.certificates(run.is_hunt);
        let certified: Vec<_> = certificates.iter().map(|it| it.commit.clone()).collect();
        let unaccepted = Approvals::new(self.slot.state, self.workspace.project())
            .uncovered(CERTIFICATE, certified.clone())?;
        let accepted: Vec<_> =
            certified.into_iter().filter(|name| !unaccepted.contains(name)).collect();

        let last = certificates.last();
        let audit = memory.journal.entries.iter().rfind(|entry| entry.kind == Kind::Audit);
        let mut names = BTreeSet::from_iter(audit.and_then(JournalEntry::checkpoint));
        names.extend(
            last.iter().flat_map(|it| it.repoints.iter().chain([&it.commit])).map(String::as_str),
        );
        names.extend(accepted.iter().chain(&run.evaluations.last_at).map(String::as_str));
        names.extend(memory.plan.rows().iter().filter_map(|row| match &row.sweep {
            Sweep::Done { commit, .. } => commit.as_deref(),
            _ => None,
        }));
        let (product, own): (Vec<_>, Vec<_>) = repo
            .uncommitted()?
            .into_iter()
            .map(|change| change.path)
            .partition(|path| is_work(path));
        let commits = repo.commits(&names, &product)?;

        let certified = last.and_then(|it| commits.get(&it.commit)).map(|commit| &*commit.hash);
        let start = run.start_commit.as_deref();
        let artifact = format!("{FOLDER}/{artifact}");
        let is_certificate_new =
            certified.zip(start).is_some_and(|(it, start)| !repo.is_ancestor(it, start));
        Ok(GitFacts {
            is_certificate_reachable: certified.is_some_and(|hash| repo.is_ancestor(hash, "HEAD")),
            is_certificate_new,
            artifact: match &repo.changes_to(&artifact, start)[..] {
                [] => Filed::Never,
                [_, _, ..] => Filed::AndChanged,
                [_] if own.contains(&artifact) => Filed::AndChanged,
                [filed] if certified.is_some_and(|it| !repo.is_ancestor(it, filed)) => {
                    Filed::TooEarly
                }
                [_] => Filed::Properly,
            },
            stale_rows: memory
                .plan
                .rows()
                .iter()
                .filter_map(|row| self.staleness(row, &commits))
                .collect(),
            bad_claims: self.bad_claims(repo, start, own),
            accepted,
            commits,
        })
    }

    fn staleness(&self, row: &Row, commits: &HashMap<String, Commit>) -> Option<Problem> {
        let Sweep::Done { commit, battery } = &row.sweep else { return None };
        let why = match commit.as_ref().and_then(|name| commits.get(name)) {
            None => "it was swept at no known commit".to_owned(),
            Some(commit) if commit.changed.is_empty() => return None,
            Some(commit) => {
                let paths =
                    battery.as_ref().map(|name| self.battery_paths(name)).unwrap_or_default();
                format!(
                    "{} has changed since",
                    quoted(Battery::first_covered(&paths, &commit.changed)?)
                )
            }
        };
        Some(Problem::at(PLAN, row.line, format!("{} is stale: {why}", quoted(&row.surface))))
    }

    pub(crate) fn battery_paths(&self, battery: &str) -> String {
        self.folder.read(&Battery::file(battery, "paths")).ok().flatten().unwrap_or_default()
    }

    fn bad_claims(
        &self,
        repo: Repo<'_>,
        start: Option<&str>,
        mut touched: Vec<String>,
    ) -> Vec<Problem> {
        let probes = format!("{FOLDER}/{PROBES}/");
        touched.extend(
            start.and_then(|start| repo.changed_below(&probes, start).ok()).into_iter().flatten(),
        );
        let batteries: BTreeSet<_> = touched
            .iter()
            .filter_map(|path| Some(path.strip_prefix(&probes)?.split_once('/')?.0))
            .collect();
        let problems =
            batteries.into_iter().filter_map(|name| Some((name, self.claims(name).err()?)));
        let exists = |name: &str| self.folder.metadata(&format!("{PROBES}/{name}")).is_some();
        problems.filter(|(name, _)| exists(name)).map(|(_, problem)| problem).collect()
    }
}

/// Why the shell cannot parse what the plan states. It only reads the command.
pub(crate) fn shell_error(stated: &str) -> Option<String> {
    let command = Verify::runnable(stated)?;
    let deadline = Deadline::after(Duration::from_secs(10));
    let parsed = runecho_exec::run(Command::new("bash").arg("-n"), command.as_bytes(), deadline);
    match parsed {
        Ok(parsed) if parsed.status.success() => None,
        Ok(parsed) => Some(String::from_utf8_lossy(&parsed.stderr).into_owned()),
        Err(error) => Some(format!("{error:#}")),
    }
}
