//! `chain3` through each kind of worker, from each interface, with a small context and a large one.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::{Duration, Instant};

use caseload::{CaseView, Definition, Status, Value, Worker, json};

use crate::desk::Desk;
use crate::load::{Caller, closed_loop};
use crate::process::{Process, SERVICE, TOKEN};
use crate::workload::{CHAIN3, order, scratch};
use crate::{Result, Table};

/// The sizes of the context. GitHub takes no more than 64 kB.
pub const BYTES: [usize; 2] = [200, 50_000];
const CALLERS: usize = 32;
const WAIT: Duration = Duration::from_secs(60);

/// What does the steps.
enum Doer {
    Function,
    Pull,
    /// The `do` steps of the definition.
    Definition,
    /// A worker with these settings.
    Configured(String),
}

struct Kind {
    name: &'static str,
    doer: Doer,
    capability: &'static str,
    /// The capability's projections, if it does not take and give the whole context.
    projections: String,
}

/// Each worker that can have a secret has one, since it then seeks that in every output.
fn kinds(url: &str, files: &std::path::Path) -> Result<Vec<Kind>> {
    let (token, kubeconfig) = (files.join("token"), files.join("kubeconfig"));
    std::fs::write(&token, TOKEN)?;
    std::fs::write(&kubeconfig, crate::cluster::kubeconfig(url).to_string())?;
    let secret = format!("{{ file = {} }}", json!(token));
    let kind = |name, doer| Kind { name, doer, capability: "add", projections: String::new() };
    let calling = |name, kind_name: &str, path: &str, more: &str| {
        kind(
            name,
            Doer::Configured(format!(
                "type = '{kind_name}'\nurl = '{url}{path}'\nauth.bearer.token = {secret}\n{more}"
            )),
        )
    };
    let github = |name, waits: bool, sum: &str| Kind {
        name,
        doer: Doer::Configured(format!("type = 'github'\nbase_url = '{url}'\ntoken = {secret}\nwait = {waits}")),
        capability: "github-actions:workflow-dispatch",
        projections: format!(
            r#"inputProjection: '{{owner: "bench", repo: "shop", workflow_id: "add.yml", ref: "main", inputs: .}}', outputProjection: '{{n: ({sum})}}'"#
        ),
    };
    let sed = r#"['sed', 's/^{"n":2/{"n":3/; s/^{"n":1/{"n":2/; s/^{"n":0/{"n":1/']"#;
    let script = Doer::Configured(format!("type = 'script'\ncommand = {sed}\nenv.TOKEN = {secret}"));
    let job = Doer::Configured(format!("type = 'kubernetes'\nimage = 'add'\nkubeconfig = {}", json!(kubeconfig)));
    Ok(vec![
        kind("a Rust function", Doer::Function),
        kind("`do` steps", Doer::Definition),
        kind("a pull worker", Doer::Pull),
        calling("http", "http", "/add", ""),
        calling("http with a callback", "http", "/add-later", "mode = 'async'"),
        calling("camel", "camel", "", ""),
        Kind { capability: "mcp:add:add", ..calling("mcp", "mcp", "/mcp", "") },
        github("github", false, "select(.dispatched) | $input.inputs.n + 1"),
        github("github, following the run", true, ".runId"),
        Kind { capability: "k8s:add", ..kind("kubernetes", job) },
        Kind { capability: "script:add", ..kind("script", script) },
    ])
}

impl Kind {
    fn definition(&self) -> String {
        let Self { capability, projections, doer, .. } = self;
        let steps = "  workers: [{name: adder, capabilities: [add], do: [{add: {set: '${ .n += 1 }'}}]}]\n";
        let yaml = CHAIN3.replace("capability: add", &format!("capability: '{capability}'"));
        let yaml = yaml.replace("- name: add", &format!("- {{name: '{capability}', {projections}}}"));
        yaml + if matches!(doer, Doer::Definition) { steps } else { "" }
    }

    async fn desk(&self) -> Result<Desk> {
        let add = async |order: Value, _| {
            Ok(Value::object([
                ("n", order["n"].as_i64().map_or(0, |n| n + 1).into()),
                ("lines", order["lines"].clone()),
            ]))
        };
        let adder = Worker::new("adder").handle("add", add);
        let desk = match &self.doer {
            Doer::Configured(settings) => Desk::open(&format!("[workers.add]\n{settings}\n")).await?,
            _ => Desk::open("").await?,
        };
        match self.doer {
            Doer::Function => desk.engine.register(adder),
            Doer::Pull => {
                let client = desk.client.clone();
                tokio::spawn(async move { client.serve(adder, std::future::pending()).await });
            }
            Doer::Definition | Doer::Configured(_) => {}
        }
        std::fs::write(desk.folder().join("chain3.yaml"), self.definition())?;
        desk.engine.deploy(Definition::from_yaml(&self.definition())?).await?;
        Ok(desk)
    }

    /// `caseload run` has no server, and none of a program's functions.
    fn runs_alone(&self) -> bool {
        match &self.doer {
            Doer::Function | Doer::Pull => false,
            Doer::Definition => true,
            Doer::Configured(settings) => !settings.contains("'async'"),
        }
    }
}

#[derive(Clone, Copy)]
enum Door {
    Rust,
    Http,
    Command(&'static str),
}

#[derive(Clone)]
struct Starter {
    desk: Arc<Desk>,
    door: Door,
    order: Value,
}

impl Caller for Starter {
    async fn call(&mut self) -> Result {
        let (Self { desk, door, order }, name) = (&*self, "bench/chain3");
        let case: CaseView = match door {
            Door::Rust => desk.engine.start_named(name, order.clone()).wait(WAIT).await?.view().clone(),
            Door::Http => desk.client.start(name, order.clone()).wait(WAIT).send().await?.0,
            Door::Command(line) => serde_json::from_slice(&desk.command(line).await?)?,
        };
        match case.status == Status::Completed
            && case.context["n"] == json!(3)
            && case.context["lines"] == order["lines"]
        {
            true => Ok(()),
            false => Err(format!("a wrong answer: {:?}", desk.engine.why(case.id).await).into()),
        }
    }
}

async fn figures(kind: &Kind, order: &Value) -> Result<String> {
    let (desk, mut figures) = (Arc::new(kind.desk().await?), Vec::new());
    std::fs::write(desk.folder().join("order.json"), order.to_json())?;
    let start = ("case start", Door::Command("case start bench/chain3 --input @order.json --wait 60s --json"));
    let run = kind.runs_alone().then_some(("run", Door::Command("run chain3.yaml --input @order.json --json")));
    for (name, door) in [("Rust", Door::Rust), ("HTTP", Door::Http), start].into_iter().chain(run) {
        let starter = Starter { desk: desk.clone(), door, order: order.clone() };
        let (warm_up, measured) = (Duration::from_millis(200), Duration::from_secs(1));
        let alone = closed_loop(vec![starter.clone()], warm_up, measured, None).await?.percentile_ms(50);
        figures.push(format!("{name} {alone:.1} ms"));
        if !matches!(door, Door::Command(_)) {
            // Every call counts, since large cases end in waves that are as far apart as the window is long.
            let began = Instant::now();
            let crowd = closed_loop(vec![starter; CALLERS], Duration::ZERO, 2 * measured, None).await?;
            figures.push(format!("{:.0}/s", crowd.calls as f64 / began.elapsed().as_secs_f64()));
        }
    }
    desk.close().await;
    Ok(figures.join(", "))
}

pub async fn run(table: &mut Table, sizes: &[usize]) -> Result {
    let (mut service, mut url, files) = (Process::role(&[SERVICE])?, String::new(), scratch()?);
    BufReader::new(service.0.stdout.take().ok_or("no stdout")?).read_line(&mut url)?;
    for &bytes in sizes {
        for kind in kinds(url.trim(), files.path())? {
            table.add(
                &format!("chain3 through {}", kind.name),
                format!("{bytes} B"),
                figures(&kind, &order(bytes)).await?,
            );
        }
    }
    Ok(())
}
