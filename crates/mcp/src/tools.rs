//! The tools. The names and result fields of the Go release's seven are kept.

use std::sync::Arc;

use anyhow::{Result, bail};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use runecho_check::impact::{Impact, Reach};
use runecho_context::Request;
use runecho_decision::{Decisions, Limits, Query};
use runecho_exec::{Cancellation, Deadline};
use runecho_ir::{Codebase, Findings, Parser, Target};
use runecho_provenance::{Progress, ProjectSessions};
use runecho_snapshot::SESSION_START;
use runecho_task::{Change, Ledger, Task};
use runecho_workflow::goal::goals_for_brief;
use runecho_workflow::{Proof, tasks};
use runecho_workspace::{Fault, Workspace};
use serde_json::{Value, json};

use crate::arguments::{
    Compile, DecisionAdd, DecisionRecall, Export, FaultList, FileSearch, ImpactOf, In, Nothing,
    SessionSearch, SessionShow, SymbolSearch, TaskAdd, TaskClaim, TaskList, TaskUpdate,
};
use crate::bounded::{self, Keep};
use crate::served::Served;

const INSTRUCTIONS: &str = "This project's task ledger, session records and code index. Use \
    runecho_file_search to find the files and lines for any question, runecho_symbol_search to find a definition \
    and runecho_impact to find who uses one.";
const MAX_FILES: usize = 50;

#[derive(Clone)]
pub(crate) struct Server(pub(crate) Arc<Served>);

/// An `Err` sets `isError`.
type Answer = Result<String, String>;

#[tool_router]
impl Server {
    /// List the project's tasks, finished ones included.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_task_list(&self, input: Parameters<In<TaskList>>) -> Answer {
        self.answer(input, Keep::First, |workspace, TaskList { status, offset }| {
            let ledger = Ledger::read(workspace.project())?;
            let mut tasks = ledger.tasks();
            let status = status.filter(|status| !matches!(&**status, "" | "all"));
            tasks.retain(|task| status.as_ref().is_none_or(|it| task.status.name() == it));
            let rest = tasks.get(offset.map_or(0, |it| it.0)..).unwrap_or_default();
            Ok(json!({"tasks": rest, "count": tasks.len()}))
        })
        .await
    }

    /// Get the first task that is not done and waits for nothing.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_task_next(&self, input: Parameters<In<Nothing>>) -> Answer {
        self.answer(input, Keep::First, |workspace, _| {
            Ok(found(Ledger::read(workspace.project())?.ready().next()))
        })
        .await
    }

    /// Add a task to the ledger.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn runecho_task_add(&self, input: Parameters<In<TaskAdd>>) -> Answer {
        self.answer(
            input,
            Keep::First,
            |workspace, TaskAdd { title, blocked_by, scope, verify }| {
                let blocked_by = blocked_by.map(|ids| ids.into_iter().map(|id| id.0).collect());
                let task = tasks::add(
                    workspace,
                    Change { title: Some(title), blocked_by, scope, verify },
                )?;
                Ok(json!({"ok": true, "task": task}))
            },
        )
        .await
    }

    /// Start a task that nobody else has. Parallel agents never get the same one.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn runecho_task_claim(&self, input: Parameters<In<TaskClaim>>) -> Answer {
        self.answer(input, Keep::First, |workspace, TaskClaim { id }| {
            Ok(found(tasks::claim(workspace, id.as_ref().map(|id| &*id.0))?.as_ref()))
        })
        .await
    }

    /// Set a task's status. `done` runs its verify command, and is refused if that fails.
    #[tool(annotations(read_only_hint = false))]
    async fn runecho_task_update(
        &self,
        input: Parameters<In<TaskUpdate>>,
        request: RequestContext<RoleServer>,
    ) -> Answer {
        let cancellation = Cancellation::default();
        let answer =
            self.answer_unless(cancellation.clone(), input, Keep::First, |workspace, asked| {
                let task = tasks::set_status(
                    workspace,
                    &asked.id.0,
                    asked.status.into(),
                    Proof::Required,
                    &|_| {
                        anyhow::bail!(
                            "they can run `ai-task update {} done` in their own terminal",
                            asked.id.0
                        )
                    },
                )?;
                Ok(json!({"ok": true, "task": task}))
            });
        let answer = request.ct.run_until_cancelled(answer).await;
        cancellation.cancel();
        answer.unwrap_or_else(|| Err("the request was cancelled".to_owned()))
    }

    /// Count the project's faults and sessions, and get the last session's record.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_session_status(&self, input: Parameters<In<Nothing>>) -> Answer {
        self.answer(input, Keep::Last, |workspace, _| {
            let (faults, sessions) =
                (workspace.project().all_faults()?, Progress::all(workspace.project())?);
            Ok(json!({
                "fault_count": faults.len(),
                "fault_summary": Fault::tally(&faults),
                "progress_entries": sessions.len(),
                "last_progress": sessions.last(),
            }))
        })
        .await
    }

    /// List faults such as scope drift and failed verifies, oldest first.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_fault_list(&self, input: Parameters<In<FaultList>>) -> Answer {
        self.answer(input, Keep::Last, |workspace, FaultList { session_id, signal }| {
            let fits = |wanted: &Option<String>, actual: Option<&str>| {
                wanted.as_deref().is_none_or(|it| it.is_empty() || actual == Some(it))
            };
            let mut faults = workspace.project().all_faults()?;
            faults
                .retain(|it| fits(&session_id, it.session_id()) && fits(&signal, Some(&it.signal)));
            Ok(json!({"faults": faults, "count": faults.len()}))
        })
        .await
    }

    /// Get a task's sessions, cost, scope drift and verify results.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_provenance_export(&self, input: Parameters<In<Export>>) -> Answer {
        self.answer(input, Keep::Last, |workspace, Export { task_id }| {
            Ok(json!(runecho_provenance::export(&ProjectSessions::open(workspace)?, &task_id.0)?))
        })
        .await
    }

    /// Build the brief that a session gets with its first prompt: the job, the handoff and the code.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_context_compile(&self, input: Parameters<In<Compile>>) -> Answer {
        self.answer(
            input,
            Keep::First,
            |workspace, Compile { budget, providers, prompt, session }| {
                let session =
                    session.and_then(|id| id.parse().ok()).or(workspace.session().cloned());
                let workspace = workspace.adjusted(|settings| {
                    let providers = providers.as_deref().unwrap_or_default();
                    settings.context.narrow(budget.map(|it| it.0), providers);
                });
                let request = Request {
                    goals: Some(goals_for_brief),
                    ..Request::for_prompt(prompt.as_deref().unwrap_or_default())
                };
                let brief = runecho_context::compile(&workspace.with_session(session), request);
                let problems: Vec<_> = brief.problems.iter().map(|it| format!("{it:#}")).collect();
                Ok(json!({"context": brief.text, "length": brief.text.len(), "problems": problems}))
            },
        )
        .await
    }

    /// Search past sessions' handoffs and recorded decisions, to learn whether something was tried or settled.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_session_search(&self, input: Parameters<In<SessionSearch>>) -> Answer {
        self.answer(input, Keep::First, |workspace, SessionSearch { query, limit }| {
            let limit = limit.map_or(runecho_provenance::search::DEFAULT_LIMIT, |it| it.0);
            let hits = runecho_provenance::search::search(
                &ProjectSessions::open(workspace)?,
                runecho_decision::SEARCHABLE,
                &query,
                limit,
            )?;
            Ok(json!({"hits": hits, "count": hits.len()}))
        })
        .await
    }

    /// Read a past session's handoff.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_session_show(&self, input: Parameters<In<SessionShow>>) -> Answer {
        self.answer(input, Keep::First, |workspace, SessionShow { id }| {
            Ok(json!(runecho_provenance::search::replay(&ProjectSessions::open(workspace)?, &id)?))
        })
        .await
    }

    /// Recall the recorded design decisions that govern some files, modules or keywords.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_decision_recall(&self, input: Parameters<In<DecisionRecall>>) -> Answer {
        self.answer(input, Keep::First, |workspace, asked: DecisionRecall| {
            let root = workspace.project().root();
            let lists = [asked.paths, asked.modules, asked.keywords];
            let [paths, modules, keywords] = lists.map(Option::unwrap_or_default);
            let query = Query::new(root, root, &paths, &modules, &keywords);
            let (top, min_score) = (asked.top.map(|it| it.0), asked.min_score.map(|it| it.0));
            let limits = Limits::of(&workspace.settings().decisions).unless(top, min_score);
            let decisions = Decisions::read(workspace.project())?;
            let hits = decisions.recall(&query, limits);
            Ok(json!({"decisions": hits, "count": hits.len()}))
        })
        .await
    }

    /// Record design decisions, so that whoever edits their files later is told why.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn runecho_decision_add(&self, input: Parameters<In<DecisionAdd>>) -> Answer {
        self.answer(input, Keep::First, |workspace, DecisionAdd { decisions, reference }| {
            let reference = reference.as_deref().filter(|it| !it.is_empty()).unwrap_or("mcp");
            let added = runecho_decision::add(
                workspace.project(),
                &json!(decisions).to_string(),
                reference,
            )?;
            Ok(json!({"ok": true, "added": added.decisions, "duplicates": added.duplicates}))
        })
        .await
    }

    /// Find the files that bear on a question, an error or a piece of interface text, best first.
    /// Each comes with its matching symbols and the line spans to read first.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_file_search(&self, input: Parameters<In<FileSearch>>) -> Answer {
        self.answer(input, Keep::First, |workspace, FileSearch { query, limit }| {
            let limit = limit.map_or(10, |it| it.0.min(MAX_FILES));
            let found = runecho_context::files_for_question(workspace, &query, limit)?;
            let files = found.files.iter().map(|file| {
                let symbols = file.symbols.iter();
                let symbols: Vec<_> =
                    symbols.map(|it| json!({"name": it.short_name(), "line": it.line})).collect();
                let spans: Vec<_> = file.spans.iter().map(|it| [it.start(), it.end()]).collect();
                let mut shown = json!({"path": file.path, "spans": spans, "symbols": symbols});
                if let Some(origin) = &file.origin {
                    shown["namespace"] = json!(origin.namespace);
                    shown["root"] = json!(origin.root.to_string_lossy());
                }
                shown
            });
            Ok(json!({"files": files.collect::<Vec<_>>()}))
        })
        .await
    }

    /// Find where a function, type or constant is defined, exact matches first. With none, lines
    /// of unparsed files that have the name are `text_matches`. `unread` says what was not parsed.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_symbol_search(&self, input: Parameters<In<SymbolSearch>>) -> Answer {
        self.answer(input, Keep::First, |workspace, SymbolSearch { name, limit }| {
            let Findings { definitions, text_matches, unread } =
                codebase(workspace)?.find(&name, &Parser::worker(workspace))?;
            let limit = limit.map_or(20, |it| it.0);
            Ok(json!({
                "symbols": definitions[..definitions.len().min(limit)],
                "count": definitions.len(),
                "text_matches": text_matches[..text_matches.len().min(limit)],
                "unread": unread.sentences(),
            }))
        })
        .await
    }

    /// List who refers to a symbol, or to the symbols changed since a snapshot. It follows
    /// imports, so namesakes, comments and strings are left out. Where it cannot, it gives
    /// references of the kind `text`, and `unread` says where that is.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn runecho_impact(&self, input: Parameters<In<ImpactOf>>) -> Answer {
        self.answer(input, Keep::First, |workspace, ImpactOf { symbol, since }| {
            let (project, settings) = (workspace.project(), &workspace.settings().index);
            let parser = Parser::worker(workspace);
            let Reach { impacts, unread } = match [symbol, since].map(|it| it.filter(|it| !it.is_empty())) {
                [Some(_), Some(_)] => bail!("give `symbol` or `since`, not both"),
                [Some(name), None] => runecho_check::impact::of_symbol(project, settings, &parser, &name)?,
                [None, label] => runecho_check::impact::since(project, settings, &parser, label.as_deref().unwrap_or(SESSION_START), workspace.session())?,
            };
            // Two flat lists, since only those can be cut to fit.
            let (mut symbols, mut references) = (Vec::new(), Vec::new());
            for Impact { symbol, line, change, references: found } in impacts {
                let Target { path, name } = symbol;
                symbols.push(json!({"name": name, "path": path, "line": line, "change": change, "count": found.len()}));
                references.extend(found.into_iter().map(|it| {
                    json!({"symbol": name, "defined_in": path, "path": it.path, "line": it.line, "within": it.within, "kind": it.kind})
                }));
            }
            Ok(json!({"symbols": symbols, "references": references, "count": references.len(), "unread": unread.sentences()}))
        })
        .await
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("runecho", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}

impl Server {
    async fn answer<T: Send + 'static>(
        &self,
        input: Parameters<In<T>>,
        keep: Keep,
        tool: fn(&Workspace, T) -> Result<Value>,
    ) -> Answer {
        self.answer_unless(Cancellation::default(), input, keep, tool).await
    }

    /// Runs `tool` on a thread of its own, so that a long verify holds up no other call and a panic ends
    /// none.
    async fn answer_unless<T: Send + 'static>(
        &self,
        cancellation: Cancellation,
        Parameters(In { workspace, arguments }): Parameters<In<T>>,
        keep: Keep,
        tool: fn(&Workspace, T) -> Result<Value>,
    ) -> Answer {
        let served = Arc::clone(&self.0);
        let work = move || {
            let result = served.with_workspace(workspace.as_deref(), cancellation, |workspace| {
                tool(workspace, arguments)
            });
            result.map(|result| bounded::text(result, keep)).map_err(|error| format!("{error:#}"))
        };
        tokio::task::spawn_blocking(work).await.unwrap_or_else(|crash| Err(crash.to_string()))
    }
}

fn found(task: Option<&Task>) -> Value {
    task.map_or(json!({"found": false}), |task| json!({"found": true, "task": task}))
}

fn codebase(workspace: &Workspace) -> Result<Codebase> {
    Codebase::survey(workspace.project(), &workspace.settings().index, Deadline::NEVER)
}
