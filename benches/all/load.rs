//! A closed loop of callers, each of which asks again as soon as it has its answer.

use std::fmt;
use std::time::{Duration, Instant};

use crate::Result;

pub const WARM_UP: Duration = Duration::from_secs(3);
pub const MEASURED: Duration = Duration::from_secs(10);

/// One caller, with its connection if it has one.
pub trait Caller: Send + 'static {
    /// Makes one request, and checks its answer.
    fn call(&mut self) -> impl Future<Output = Result> + Send;
}

pub struct Figures {
    /// All the calls, those of the warm-up too.
    pub calls: usize,
    latencies: Vec<Duration>,
    over: Duration,
}

impl Figures {
    pub fn new(mut latencies: Vec<Duration>, over: Duration, calls: usize) -> Self {
        latencies.sort();
        Self { calls, latencies, over }
    }

    pub fn per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.over.as_secs_f64()
    }

    pub fn percentile_ms(&self, percent: usize) -> f64 {
        self.latencies.get(self.latencies.len() * percent / 100).map_or(f64::NAN, |latency| latency.as_secs_f64() * 1e3)
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.0}/s, p50 {:.2} ms, p99 {:.2} ms",
            self.per_second(),
            self.percentile_ms(50),
            self.percentile_ms(99)
        )
    }
}

/// With a `pace`, each caller starts a call no more often than that.
pub async fn closed_loop(
    callers: Vec<impl Caller>,
    warm_up: Duration,
    measured: Duration,
    pace: Option<Duration>,
) -> Result<Figures> {
    let (began, count) = (Instant::now(), callers.len() as u32);
    let window = began + warm_up..began + warm_up + measured;
    let run = |(place, mut caller): (u32, _)| {
        let window = window.clone();
        tokio::spawn(async move {
            let (mut latencies, mut calls) = (Vec::new(), 0);
            while Instant::now() < window.end {
                if let Some(pace) = pace {
                    tokio::time::sleep_until((began + pace * calls + pace * place / count).into()).await;
                }
                let asked = Instant::now();
                Caller::call(&mut caller).await?;
                let answered = Instant::now();
                latencies.extend(window.contains(&answered).then_some(answered - asked));
                calls += 1;
            }
            Result::Ok((latencies, calls as usize))
        })
    };
    let (mut latencies, mut calls) = (Vec::new(), 0);
    for caller in Vec::from_iter((0..).zip(callers).map(run)) {
        let (its_latencies, its_calls) = caller.await??;
        latencies.extend(its_latencies);
        calls += its_calls;
    }
    Ok(Figures::new(latencies, measured, calls))
}
