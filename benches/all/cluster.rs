//! A stand-in for a Kubernetes API server, whose Jobs add 1 to `n` and end as soon as they are watched.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::service::Order;

const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
const PODS: &str = "/api/v1/namespaces/default/pods";
const CONTAINER: &str = "/spec/template/spec/containers/0";

#[derive(Clone, Default)]
struct Jobs(Arc<Mutex<HashMap<String, Value>>>);

#[derive(Deserialize)]
struct Selection {
    #[serde(alias = "fieldSelector", alias = "labelSelector")]
    selector: String,
    #[serde(default)]
    watch: bool,
}

pub fn kubeconfig(url: &str) -> Value {
    json!({
        "current-context": "bench",
        "clusters": [{"name": "bench", "cluster": {"server": url}}],
        "users": [{"name": "bench", "user": {"token": crate::process::TOKEN}}],
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
    })
}

pub fn routes() -> Router {
    let version = "buildDate compiler gitCommit gitTreeState gitVersion goVersion major minor platform".split(' ');
    let version = Json(Value::from_iter(version.map(|key| (key, "mock"))));
    let remove = async |State(jobs): State<Jobs>, Path(name): Path<String>| Json(jobs.with(|jobs| jobs.remove(&name)));
    let jobs = async |State(jobs): State<Jobs>, Query(selection)| jobs.select(selection, Value::clone);
    let pods = async |State(jobs): State<Jobs>, Query(selection)| jobs.select(selection, pod);
    Router::new()
        .route("/version", get(version))
        .route(JOBS, post(create).get(jobs))
        .route(&format!("{JOBS}/{{name}}"), delete(remove))
        .route(PODS, get(pods))
        .route(&format!("{PODS}/{{name}}/log"), get(log))
        .with_state(Jobs::default())
}

impl Jobs {
    fn with<T>(&self, change: impl FnOnce(&mut HashMap<String, Value>) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    /// A list, or the one event of a watch.
    fn select(&self, Selection { selector, watch }: Selection, show: fn(&Value) -> Value) -> String {
        let (label, wanted) = selector.split_once('=').unwrap_or_default();
        let answer = self.with(|jobs| {
            let is_wanted =
                |job: &&mut Value| job["metadata"]["name"] == wanted || job["metadata"]["labels"][label] == wanted;
            match jobs.values_mut().find(is_wanted) {
                Some(job) if watch => {
                    job["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]});
                    json!({"type": "MODIFIED", "object": show(job)})
                }
                job => json!({"metadata": {"resourceVersion": "1"}, "items": Vec::from_iter(job.map(|job| show(job)))}),
            }
        });
        format!("{answer}\n")
    }
}

fn pod(job: &Value) -> Value {
    let phase = if job["status"].is_null() { "Running" } else { "Succeeded" };
    json!({"metadata": job["metadata"], "spec": job["spec"]["template"]["spec"], "status": {"phase": phase}})
}

async fn create(State(jobs): State<Jobs>, Json(job): Json<Value>) -> Json<Value> {
    jobs.with(|jobs| jobs.insert(job["metadata"]["name"].as_str().unwrap_or_default().to_owned(), job.clone()));
    Json(job)
}

async fn log(State(jobs): State<Jobs>, Path(name): Path<String>) -> Json<Option<Order>> {
    Json(jobs.with(|jobs| {
        let variables = jobs.get(&name)?.pointer(CONTAINER)?["env"].as_array()?;
        let input = variables.iter().find(|variable| variable["name"] == "CASEHUB_INPUT_DATA")?;
        serde_json::from_str(input["value"].as_str()?).map(Order::add).ok()
    }))
}
