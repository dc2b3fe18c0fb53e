//! Every kind of file in the per-user state: its name, and what is done when it is damaged.
//!
//! The names are part of the stored format. The crate that owns a kind defines its contents.

use std::borrow::Cow;
use std::path::Path;

use self::Keeping::{Cache, Record};
use crate::{Project, SessionId, digest};

const TASK_ACCOUNT_START: &str = "task-";

/// A file that belongs to one session. It expires with the session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SessionFile {
    /// The marker of a session whose handoff is still to be written.
    OpenMarker,
    /// A name to lock while the marker is changed.
    MarkerChange,
    /// A name to lock while the last stages run.
    Closing,
    /// The session's turn count, its token totals and its place in its transcript.
    Progress,
    /// The time at which it was forked. The requests before that are copies.
    ForkTime,
    /// The ids of the older messages that have been counted.
    CountedMessages,
    /// The turn count of a session that began under the Go release.
    GoReleaseTurns,
    /// What it has cost, for the caps.
    Account,
    /// Whether a subscription pays for it, as its status line last saw.
    Billing,
    /// What updating the docs has cost on its behalf.
    DocumentingCost,
    /// What reading its commits for decisions has cost.
    ExtractionCost,
    /// The tasks that it has had to do with.
    TaskBindings,
    /// How often a failing verify command has sent it back to each task.
    VerifyReturns,
    /// The point in the work tree's record at which it began.
    WorkTreeAtStart,
    /// The handoff as it found it.
    HandoffAtStart,
    /// What it had in hand at its last compaction.
    BeforeCompaction,
    /// Whether the task core is its own.
    TaskCore,
    /// The scope of an orchestrated session.
    ScopeLock,
    /// The route of its current prompt.
    Routing,
    /// The session's routes so far, which are scored at its end.
    RoutingLog,
    /// What lean mode remembers of its context.
    LeanMode,
    /// What RunEcho has done in it that costs or saves money, until the spend ledger has a copy.
    Interventions,
    /// What the check of its last reply found, for its next prompt.
    ClaimFindings,
    /// The notices of work that its subagents have destroyed, for its main thread to show.
    LossNotices,
    /// The names that its replies only proposed or denied.
    DisownedNames,
    /// The changes of structure that it has been told of, in the work tree with this fingerprint.
    ReportedDrift(u64),
    /// The decisions that it has been shown.
    DecisionsShown,
    /// How far the session's commits have been read for decisions.
    DecisionCommits,
    /// The root of the project in which it runs an audit loop.
    AuditLoop,
    /// The times at which the files that the session's loop touches had last changed.
    AuditLoopFiles,
    /// A file of a host's adapter, which names it.
    OfHost(&'static str),
    /// An empty file that says that a notice or a mark with this fingerprint has been given.
    Mention(u64),
}

/// A file that belongs to one work tree or, where that is said, to all work trees of a repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProjectFile<'a> {
    /// What the user has approved in the repository.
    Approvals,
    /// The repository's open gates and vetoes.
    Gates,
    /// The mark that the user has turned domains on in the repository, so that no checkout turns them off.
    DomainsOn,
    /// What a task of the repository has cost, for the caps.
    TaskAccount(&'a str),
    /// A copy of the scope lock, while a git command may have taken the file away.
    HeldScopeLock,
    /// The mark that a git command may have taken the project's settings away.
    HeldSettings,
    /// Who wrote the task core.
    TaskCoreAuthors,
    /// The index of handoffs and decisions. The number in its name changes with its layout.
    SearchIndex,
    /// The index of the decisions by file. The number in its name changes with its layout.
    DecisionIndex,
    /// The commits that wait to be read for decisions.
    DecisionQueue,
    /// The progress comments that have been posted to GitHub.
    GitHubCheckpoints,
    /// The live run of the audit loop.
    AuditLoopRun,
    /// The orchestrated run with this name.
    OrchestratedRun(&'a str),
    /// The file or folder with this name in the store of the work tree's steps.
    Steps(&'a str),
}

/// A file that belongs to the user, whatever the project.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UserFile<'a> {
    /// What the guards have objected to, and the models that were changed.
    AuditLog,
    ClassifierLog,
    ClassifierCache,
    /// The models that the API has said do not exist.
    MissingModels,
    /// Whether the host's steering module loaded in the last session.
    SteeringModuleWorks,
    /// Whether the host's module for lean mode loaded in the last session.
    LeanModuleWorks,
    /// What lean mode would save this user, as the last replay of their history found.
    LeanForecast,
    /// The mark that the user has been told what lean mode would save.
    LeanOffered,
    /// The user's settings as they were before `ai-session savings --apply`.
    SettingsBeforeLean,
    /// Results that are dear to work out again.
    ResultCache,
    /// The latest days on which a session ended.
    DaysOfUse,
    /// Every request that the hosts have recorded, in every project. It never expires.
    SpendLedger,
    /// The fingerprints of the sessions that have been forgotten, so that no transcript brings their names back.
    ForgottenSessions,
    /// How much of a subscription's limits is used, and what the user has been told of that.
    SubscriptionLimits,
    /// A name to lock while any account is changed.
    AccountChange,
    /// What the day with this date has cost, for the caps.
    DayAccount(&'a str),
    /// The request for a one-time approval that has this id.
    ApprovalRequest(&'a str),
    /// The last text of this settings file that was in order.
    LastGoodSettings(&'a Path),
    /// The job with this name, while it waits for its worker.
    Job(&'a str),
    /// The next turn of the host that the driver with this process id has started.
    DriverTurn(u32),
    /// A file or folder in the lasting copy of a project's records. It never expires.
    LastingCopy {
        project_id: &'a str,
        name: &'a str,
    },
}

/// How a file is treated when it is written, and when it turns out to be damaged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeping {
    /// The file cannot be made again. It is synced when it is replaced, and a damaged one is an error.
    Record,
    /// The file can be made again or done without. A damaged one counts as absent.
    Cache,
}

/// The folders of the state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Folder {
    Top,
    Sessions,
    OpenSessions,
    Projects,
    Spending,
    Approvals,
    ApprovalRequests,
    Gates,
    Settings,
    Jobs,
    Records,
    Steps,
    /// Files that are being written.
    Staging,
}

/// The place of a file in the state, and how it is kept.
#[derive(Debug, Clone)]
pub(super) struct Location {
    /// The path below the state's folder.
    pub(super) name: String,
    pub(super) keeping: Keeping,
}

impl SessionFile {
    pub(super) fn location(self, session: &SessionId) -> Location {
        let (folder, suffix, keeping) = self.describe();
        folder.file(&format!("{session}{suffix}"), keeping)
    }

    /// Returns the file's folder, what follows the session's id in its name, and how it is kept.
    pub(super) fn describe(self) -> (Folder, Cow<'static, str>, Keeping) {
        let (suffix, keeping): (Cow<'_, str>, _) = match self {
            Self::OpenMarker => return (Folder::OpenSessions, ".json".into(), Cache),
            Self::GoReleaseTurns => return (Folder::Top, "".into(), Cache),
            Self::MarkerChange => (".marker".into(), Cache),
            Self::Closing => (".closing".into(), Cache),
            Self::Progress => (".json".into(), Cache),
            Self::ForkTime => (".forked.json".into(), Cache),
            Self::CountedMessages => (".counted".into(), Cache),
            Self::Account => (".spent.json".into(), Record),
            Self::Billing => (".billing.json".into(), Cache),
            Self::DocumentingCost => (".docs-cost".into(), Record),
            Self::ExtractionCost => (".extraction-cost".into(), Record),
            Self::TaskBindings => (".tasks.jsonl".into(), Record),
            Self::VerifyReturns => (".verify-returns.json".into(), Cache),
            Self::WorkTreeAtStart => (".work-tree.json".into(), Cache),
            Self::HandoffAtStart => (".handoff.md".into(), Cache),
            Self::BeforeCompaction => (".pre-compact.json".into(), Cache),
            Self::TaskCore => (".task-core.json".into(), Cache),
            Self::ScopeLock => (".scope-lock.json".into(), Record),
            Self::Routing => (".route.json".into(), Cache),
            Self::RoutingLog => (".routes.jsonl".into(), Cache),
            Self::LeanMode => (".lean.json".into(), Cache),
            Self::Interventions => (".interventions.jsonl".into(), Record),
            Self::ClaimFindings => (".findings".into(), Cache),
            Self::LossNotices => (".losses".into(), Cache),
            Self::DisownedNames => (".disowned".into(), Cache),
            Self::ReportedDrift(work_tree) => (format!(".drift-{work_tree:x}").into(), Cache),
            Self::DecisionsShown => (".decisions-shown".into(), Cache),
            Self::DecisionCommits => (".decision-commits".into(), Cache),
            Self::AuditLoop => (".loop".into(), Record),
            Self::AuditLoopFiles => (".loop-files.jsonl".into(), Cache),
            Self::OfHost(name) => (format!(".{name}").into(), Cache),
            Self::Mention(topic) => (format!(".told-{topic:x}").into(), Cache),
        };
        (Folder::Sessions, suffix, keeping)
    }
}

impl ProjectFile<'_> {
    /// Returns whether `name`, a path below the state's folder, is that of a task's account.
    pub fn is_task_account(name: &str) -> bool {
        name.starts_with(&Folder::Spending.file(TASK_ACCOUNT_START, Record).name)
    }

    pub(super) fn location(self, project: &Project) -> Location {
        let work_tree_key = || {
            format!("{:016x}", digest::fingerprint(project.root().as_os_str().as_encoded_bytes()))
        };
        let of_work_tree = |suffix: &str, keeping| {
            Folder::Projects.file(&format!("{}.{suffix}", work_tree_key()), keeping)
        };
        let of_repository = |folder: Folder, suffix: &str| {
            let root = digest::hex(project.main_root().as_os_str().as_encoded_bytes());
            folder.file(&format!("{root}.{suffix}"), Record)
        };
        match self {
            Self::Approvals => of_repository(Folder::Approvals, "json"),
            Self::Gates => of_repository(Folder::Gates, "json"),
            Self::DomainsOn => of_repository(Folder::Gates, "on"),
            Self::TaskAccount(id) => {
                let task = digest::fingerprint(format!("{:?} {id}", Some(project.main_root())));
                Folder::Spending.file(&format!("{TASK_ACCOUNT_START}{task:x}.json"), Record)
            }
            Self::HeldScopeLock => of_work_tree("scope-lock.json", Cache),
            Self::HeldSettings => of_work_tree("settings-held", Cache),
            Self::TaskCoreAuthors => of_work_tree("task-core.json", Cache),
            Self::SearchIndex => of_work_tree("search-1.db", Cache),
            Self::DecisionIndex => of_work_tree("decision-index-1", Cache),
            Self::DecisionQueue => of_work_tree("decision-queue", Cache),
            Self::GitHubCheckpoints => of_work_tree("github-checkpoints.json", Cache),
            Self::AuditLoopRun => of_work_tree("loop-run.json", Record),
            Self::OrchestratedRun(name) => of_work_tree(&format!("run-{name}.json"), Record),
            Self::Steps(name) => Folder::Steps.file(&format!("{}/{name}", work_tree_key()), Cache),
        }
    }
}

impl UserFile<'_> {
    pub(super) fn location(self) -> Location {
        match self {
            Self::AuditLog => Folder::Top.file("safety-audit.jsonl", Record),
            Self::ClassifierLog => Folder::Top.file("classifier-log.jsonl", Cache),
            Self::ClassifierCache => Folder::Top.file("classifier-cache.json", Cache),
            Self::MissingModels => Folder::Top.file("missing-models.json", Cache),
            Self::SteeringModuleWorks => Folder::Top.file("module-works.json", Cache),
            Self::LeanModuleWorks => Folder::Top.file("lean-module-works.json", Cache),
            Self::LeanForecast => Folder::Top.file("lean-forecast.json", Cache),
            Self::LeanOffered => Folder::Top.file("lean-offered", Cache),
            Self::SettingsBeforeLean => Folder::Top.file("settings-before-lean.json", Record),
            Self::ResultCache => Folder::Top.file("results.db", Cache),
            Self::DaysOfUse => Folder::Top.file("days-of-use.json", Cache),
            Self::SpendLedger => Folder::Top.file("spend.db", Record),
            Self::ForgottenSessions => Folder::Top.file("forgotten.json", Record),
            Self::SubscriptionLimits => Folder::Top.file("subscription-limits.json", Cache),
            Self::AccountChange => Folder::Spending.file("accounts", Cache),
            Self::DayAccount(date) => Folder::Spending.file(&format!("{date}.json"), Record),
            Self::ApprovalRequest(id) => {
                Folder::ApprovalRequests.file(&format!("{id}.json"), Cache)
            }
            Self::LastGoodSettings(path) => {
                let path = digest::fingerprint(path.as_os_str().as_encoded_bytes());
                Folder::Settings.file(&format!("{path:016x}.yaml"), Cache)
            }
            Self::Job(name) => Folder::Jobs.file(name, Cache),
            Self::LastingCopy { project_id, name } => {
                Folder::Records.file(&format!("{project_id}/{name}"), Record)
            }
            Self::DriverTurn(pid) => Folder::Jobs.file(&format!("driver-{pid}.json"), Cache),
        }
    }
}

impl Folder {
    /// The folders whose files are removed when they have not been written for a long time.
    pub(super) const EXPIRING: [Self; 6] = [
        Self::Sessions,
        Self::OpenSessions,
        Self::Spending,
        Self::Projects,
        Self::ApprovalRequests,
        Self::Jobs,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Top => "",
            Self::Sessions => "sessions",
            Self::OpenSessions => "open",
            Self::Projects => "projects",
            Self::Spending => "spending",
            Self::Approvals => "trust",
            Self::ApprovalRequests => "permits",
            Self::Gates => "gates",
            Self::Settings => "settings",
            Self::Jobs => "jobs",
            Self::Records => "records",
            Self::Steps => "steps",
            Self::Staging => "staging",
        }
    }

    fn file(self, name: &str, keeping: Keeping) -> Location {
        let name =
            if self == Self::Top { name.to_owned() } else { format!("{}/{name}", self.name()) };
        Location { name, keeping }
    }
}
