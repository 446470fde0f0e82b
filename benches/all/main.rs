//! The benchmarks. `cargo bench --bench all` runs the usual ones and prints one table; names after `--` choose others.
//! `NAME:N` sets the callers, the waiting cases, the bytes that workers get, or the minutes of the soak.
//!
//! Every engine here has its default settings and syncs to the disk under `target/`, and every answer is checked.

mod assignment;
mod cluster;
mod connection;
mod desk;
mod embedded;
mod features;
mod http;
mod load;
mod process;
mod scaling;
mod service;
mod soak;
mod table;
mod waiting;
mod worker_types;
mod workload;

use table::Table;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Result<T = ()> = std::result::Result<T, Failure>;

const USUAL: [&str; 7] = ["assignment", "embedded", "http", "waiting", "workers", "scaling", "features"];

fn main() -> Result {
    let asked = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with("--")));
    match Vec::from_iter(asked.iter().map(String::as_str))[..] {
        // The benchmarks start this program again for the parts that are processes of their own.
        [process::PULL_WORKER, url] => one_thread(process::pull(url)),
        [process::SERVICE] => one_thread(service::serve()),
        [] => run_all(&USUAL),
        ref names => run_all(names),
    }
}

/// Load and workers take one thread each, as the load generator of the peers' benchmark does.
fn one_thread(task: impl Future<Output = Result>) -> Result {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(task)
}

fn all_threads(task: impl Future<Output = Result>) -> Result {
    tokio::runtime::Runtime::new()?.block_on(task)
}

fn run_all(names: &[&str]) -> Result {
    let table = &mut Table::default();
    for name in names {
        let (name, number) =
            name.split_once(':').map_or(Ok((*name, None)), |(name, number)| number.parse().map(|n| (name, Some(n))))?;
        let callers = &number.map_or(vec![1, 64, 512], |callers: usize| vec![callers]);
        match name {
            "assignment" => all_threads(assignment::run(table)),
            "embedded" => all_threads(embedded::run(table, callers)),
            "http" => one_thread(http::run(table, callers, None)),
            "postgres" => one_thread(http::run(table, callers, Some(http::postgres_url()?))),
            "waiting" => one_thread(waiting::run(table, number.unwrap_or(1_000_000))),
            "workers" => all_threads(worker_types::run(table, &number.map_or(worker_types::BYTES.into(), |n| vec![n]))),
            "scaling" => all_threads(scaling::run(table)),
            "features" => all_threads(features::run(table)),
            "soak" => one_thread(soak::run(table, number.unwrap_or(20))),
            _ => {
                Err(format!("there is no benchmark `{name}`: choose from {}, postgres and soak", USUAL.join(", "))
                    .into())
            }
        }?;
    }
    println!("{table}");
    Ok(())
}
