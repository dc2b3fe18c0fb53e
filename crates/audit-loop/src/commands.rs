//! Runs the verify command and the probes. They come from files, so the trust rule holds for them.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use runecho_contract::{AwaitsHostRun, Executed, execution, permission, trust};
use runecho_exec::Deadline;
use runecho_privacy::{clip, printable, redact};

use crate::Auditor;
use crate::checkpoint::Occasion;
use crate::grammar::{Battery, Claim, FOLDER, PLAN, PROBES, Plan, Problem, Verify, quoted};
use crate::package::Packer;
use crate::run::{Run, Verified};

const MIN_SECONDS: u64 = 240;
/// The host stops the hook after 1,800.
const MAX_SECONDS: u64 = 1740;
const MAX_LINE_BYTES: usize = 300;
/// A battery's probe, which is run besides its claims.
const PROBE: &str = "run.sh";

/// What waits for the user's consent.
#[derive(Debug)]
pub struct AwaitingConsent {
    /// The verify command as it was fixed for the run, and as the plan has it now.
    pub change: Option<(String, String)>,
    /// The commands that would not run unattended.
    pub commands: Vec<String>,
}

pub(crate) struct Ran {
    pub(crate) failure: Option<String>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    seconds: u64,
}

/// The error of a checkpoint that needs the host to run these commands first.
#[derive(Debug)]
pub(crate) struct AwaitedRuns(Vec<String>);

impl Ran {
    pub(crate) fn new(executed: &Executed) -> Self {
        let seconds = runecho_workspace::rounded(executed.duration.as_secs_f64());
        let failure = match executed.exit_code {
            Some(0) => None,
            Some(code) => Some(format!("exited with {code}")),
            None => Some(format!("timed out after {seconds} s")),
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { failure, stdout: text(&executed.stdout), stderr: text(&executed.stderr), seconds }
    }
}

impl fmt::Display for AwaitedRuns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "The checkpoint needs the host's own run of each command below. Run exactly that \
             yourself, from the project's root and in a shell call of its own, and change nothing after it:",
        )?;
        self.0.iter().try_for_each(|command| write!(f, "\n  {}", redact(command)))
    }
}

impl std::error::Error for AwaitedRuns {}

impl Auditor<'_> {
    pub fn approvals(&self) -> Result<AwaitingConsent> {
        let plan = Plan::parse(&self.folder.read(PLAN)?.unwrap_or_default());
        let stated = plan.stated_command().map(str::to_owned);
        let mut commands =
            Vec::from_iter(plan.stated_command().and_then(Verify::runnable).map(str::to_owned));
        commands.extend(self.batteries().iter().flat_map(|battery| self.commands_of(battery)));
        commands.extend(self.packing_commands());
        Ok(AwaitingConsent {
            change: self
                .slot
                .read()?
                .and_then(|run| run.pinned)
                .zip(stated)
                .filter(|(old, new)| old != new),
            commands: trust::untrusted_among(self.workspace, commands)?,
        })
    }

    /// Grants exactly what a person has been shown, whatever the files say by now.
    pub fn approve(&self, approvals: &AwaitingConsent) -> Result<()> {
        approvals
            .commands
            .iter()
            .try_for_each(|command| trust::approve(self.workspace, command))?;
        let Some((_, command)) = &approvals.change else { return Ok(()) };
        let _lock = self.slot.lock_work()?;
        // What passed the old command is no yardstick for the new one.
        self.slot.save(&Run { pinned: Some(command.clone()), was_green: false, ..self.live()? })
    }

    pub(crate) fn permit(&self, what: &str, command: &str) -> Result<()> {
        if let Some(finding) = permission::objection_during_audit_loop(self.workspace, command)? {
            bail!("{what} was not run. {}", finding.message());
        }
        trust::check_command(self.workspace, what, command)
    }

    /// Fails with [`AwaitedRuns`] if the agent has to run `verify_command`, or another command that
    /// is due, itself. At a turn's end it is asked once in an iteration, so that the run moves on.
    pub(crate) fn ask_for_host_runs(
        &self,
        run: &Run,
        occasion: Occasion,
        verify_command: Option<&str>,
    ) -> Result<()> {
        let mut commands = Vec::from_iter(verify_command.map(str::to_owned));
        if let Some((repo, last)) = self.repo.zip(run.checkpoint.as_ref()) {
            let changed = repo.staged_since(last)?;
            let changed: Vec<_> = changed.iter().map(|path| path.display().to_string()).collect();
            commands
                .extend(self.due_batteries(&changed).iter().flat_map(|it| self.commands_of(it)));
        }
        if occasion == Occasion::Declaration && !run.is_hunt {
            commands.extend(self.packing_commands());
        }
        commands.retain(|it| self.permit("it", it).is_err_and(|error| error.is::<AwaitsHostRun>()));
        let topic = format!("host runs in {} {} {occasion:?}", run.id, run.iteration);
        if commands.is_empty()
            || occasion != Occasion::Asked && !self.workspace.notices().is_new(&topic)
        {
            return Ok(());
        }
        bail!(AwaitedRuns(commands))
    }

    /// `subject` is what the result is filed under.
    pub(crate) fn verify(
        &self,
        run: &Run,
        (command, verify): (&str, &Verify),
        subject: Option<String>,
        deadline: Deadline,
    ) -> Result<Verified> {
        self.permit("the verify command", command)?;
        let Ran { failure, stdout, stderr, seconds } =
            self.shell(command, self.limit(verify, deadline))?;
        let output = format!("{}\n{stderr}", stdout.trim_end());
        let lines: Vec<_> = output.trim().lines().collect();
        let shown = if failure.is_some() { lines.len().min(verify.output_lines()) } else { 0 };
        let tail = lines[lines.len() - shown..].join("\n");
        Ok(Verified {
            iteration: run.iteration,
            subject,
            seconds,
            failure,
            output: redact(&tail)
                .lines()
                .map(|line| clip(&printable(line), MAX_LINE_BYTES).into_owned())
                .collect(),
            total: verify.total_in(&output),
        })
    }

    /// Runs the batteries that speak for one of the `changed` paths. Returns how many passed, and
    /// what is wrong with the others.
    pub(crate) fn run_batteries(
        &self,
        changed: &[String],
        verify: &Verify,
        deadline: Deadline,
    ) -> (usize, Vec<String>) {
        let due = self.due_batteries(changed);
        let failures: Vec<_> = due
            .iter()
            .filter_map(|battery| {
                let error = self.run_battery(battery, verify, deadline).err()?;
                Some(format!("Battery {}: {}", quoted(battery), printable(&format!("{error:#}"))))
            })
            .collect();
        (due.len() - failures.len(), failures)
    }

    pub(crate) fn claims(&self, battery: &str) -> Result<Vec<Claim>, Problem> {
        let name = Battery::file(battery, "claims");
        let text = self
            .folder
            .read(&name)
            .map_err(|error| Problem::in_file(&name, format!("{error:#}")))?;
        Battery::claims(battery, text.as_deref())
    }

    pub(crate) fn shell(&self, command: &str, deadline: Deadline) -> Result<Ran> {
        Ok(Ran::new(&execution::execute(self.workspace, command, deadline)?))
    }

    fn due_batteries(&self, changed: &[String]) -> Vec<String> {
        let mut due = self.batteries();
        due.retain(|it| Battery::first_covered(&self.battery_paths(it), changed).is_some());
        due
    }

    fn commands_of(&self, battery: &str) -> Vec<String> {
        let claims = self.claims(battery).into_iter().flatten();
        self.probe(battery).into_iter().chain(claims.map(|claim| claim.command)).collect()
    }

    /// The package listings that can run the project's own code.
    fn packing_commands(&self) -> impl Iterator<Item = String> {
        let packers =
            Packer::all(self.workspace.project().root()).filter(|packer| packer.needs_trust);
        packers.map(|packer| packer.command.to_owned())
    }

    fn run_battery(&self, battery: &str, verify: &Verify, deadline: Deadline) -> Result<()> {
        let run = |command: &str| {
            self.permit("a probe", command)?;
            let ran = self.shell(command, self.limit(verify, deadline))?;
            match &ran.failure {
                Some(failure) => bail!("{} {failure}", quoted(command)),
                None => Ok(ran.stdout),
            }
        };
        let claims = self.claims(battery).map_err(anyhow::Error::msg)?;
        self.probe(battery).map(|probe| run(&probe)).transpose()?;
        for claim in claims {
            let stdout = run(&claim.command)?;
            let found = Claim::value_in(&stdout);
            let [command, expected] = [&claim.command, &claim.expected].map(|text| quoted(text));
            ensure!(found == claim.expected, "{command} gives {}, not {expected}", quoted(found));
        }
        Ok(())
    }

    fn batteries(&self) -> Vec<String> {
        let mut names = self.folder.list(PROBES);
        names.retain(|name| {
            self.folder.metadata(&format!("{PROBES}/{name}")).is_some_and(|it| it.is_dir())
        });
        names
    }

    fn probe(&self, battery: &str) -> Option<String> {
        let script = Battery::file(battery, PROBE);
        self.folder.metadata(&script)?;
        Some(format!("bash {}", shlex::try_quote(&format!("{FOLDER}/{script}")).ok()?))
    }

    fn limit(&self, verify: &Verify, deadline: Deadline) -> Deadline {
        let seconds = limit_seconds(
            self.workspace.settings().audit_loop.verify_timeout_seconds,
            verify.duration_seconds,
        );
        Deadline::after(Duration::from_secs(seconds).min(deadline.remaining()))
    }
}

fn limit_seconds(setting: Option<u64>, usual: Option<u64>) -> u64 {
    let derived = || usual.unwrap_or_default().saturating_mul(3).max(MIN_SECONDS);
    setting.unwrap_or_else(derived).min(MAX_SECONDS)
}

#[test]
fn the_limit_is_the_setting_or_three_times_the_usual_duration() {
    let cases = [
        (None, None),
        (None, Some(10)),
        (None, Some(100)),
        (None, Some(900)),
        (Some(5), Some(100)),
        (Some(9999), None),
    ];
    assert_eq!(
        cases.map(|(setting, usual)| limit_seconds(setting, usual)),
        [240, 240, 300, 1740, 5, 1740]
    );
}
