//! The operator's verbs on many cases, and cases with long histories.

use std::collections::BTreeSet;
use std::time::Duration;

use caseload_engine::*;
use futures::future::try_join_all;
use serde_json::json;

use crate::bench::Bench;

fn count(bench: &mut Bench, search: Search) -> u64 {
    bench.run(async |engine| engine.count(&search).await).unwrap().iter().map(|count| count.cases).sum()
}

#[test]
fn ten_thousand_live_cases_migrate_after_a_dry_run_has_named_those_that_cannot() {
    let (mut bench, first) = (Bench::new(), "{name: first, capability: step}");
    bench.deploy(
        "claim",
        &format!(
            "{{bindings: [{first}, {{name: approve, humanTask: {{title: A}}}},
                          {{name: audit, when: .audited, humanTask: {{title: B}}}}]}}"
        ),
    );
    let input = |number: u32| json!({"audited": number >= 10_000}).into();
    let started = bench.run(async |engine| {
        try_join_all((0..10_003).map(|number| engine.start_named("t/claim", input(number)).into_future())).await
    });
    let cases = Vec::from_iter(started.unwrap().iter().map(CaseHandle::id));
    while let Some(attempt) = bench.manual.next_attempt() {
        attempt.report(Outcome::Completed(json!({"checked": true}).into()));
        bench.manual.settle().unwrap();
    }
    let later = format!(
        "{{namespace: t, name: claim, version: 2, spec: {{bindings: [{first}, {{name: sign, humanTask: {{title: A}}}},
            {{name: added, when: .checked, capability: step}}]}}}}"
    );
    bench.run(async |engine| engine.deploy(Definition::from_yaml(&later).unwrap()).await).unwrap();
    let mut migration = Migration::to("2");
    migration.rename.insert("approve".into(), "sign".into());
    let on = |version: &str| Search::default().version(version);

    for (dry_run, moved) in [(true, 0), (false, 10_000)] {
        let request = Bulk { verb: Verb::Migrate { migration: migration.clone() }, search: on("1"), dry_run };
        let run = bench.run(async |engine| engine.bulk(request).await).unwrap();

        assert_eq!((run.done, run.applied, run.failed), (true, 10_000, 3));
        assert_eq!(BTreeSet::from_iter(run.failures.iter().map(|it| &it.case_id)), cases[10_000..].iter().collect());
        assert!(run.failures.iter().all(|failure| failure.error.contains("`audit` would lose its binding")));
        assert_eq!(count(&mut bench, on("2").waiting_on("sign")), moved);
    }
    bench.crash();
    assert!(bench.manual.next_attempt().is_none(), "a step runs again");
    assert_eq!(count(&mut bench, on("2").work_state(WorkState::Queued)), 10_000);
    let item = bench.case(cases[0]).open_work[0].id;
    bench.run(async |engine| engine.inbox(Person::overseer("ada")).complete(item, json!({})).await).unwrap();
    assert_eq!(bench.case(cases[0]).open_work, []);
}

#[test]
fn a_rewind_runs_the_wrong_step_again_under_a_new_idempotency_key_and_keeps_the_history() {
    let mut bench = Bench::new();
    bench.deploy("case", "{bindings: [{name: price, capability: step}], completion: {doneWhen: .price != null}}");
    let case = bench.start("case", json!({})).unwrap();
    let wrong = bench.report(Outcome::Completed(json!({"price": 1}).into()));
    let old = bench.run(async |engine| engine.history(case).await).unwrap();

    bench
        .run(async |engine| engine.rewind(case, engine.before_firing(case, "price").await?.unwrap(), true).await)
        .unwrap();

    let right = bench.report(Outcome::Completed(json!({"price": 100}).into()));
    assert_ne!(right.idempotency_key(), wrong.idempotency_key());
    assert_eq!((bench.case(case).status, bench.case(case).context), (Status::Completed, json!({"price": 100}).into()));
    assert!(bench.run(async |engine| engine.history(case).await).unwrap().starts_with(&old));
    let then = bench.run(async |engine| engine.case_at(case, old.len() as u64).await).unwrap();
    assert_eq!(then.context, json!({"price": 1}));
}

#[test]
fn a_cancel_of_ten_thousand_sub_cases_outlives_a_crash_half_way() {
    let mut bench = Bench::new();
    let fan = |child| {
        let child = format!("{{namespace: t, name: {child}}}");
        format!("{{bindings: [{{forEach: '[range(100) | {{}}]', maxParallel: 100, subCase: {child}}}]}}")
    };
    bench.deploy("leaf", "{milestones: [{name: late, condition: .never, slaDuration: 1d}]}");
    bench.deploy("branch", &fan("leaf"));
    bench.deploy("root", &fan("branch"));
    let root = bench.start("root", json!({})).unwrap();
    let cursor = bench.run(async |engine| engine.feed(None).await).unwrap().cursor();
    let cancelled = Search::default().status(Status::Cancelled);

    bench.manual.run(bench.manual.engine().cancel(root)).unwrap();
    while bench.manual.engine().stats().timers > 5_000 {
        assert!((0..100).all(|_| bench.manual.decide()));
        bench.manual.commit();
    }
    bench.crash();

    let (stats, mut ends) = (bench.manual.engine().stats(), 0);
    assert_eq!((count(&mut bench, cancelled), stats.timers, stats.leases), (10_101, 0, 0));
    let mut feed = bench.run(async |engine| engine.feed(Some(&cursor)).await).unwrap();
    while let events @ [_, ..] = &bench.manual.run(feed.committed()).unwrap()[..] {
        ends += events.iter().filter(|(_, event)| event.kind == "CASE_ENDED").count();
    }
    assert_eq!(ends, 10_101);
}

#[test]
fn a_case_goes_on_after_100000_ticks_and_loads_from_a_bounded_tail() {
    let mut bench = Bench::new();
    bench.deploy("clock", "{bindings: [{on: {schedule: {every: 10s}}, signal: {ticks: '${ .ticks + 1 }'}}]}");
    let case = bench.start("clock", json!({})).unwrap();

    bench.advance(Duration::from_secs(1_000_000));
    bench.crash();
    bench.advance(Duration::from_secs(10));

    assert_eq!(bench.case(case).context["ticks"].as_i64(), Some(100_001));
    let stream = store::StreamId(u64::from_str_radix(&case.to_string(), 16).unwrap());
    let loaded = bench.manual.engine().store().load(stream).unwrap().unwrap();
    let bytes = loaded.snapshot.unwrap().len() + loaded.records.iter().map(|record| record.data.len()).sum::<usize>();
    assert!(bytes < 32 << 10, "{bytes}");
}

#[test]
fn in_a_steady_stream_retention_deletes_each_case_at_its_own_time() {
    let (mut bench, step) = (Bench::new(), Duration::from_millis(1));
    bench.deploy("kept", "{retention: 2s, completion: {doneWhen: 'true'}}");
    bench.deploy("brief", "{retention: 1ms, completion: {doneWhen: 'true'}}");
    let of = |name: &str| Search::default().definition(name);

    for millisecond in 1..=5_000 {
        bench.start(if millisecond == 3_000 { "brief" } else { "kept" }, json!({})).unwrap();
        bench.advance(step);
        if millisecond % 77 == 0 && millisecond < 3_000 {
            assert_eq!(count(&mut bench, of("t/kept")), millisecond.min(1_999), "after {millisecond} ms");
        }
    }

    assert_eq!(count(&mut bench, of("t/brief")), 0);
}
