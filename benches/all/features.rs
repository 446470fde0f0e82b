//! Each feature through Rust, HTTP and the command line, on a store of two sizes. Each figure is the best of three.

use std::time::{Duration, Instant};

use caseload::{CaseId, Definition, Person, Scenario, Search, Status, Value, json};
use futures::future::try_join_all;

use crate::desk::Desk;
use crate::process::TOKEN;
use crate::workload::{CHAIN3, Payload, adder, order, random_key};
use crate::{Result, Table};

pub const FOR_EACH: &str = "{namespace: bench, name: each, version: '1', spec: {completion: {doneWhen: .each != null},
    bindings: [{name: each, forEach: '[range(.count) | {n: ., pad: \"\"}]', capability: add}]}}";
const SUB_CASES: &str = "{namespace: bench, name: children, version: '1', spec: {completion: {doneWhen: .each != null},
    bindings: [{name: each, forEach: '[range(.count) | {n: 0, pad: \"\"}]',
                subCase: {namespace: bench, name: chain3, version: '1', outputMapping: '{each: length}'}}]}}";
const TIMERS: &str = "{namespace: bench, name: timers, version: '1', spec: {completion: {doneWhen: .ticks >= .count},
    bindings: [{name: even, after: PT0.001S, when: .ticks % 2 == 0, signal: {ticks: '${ .ticks + 1 }'}},
               {name: odd, after: PT0.001S, when: .ticks % 2 == 1, signal: {ticks: '${ .ticks + 1 }'}}]}}";
const APPROVAL: &str = "{namespace: bench, name: approval, version: '1', spec: {
    bindings: [{name: approve, humanTask: {title: Approve, candidateGroups: [staff], outputMapping: '{approval: .}'}}]}}";
const WAIT: Duration = Duration::from_secs(60);

struct Sheet<'a> {
    table: &'a mut Table,
    size: String,
    desk: &'a Desk,
}

async fn best<T, E: Into<crate::Failure>>(mut run: impl AsyncFnMut() -> std::result::Result<T, E>) -> Result<String> {
    let mut best = Duration::MAX;
    for _ in 0..3 {
        let began = Instant::now();
        run().await.map_err(Into::into)?;
        best = best.min(began.elapsed());
    }
    Ok(format!("{:.2} ms", best.as_secs_f64() * 1e3))
}

fn check(is_right: bool) -> Result {
    if is_right { Ok(()) } else { Err("a wrong answer".into()) }
}

impl Sheet<'_> {
    async fn row(&mut self, feature: &str, rust: Option<String>, http: Option<String>, line: &str) -> Result {
        let command_line = best(async || self.desk.command(line).await).await?;
        self.add(feature, rust, http, command_line);
        Ok(())
    }

    fn add(&mut self, feature: &str, rust: Option<String>, http: Option<String>, command_line: String) {
        let figures = [("Rust", rust), ("HTTP", http), ("command line", Some(command_line))];
        let figures =
            Vec::from_iter(figures.into_iter().filter_map(|(interface, time)| Some(format!("{interface} {}", time?))));
        self.table.add(feature, &self.size, figures.join(", "));
    }

    async fn whole_case(&mut self, feature: &str, name: &str, count: usize) -> Result {
        let input = Value::from(json!({"count": count, "ticks": 0}));
        let rust = best(async || {
            check(
                self.desk.engine.start_named(name, input.clone()).wait(WAIT).await?.view().status == Status::Completed,
            )
        })
        .await?;
        let http = best(async || {
            check(self.desk.client.start(name, input.clone()).wait(WAIT).send().await?.0.status == Status::Completed)
        })
        .await?;
        self.row(
            &format!("a case of {count} {feature}"),
            Some(rust),
            Some(http),
            &format!("case start {name} --input {input} --wait 60s"),
        )
        .await
    }

    async fn console(&mut self) -> Result {
        let browser = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
        let signed_in = browser.post(format!("{}/sign-in", self.desk.url)).form(&[("token", TOKEN)]).send().await?;
        let cookie = signed_in.headers().get("set-cookie").ok_or("no session")?.to_str()?.split(';').take(1);
        let (cookie, mut figures) = (String::from_iter(cookie), Vec::new());
        for page in ["/", "/cases", "/cases?waitingOn=approve", "/dead-letters", "/inbox", "/workers"] {
            let open = async || {
                let answer = browser.get(format!("{}{page}", self.desk.url)).header("cookie", &cookie).send().await?;
                check(answer.status() == 200 && answer.text().await?.contains("Sign out"))
            };
            figures.push(format!("{page} {}", best(open).await?));
        }
        self.table.add("pages of the console", &self.size, figures.join(", "));
        Ok(())
    }

    /// A tenth of the cases wait for a person, and the rest have ended.
    async fn fill(&self, cases: usize) -> Result {
        for thousand in 0..cases / 1_000 {
            let name = if thousand % 10 == 0 { "bench/approval" } else { "bench/chain3" };
            let start =
                |_| Ok(self.desk.engine.start_named(name, Value::from_serde(&Payload::random())?).key(random_key()));
            let starts = (0..1_000).map(start).collect::<Result<Vec<_>>>()?.into_iter();
            try_join_all(starts.map(|start| if thousand % 10 == 0 { start } else { start.wait(WAIT) }.into_future()))
                .await?;
        }
        Ok(())
    }

    /// A waiting case with a long history and a large context.
    async fn old_case(&self, signals: usize) -> Result<CaseId> {
        let case = self.desk.engine.start_named("bench/approval", Value::Null).await?.id();
        for hundred in 0..signals / 100 {
            try_join_all((0..100).map(|note| {
                self.desk.engine.signal(case, json!({"notes": {format!("{hundred}-{note}"): random_key()}}))
            }))
            .await?;
        }
        Ok(case)
    }
}

/// Times a call that the engine and the client both have.
macro_rules! through_all {
    ($sheet:ident, $feature:expr, $line:expr, |$door:ident| $call:expr) => {{
        let rust = {
            let $door = &$sheet.desk.engine;
            best(async || $call).await?
        };
        let http = {
            let $door = &$sheet.desk.client;
            best(async || $call).await?
        };
        $sheet.row($feature, Some(rust), Some(http), $line).await?;
    }};
}

async fn online(sheet: &mut Sheet<'_>, scale: usize) -> Result {
    let desk = sheet.desk;
    sheet.fill(100_000 * scale).await?;
    let stuck = Search::default().waiting_on("approve").older_than("1ms".parse()?);
    let (all, rare) = (Search::default(), stuck.clone().condition(".n == 7"));
    let list = "case list --waiting-on approve --older-than 1ms";
    through_all!(sheet, "first page of a search", list, |door| check(
        door.search(&stuck, None, 50).await?.items.len() == 50
    ));
    through_all!(sheet, "count all cases", "case count", |door| check(door.count(&all).await?.len() == 2));
    let scan = "case count --waiting-on approve --where .n==7";
    through_all!(sheet, "jq over a tenth of the cases", scan, |door| check(door.count(&rare).await?.is_empty()));
    sheet.console().await?;

    let (case, events) = (sheet.old_case(1_000 * scale).await?, 2_000 * scale);
    through_all!(sheet, "show a case", &format!("case show {case}"), |door| door.case(case).await);
    through_all!(sheet, "why", &format!("case why {case}"), |door| check(door.why(case).await?.work.len() == 1));
    let history = format!("history of {events} events");
    through_all!(sheet, &history, &format!("case history {case}"), |door| check(
        door.history(case).await?.len() > events
    ));
    let past = format!("case show {case} --at {events}");
    through_all!(sheet, "context at an event", &past, |door| door.case_at(case, events as u64).await);
    through_all!(sheet, "signal", &format!("case signal {case} {{\"seen\":1}}"), |door| door
        .signal(case, json!({"seen": random_key()}))
        .await);
    let (bytes, large) = (5_000 * scale, order(5_000 * scale));
    std::fs::write(desk.folder().join("order.json"), large.to_json())?;
    let fresh = desk.engine.start_named("bench/approval", Value::Null).await?.id();
    let line = format!("case signal {fresh} @order.json");
    through_all!(sheet, &format!("signal of {bytes} B"), &line, |door| door.signal(fresh, large.clone()).await);

    let inbox = desk.engine.inbox(Person::new("clerk", ["staff"]));
    let rust = best(async || check(inbox.list(None, 50).await?.items.len() == 50)).await?;
    let http = best(async || check(desk.client.work_items(None, 50).await?.items.len() == 50)).await?;
    sheet.row("first page of an inbox", Some(rust), Some(http), "inbox list").await?;
    let item = inbox.list(None, 1).await?.items[0].id;
    let rust = best(async || inbox.claim(item).await.and(inbox.release(item).await)).await?;
    let http = best(async || desk.client.claim_item(item).await.and(desk.client.release_item(item).await)).await?;
    sheet.row("claim and release an item", Some(rust), Some(http), &format!("inbox claim {item}")).await?;
    let mut items = inbox.list(None, 10).await?.items;
    let mut next = || items.pop().map_or(item, |item| item.id);
    let rust = best(async || inbox.complete(next(), large.clone()).await).await?;
    let http = best(async || desk.client.complete_item(next(), large.clone()).await).await?;
    let line = best(async || desk.command(&format!("inbox complete {} --output @order.json", next())).await).await?;
    sheet.add(&format!("complete an item with {bytes} B"), Some(rust), Some(http), line);

    sheet.whole_case("forEach items", "bench/each", 300 * scale).await?;
    sheet.whole_case("sub-cases", "bench/children", 100 * scale).await?;
    sheet.whole_case("timers of 1 ms in a row", "bench/timers", 10 * scale).await?;

    let store = desk.engine.store();
    let rust = best(async || caseload::store::backup(&*store, std::io::sink())).await?;
    let http = best(async || desk.client.backup(tokio::io::sink()).await).await?;
    sheet.row("backup", Some(rust), Some(http), "store backup backup.file").await
}

async fn offline(sheet: &mut Sheet<'_>, scale: usize) -> Result {
    let desk = sheet.desk;
    let steps = 20 * scale;
    let binding = |n| format!("    - {{name: b{n}, when: '.n == {n} and .seen{n} == null', capability: add}}\n");
    let yaml = format!(
        "namespace: bench\nname: long\nversion: '1'\nspec:\n  bindings:\n{}",
        String::from_iter((0..steps).map(binding))
    );
    let outputs = Vec::from_iter((1..=steps).map(|n| json!({"output": {"n": n}})));
    let scenario = json!({"definitions": ["long.yaml"], "input": {"n": 0}, "workers": {"add": outputs}, "expect": {"context": {"n": steps}}});
    std::fs::write(desk.folder().join("long.yaml"), &yaml)?;
    std::fs::write(desk.folder().join("scenario.yaml"), scenario.to_string())?;
    sheet.size = format!("{steps} bindings");
    let rust = best(async || Definition::from_yaml(&yaml).map(|definition| definition.check(&[], None))).await?;
    // Over HTTP a definition is checked as it is deployed.
    let http = best(async || desk.client.deploy(&Definition::from_yaml(&yaml)?).await).await?;
    sheet.row("validate", Some(rust), Some(http), "validate long.yaml").await?;
    let case = desk.engine.start_named("bench/long", Value::Null).await?.id();
    through_all!(sheet, "why", &format!("case why {case}"), |door| check(
        door.why(case).await?.bindings.len() == steps
    ));
    let rust = best(async || check(Scenario::from_file(desk.folder().join("scenario.yaml"))?.run().passed)).await?;
    sheet.row("test", Some(rust), None, "test scenario.yaml").await?;
    sheet.row("start the command line", None, None, "--version").await
}

pub async fn run(table: &mut Table) -> Result {
    for scale in [1, 10] {
        let desk = &Desk::open("").await?;
        desk.engine.register(adder("adder"));
        for yaml in [CHAIN3, FOR_EACH, SUB_CASES, TIMERS, APPROVAL] {
            desk.engine.deploy(Definition::from_yaml(yaml)?).await?;
        }
        let mut sheet = Sheet { table, size: format!("{} cases", 100_000 * scale), desk };
        online(&mut sheet, scale).await?;
        offline(&mut sheet, scale).await?;
        desk.close().await;
    }
    Ok(())
}
