//! The process that stands in for all that workers call. It answers at once, so that the worker's cost is what shows.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Result;

/// A step's input and output. The service leaves the lines unparsed, since it shares the cores with the engine.
#[derive(Serialize, Deserialize)]
pub struct Order {
    n: u64,
    lines: Box<RawValue>,
}

impl Order {
    pub fn add(self) -> Self {
        Self { n: self.n + 1, ..self }
    }
}

pub async fn serve() -> Result {
    let routes = Router::new()
        .route("/add", post(async |Json(order): Json<Order>| Json(order.add())))
        .route("/add-later", post(call_back).with_state(reqwest::Client::builder().no_proxy().build()?))
        .route("/", get(async || Json(json!({"routes": ["add"]}))))
        .route("/mcp", post(mcp))
        .nest("/repos/bench/shop/actions", github())
        .merge(crate::cluster::routes());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await?)
}

async fn call_back(State(client): State<reqwest::Client>, headers: HeaderMap, Json(order): Json<Order>) -> StatusCode {
    #[derive(Serialize)]
    struct Callback {
        output: Order,
    }
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let callback = client
        .post(header("casehub-callback-url"))
        .header("x-casehub-callback-token", header("casehub-callback-token"));
    tokio::spawn(callback.json(&Callback { output: order.add() }).send());
    StatusCode::ACCEPTED
}

async fn mcp(Json(request): Json<McpRequest>) -> Response {
    let result = match (request.method.as_str(), request.params.arguments) {
        _ if request.id.is_null() => return StatusCode::ACCEPTED.into_response(),
        ("initialize", _) => {
            let server = json!({"name": "adder", "version": "1"});
            let result = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server});
            format!(r#""result":{result}"#)
        }
        ("tools/list", _) => r#""result":{"tools":[{"name":"add","inputSchema":{"type":"object"}}]}"#.to_owned(),
        ("tools/call", Some(order)) => {
            let sum = serde_json::to_string(&order.add()).unwrap_or_default();
            format!(r#""result":{{"content":[],"structuredContent":{sum}}}"#)
        }
        _ => r#""error":{"code":-32601,"message":"no such method"}"#.to_owned(),
    };
    let body = format!(r#"{{"jsonrpc":"2.0","id":{},{result}}}"#, request.id);
    ([("content-type", "application/json")], body).into_response()
}

#[derive(Deserialize)]
struct McpRequest {
    #[serde(default)]
    id: Value,
    method: String,
    #[serde(default)]
    params: McpParams,
}

#[derive(Default, Deserialize)]
struct McpParams {
    arguments: Option<Order>,
}

/// A run's id is the `n` that it was given, plus 1. It has ended by the time that it is first looked at.
fn github() -> Router {
    #[derive(Deserialize)]
    struct Dispatch {
        inputs: Order,
    }
    let dispatch = async |Json(Dispatch { inputs })| Json(json!({"workflow_run_id": inputs.add().n}));
    let run =
        async || Json(json!({"status": "completed", "conclusion": "success", "html_url": "http://localhost/run"}));
    Router::new().route("/workflows/add.yml/dispatches", post(dispatch)).route("/runs/{id}", get(run))
}
