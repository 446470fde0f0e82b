//! `caseload run`: one case on the embedded store, from its start to where it stops.

mod family;
mod outlook;
mod progress;
mod start;

use std::path::{Path, PathBuf};
use std::time::Duration;

use caseload::{CaseId, CaseView, Config, Engine, Feed, Period, WaitsFor, Why};
use family::Family;
use outlook::{Outlook, Verdict};
use start::Request;
use tokio::time::{Instant, sleep_until};

use crate::failure::{self, Exit, Failure, Result};
use crate::files::{CONFIG_NAME, ConfigFile};
use crate::home::DEFAULT_FOLDER;
use crate::output::{Output, note};
use crate::signals::Signals;
use crate::{logs, show};

/// How long the cases must be quiet before they are asked why, and how often that is asked again.
const QUIET: Duration = Duration::from_millis(15);
const ASK_AGAIN: Duration = Duration::from_millis(250);
/// The cases whose reasons are printed.
const EXPLAINED_CASES: usize = 10;

#[derive(clap::Args)]
pub struct Run {
    /// Definitions. A case of the first is started, and the others are for its sub-cases
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The case's first context [default: {}]
    #[arg(long, value_name = "JSON|@FILE|-")]
    input: Option<String>,
    /// Names the case. The same key again resumes it, or shows how it ended
    #[arg(long)]
    key: Option<String>,
    /// The store's folder [default: caseload-data with --key, and else a temporary one]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Wait for every timer that is due within this long [default: 1h, or 10s while outside input is awaited]
    #[arg(long, value_name = "DURATION")]
    wait: Option<Period>,
    #[command(flatten)]
    config: ConfigFile,
}

/// Where the run stops.
enum Stop {
    Rest(Vec<Why>),
    Signal(Exit),
}

impl Run {
    pub async fn execute(self, out: Output) -> Result<Exit> {
        logs::start(logs::Format::Text, "error");
        let config = self.config.load()?;
        config.check(None)?;
        let folder = self.data.clone().or_else(|| self.key.as_ref().map(|_| DEFAULT_FOLDER.into()));
        let request = Request::check(&self, &config, folder.as_deref()).await?;
        let mut signals = Signals::catch()?;
        // With nothing to resume, a store of its own lets a file be edited and run again under one version.
        let (folder, scratch) = match folder {
            Some(folder) => (folder, None),
            None => {
                let scratch = tempfile::Builder::new().prefix("caseload-run-").tempdir();
                let scratch = scratch.map_err(failure::of("cannot make a temporary folder"))?;
                (scratch.path().to_owned(), Some(scratch))
            }
        };
        let engine = Engine::builder().data_dir(&folder).limits(config.limits).defer_dispatch().open().await?;
        let stopped = self.drive(&engine, &request, &config, &mut signals).await;
        engine.shutdown().await;
        let (case, stop) = stopped?;
        let exit = self.explain(&case, &stop, &config);
        if case.ended_at.is_none() || !case.open_work.is_empty() || matches!(stop, Stop::Signal(_)) {
            _ = scratch.map(tempfile::TempDir::keep);
            note(self.way_to_go_on(&case, &folder));
        }
        note("");
        out.show(&case, show::case)?;
        Ok(exit)
    }

    async fn drive(
        &self,
        engine: &Engine,
        request: &Request,
        config: &Config,
        signals: &mut Signals,
    ) -> Result<(CaseView, Stop)> {
        let mut feed = engine.feed(None).await?;
        let (root, mut family) = request.begin(engine).await?;
        let mut workers = None;
        let running = async {
            workers = Some(config.install(engine, None).await?);
            self.follow(engine, &mut feed, &mut family).await
        };
        let stop = tokio::select! {
            reasons = running => Stop::Rest(reasons.map_err(|failure: Failure| failure.exiting(Exit::Failure))?),
            exit = signals.next() => Stop::Signal(exit),
        };
        Ok((engine.case(root).await?, stop))
    }

    /// Shows each step until nothing moves by itself, and gives the reasons of the cases that are not done.
    async fn follow(&self, engine: &Engine, feed: &mut Feed, family: &mut Family) -> Result<Vec<Why>> {
        let (mut outlook, mut ask_at) = (Outlook::new(self.wait), Instant::now());
        loop {
            tokio::select! {
                events = feed.next() => {
                    for (_, event) in events? {
                        if family.observe(&event) {
                            outlook.stirred();
                            let is_over = family.ended_root == Some(event.case_id);
                            ask_at = Instant::now() + if is_over { Duration::ZERO } else { QUIET };
                        }
                    }
                }
                () = sleep_until(ask_at) => match outlook.judge(engine, family).await? {
                    Verdict::Moving => ask_at = Instant::now() + ASK_AGAIN,
                    Verdict::Unsure => ask_at = Instant::now() + QUIET,
                    Verdict::AtRest(reasons) => return Ok(reasons),
                },
            }
        }
    }

    fn explain(&self, case: &CaseView, stop: &Stop, config: &Config) -> Exit {
        let reasons = match stop {
            Stop::Rest(reasons) => reasons,
            Stop::Signal(exit) => {
                note("\nStopped. Work that was running goes out again when the case is resumed.");
                return *exit;
            }
        };
        for why in reasons.iter().take(EXPLAINED_CASES) {
            let name = if why.case_id == case.id { "The case".to_owned() } else { format!("Sub-case {}", why.case_id) };
            note(format_args!("\n{name} is {}. {}", why.status, show::why(why)));
        }
        if let Some(more) = reasons.len().checked_sub(EXPLAINED_CASES).filter(|more| *more > 0) {
            note(format_args!("\nAnd {} more.", show::counted(more as u64, "sub-case")));
        }
        let lacks_worker =
            reasons.iter().flat_map(|why| &why.work).any(|work| work.obstacle.waits_for == WaitsFor::Worker);
        let beside = self.files[0].with_file_name(CONFIG_NAME);
        if lacks_worker && config.file().is_none() && beside.exists() {
            note(format_args!("\nhelp: to run the workers that it names, add --config {}", quoted(&beside)));
        }
        if reasons.iter().flat_map(|why| &why.bindings).any(|binding| binding.obstacle.until.is_some()) {
            note("\nhelp: to wait for a timer, add --wait and a duration");
        }
        Exit::of(case.status)
    }

    fn way_to_go_on(&self, case: &CaseView, folder: &Path) -> String {
        let again = match (&self.key, case.id) {
            (Some(_), _) => "the same command".to_owned(),
            (None, id) => resuming(id, folder, self.data.is_some()),
        };
        format!(
            "\nThe case is kept. To resume it, run {again}.\nTo steer it, run `caseload serve --data {}`.",
            quoted(folder)
        )
    }
}

fn resuming(case: CaseId, folder: &Path, names_folder: bool) -> String {
    let data = if names_folder { String::new() } else { format!(" --data {}", quoted(folder)) };
    format!("this again with `--key {case}{data}`")
}

/// A path as a shell reads it.
fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    match text.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
