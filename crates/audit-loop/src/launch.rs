//! Starting a run.

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use runecho_contract::{execution, session_tasks};
use runecho_exec::Deadline;
use runecho_exec::git::ChangeKind;
use runecho_provenance::Ending;
use runecho_workspace::layout::is_work;
use runecho_workspace::text::counted;
use serde::{Deserialize, Serialize};

use crate::evidence::shell_error;
use crate::grammar::{ARCHIVE, BACKLOG, FOLDER, JOURNAL, Kind, Mode, PLAN, Plan, Status, quoted};
use crate::pace::Pace;
use crate::refusals::{self, Case};
use crate::run::Run;
use crate::{Auditor, Ceilings, LiveRun, import, prompt};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    /// The most iterations that the run may take.
    pub budget: Option<u32>,
    pub is_hunt: bool,
    pub focus: Option<String>,
    pub ceilings: Ceilings,
    /// The user agrees that uncommitted work is committed, and an orphaned run ended.
    pub has_consent: bool,
    pub skips_commit_hooks: bool,
}

#[derive(Debug, Serialize)]
pub struct Launched {
    #[serde(flatten)]
    pub run: LiveRun,
    pub is_ratchet: bool,
    /// What the launch did or found that the user should know.
    pub notes: Vec<String>,
    /// The prompt of the first iteration.
    pub prompt: String,
}

impl Auditor<'_> {
    pub fn start(&self, launch: &Launch, now: Timestamp) -> Result<Launched> {
        ensure!(
            self.workspace.settings().audit_loop.enabled,
            "the setting `loop.enabled` is off; the user can turn it on with `ai-governor config set loop.enabled true`"
        );
        ensure!(
            !self.workspace.env().is_off,
            "RUNECHO_OFF silences the hook that drives a run; start the session without it"
        );
        let session = self
            .workspace
            .session()
            .context("a run lives in an agent's session; type `/ai-loop` in one")?;
        let root = self.workspace.project().root();
        if let Some(other) = self.workspace.audit_loop_project().filter(|it| it.root() != root) {
            let is_live = crate::owner_of(self.slot.state, &other).as_ref() == Some(session);
            ensure!(
                !is_live,
                "this session has a live run in {}; finish it, or end it there with `ai-pipeline loop cancel`",
                other.root().display()
            );
        }
        let mut markers =
            self.workspace.env().hosts.iter().flat_map(|host| host.profile().other_loop_markers);
        if let Some(file) = markers.find(|file| root.join(file).exists()) {
            bail!("{file} shows that another loop is running; end it, or remove the file");
        }
        let _lock = self
            .slot
            .try_lock_work()?
            .context("a run is live here; `ai-pipeline loop status` shows it")?;

        let own_plan = self.folder.read(PLAN)?;
        let imported = if own_plan.is_none() { import::plan(root) } else { None };
        let plan = own_plan
            .as_ref()
            .or(imported.as_ref())
            .map(|text| Plan::parse(text))
            .unwrap_or_default();
        check_plan(&plan, launch, if imported.is_some() { "" } else { FOLDER })?;
        self.check_git_drivers()?;
        let (orphan, dirty_files) = (self.orphan()?, self.dirty_files()?);
        if !launch.has_consent {
            require_consent(orphan.as_ref(), &dirty_files)?;
        }

        let mut notes = Vec::new();
        if let Some(orphan) = &orphan {
            self.abort(orphan, Ending::Cancelled, "its session had ended", now, Deadline::NEVER)?;
            notes.push(format!("The orphaned run {} is recorded as cancelled.", orphan.id));
        }
        if imported.is_some() {
            self.workspace.project().ai_dir().writable(runecho_workspace::layout::LOOP)?;
            import::copy(root, self.folder)?;
            notes.push(format!(
                "Jeffy's files are copied to {FOLDER}, and the originals left as they are."
            ));
        }
        if self.repo.is_none() {
            notes.push(
                "This project is not in git, so the run has no commits, reverts or hash checks."
                    .to_owned(),
            );
        }
        if execution::is_outside_hosts_sandbox(self.workspace) {
            notes.push(
                "The host confines commands, so checkpoints run no git hooks. Run the verify command \
                 yourself as each iteration's last command; RunEcho takes that result."
                    .to_owned(),
            );
        }
        self.write_templates(launch.is_hunt)?;

        let mut run = self.fresh_run(session, launch, now)?;
        notes.extend(self.salvage(&mut run, &dirty_files)?);
        if let Some(repo) = self.repo
            && imported.is_some()
        {
            // Before the run's start, so that the copied batteries do not count as its work.
            run.start_commit =
                Some(repo.commit("runecho: import Jeffy's files", self.commit_hooks(&run))?);
        }
        self.begin(run, notes, now)
    }

    /// Returns a new run. Its id is new, even within a second of the last run's.
    fn fresh_run(
        &self,
        session: &runecho_workspace::SessionId,
        launch: &Launch,
        now: Timestamp,
    ) -> Result<Run> {
        let past = crate::past_runs(self.workspace.project())?;
        let mut at = now;
        while past.iter().any(|it| it.id == Run::new(session, launch, at).id) {
            at += jiff::SignedDuration::from_secs(1);
        }
        Ok(Run { started_at: now, ..Run::new(session, launch, at) })
    }

    /// A live run whose session is over. Any other is an error.
    fn orphan(&self) -> Result<Option<Run>> {
        let Some(run) = self.slot.read()? else { return Ok(None) };
        let is_own = Some(&run.session) == self.workspace.session();
        let way = if is_own { "end this turn to go on with it" } else { "it is another session's" };
        ensure!(
            !is_own && session_tasks::holder_has_ended(self.workspace, run.session.as_str()),
            "run {} is live here, at iteration {}; {way}. `/ai-loop-cancel` ends it",
            run.id,
            run.iteration
        );
        Ok(Some(run))
    }

    fn dirty_files(&self) -> Result<Vec<String>> {
        let Some(repo) = self.repo else { return Ok(Vec::new()) };
        let changes = repo.uncommitted()?;
        if let Some(conflict) = changes.iter().find(|change| change.kind == ChangeKind::Conflicted)
        {
            bail!("{} has a merge conflict; resolve it first", quoted(&conflict.path));
        }
        Ok(changes.into_iter().map(|change| change.path).filter(|path| is_work(path)).collect())
    }

    fn write_templates(&self, is_hunt: bool) -> Result<()> {
        let [plan, backlog] = if is_hunt {
            [include_str!("../text/hunt/PLAN.md"), include_str!("../text/hunt/BACKLOG.md")]
        } else {
            [include_str!("../text/PLAN.md"), include_str!("../text/BACKLOG.md")]
        };
        let templates =
            [(PLAN, plan), (BACKLOG, backlog), (JOURNAL, include_str!("../text/JOURNAL.md"))];
        let mut missing =
            templates.into_iter().filter(|(name, _)| self.folder.metadata(name).is_none());
        missing.try_for_each(|(name, text)| self.folder.write(name, text))
    }

    /// Commits what was there before the run, so that no revert can take it.
    fn salvage(&self, run: &mut Run, dirty_files: &[String]) -> Result<Option<String>> {
        let Some(repo) = self.repo else { return Ok(None) };
        let files = counted(dirty_files.len(), "uncommitted file");
        run.start_commit = if dirty_files.is_empty() { repo.head() } else { None };
        if run.start_commit.is_some() {
            return Ok(None);
        }
        repo.stage_product()?;
        let commit = repo
            .commit(&run.commit_message(Kind::Salvage, Status::Salvage), self.commit_hooks(run));
        let commit =
            commit.context("the uncommitted work could not be committed, so no run has started")?;
        let fields = format!("Task: keep {files} from before the run\nCheckpoint: {commit}");
        self.folder.note(run, &Kind::Salvage, Status::Salvage, &fields)?;
        run.start_commit = Some(commit);
        Ok(Some(format!("The SALVAGE commit has {files}.")))
    }

    fn begin(&self, mut run: Run, notes: Vec<String>, now: Timestamp) -> Result<Launched> {
        let memory = self.folder.memory(&run);
        let product =
            self.repo.zip(run.start_commit.as_ref()).map(|(repo, start)| repo.product_in(start));
        run.pace = Pace::new(run.pace.granted, now, memory.marks(product.transpose()?));
        run.checkpoint.clone_from(&run.start_commit);
        run.inherited = memory.task_ids();
        run.listed = memory.task_ids();
        run.observe(self.folder, &memory);
        run.archive_bytes = self.folder.size(ARCHIVE);
        let spent = self.spending(&run, Deadline::NEVER)?;
        (run.start_cost_usd, run.start_tokens) = (spent.usd, spent.context_tokens);

        let evidence = self.evidence(&run, &memory)?;
        let is_ratchet =
            refusals::ratchet_obstacle(Case { run: &run, memory: &memory, evidence: &evidence })
                .is_none();
        // A ratchet has no audit after which the command would be fixed.
        run.pinned =
            if is_ratchet { memory.plan.stated_command().map(str::to_owned) } else { None };
        self.slot.create(&run)?;
        let live = LiveRun::of(&self.slot, &run, &memory, now);
        Ok(Launched {
            prompt: prompt::first(&run, &live, is_ratchet),
            run: live,
            is_ratchet,
            notes,
        })
    }
}

/// `folder` is where the plan lies.
fn check_plan(plan: &Plan, launch: &Launch, folder: &str) -> Result<()> {
    let file = std::path::Path::new(folder).join(PLAN);
    let file = file.display();
    match (plan.mode, launch.is_hunt) {
        (Some(Mode::Hunt), false) => {
            bail!("{file} is a hunt's; add `--highs`, or change its `## Mode` to `Improvement`")
        }
        (Some(Mode::Improvement | Mode::Scoped), true) => {
            bail!(
                "{file} is not a hunt's; leave out `--highs`, or change its `## Mode` to `High-hunt`"
            )
        }
        _ => {}
    }
    let Some((line, stated)) =
        plan.verify.as_ref().and_then(|it| Some((it.line, it.stated.as_ref()?)))
    else {
        return Ok(());
    };
    match refusals::command_fault(stated, shell_error(stated).as_deref()) {
        Some(fault) => bail!("{file}:{line}: {fault}"),
        None => Ok(()),
    }
}

fn require_consent(orphan: Option<&Run>, dirty_files: &[String]) -> Result<()> {
    let orphan = orphan.map(|Run { id, session, .. }| {
        format!("run {id} was cut off and would be ended, whereas resuming session {session} goes on with it")
    });
    let dirty = dirty_files.first().map(|file| {
        let files = counted(dirty_files.len(), "uncommitted file");
        format!("{files}, such as {}, would first be committed as SALVAGE", quoted(file))
    });
    let warnings: Vec<_> = orphan.into_iter().chain(dirty).collect();
    ensure!(
        warnings.is_empty(),
        "{}. If the user agrees, start again with `--yes`",
        warnings.join("; and ")
    );
    Ok(())
}
