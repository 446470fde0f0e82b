//! Lists a server's tools, calls one, and tells what its answer means.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use caseload_engine::{Attempt, Fault, Name, Outcome, Value};
use parking_lot::RwLock;
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ErrorCode, JsonObject, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use serde_json::json;

use super::session::Session;
use super::transport::{TOO_LARGE, fault_in};
use super::{capability, tool};
use crate::client::causes;
use crate::site::Site;
use crate::types::contract::{cancelled, within};

/// Pages of tools that are followed. A server may hand out cursors for ever.
const PAGES: usize = 100;

pub(super) struct Tools {
    pub session: Session,
    site: Site,
    /// The capabilities that the config fixes.
    named: Option<Vec<Name>>,
    timeout: Duration,
    /// The input schema of each tool.
    listed: RwLock<BTreeMap<String, Arc<JsonObject>>>,
}

impl Tools {
    pub fn new(session: Session, site: Site, named: Option<Vec<Name>>, timeout: Duration) -> Self {
        Self { session, site, named, timeout, listed: RwLock::default() }
    }

    /// Asks the server for its tools, and gives the capabilities to serve.
    pub async fn list(&self) -> Result<Vec<Name>, Fault> {
        let ask = async {
            match self.session.peer().list_all_tools_with_max_pages(PAGES).await {
                Ok(tools) => Ok(tools),
                Err(error) => Err(self.fault(error).await),
            }
        };
        let tools = within(self.timeout.max(crate::limits::REQUEST_TIME), ask).await?;
        let listed: BTreeMap<_, _> =
            tools.items.into_iter().map(|tool| (tool.name.into_owned(), tool.input_schema)).collect();
        let all = listed.keys().map(|tool| capability(&self.site.name, tool)).collect();
        *self.listed.write() = listed;
        Ok(self.named.clone().unwrap_or(all))
    }

    pub async fn call(self: Arc<Self>, attempt: Attempt) -> Result<Outcome, Fault> {
        let name = tool(&self.site.name, attempt.capability());
        match self.ask(&attempt, name).await? {
            ServerResult::CallToolResult(result) if result.is_error == Some(true) => {
                Err(self.refusal(name, &arguments(&attempt)?.into(), &result))
            }
            ServerResult::CallToolResult(result) => {
                let structured = result.structured_content.filter(|content| !content.is_null());
                Ok(Outcome::Completed(structured.unwrap_or_else(|| json!({"content": result.content})).into()))
            }
            ServerResult::InputRequiredResult(_) | ServerResult::CreateTaskResult(_) => {
                Err(Fault::permanent("the tool asks for more input or runs as a task, and this worker does neither"))
            }
            _ => Err(Fault::retryable("the reply is not a tool's result")),
        }
    }

    async fn ask(&self, attempt: &Attempt, name: &str) -> Result<ServerResult, Fault> {
        let meta = json!({
            "casehub/idempotency": attempt.idempotency_key(),
            "casehub/case-id": attempt.case_id(),
            "casehub/tenancy-id": attempt.tenant(),
            "traceparent": attempt.traceparent(),
        });
        let params = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments(attempt)?);
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let options = PeerRequestOptions::no_options().with_meta(serde_json::from_value(meta)?);
        let mut call = match self.session.peer().send_cancellable_request(request, options).await {
            Ok(call) => call,
            Err(error) => return Err(self.fault(error).await),
        };
        let fault = tokio::select! {
            reply = &mut call.rx => return match reply.unwrap_or(Err(ServiceError::TransportClosed)) {
                Ok(result) => Ok(result),
                Err(error) => Err(self.fault(error).await),
            },
            () = attempt.cancelled() => cancelled(),
            () = tokio::time::sleep(self.timeout) => Fault::retryable(format_args!("timed out after {:?}", self.timeout)),
        };
        // A server that hangs may not take the notice either.
        let _ = tokio::time::timeout(Duration::from_secs(2), call.cancel(Some(fault.message.clone()))).await;
        Err(fault)
    }

    /// Since revision 2025-11-25 servers report bad arguments as a tool's own error, and some an unknown tool too.
    fn refusal(&self, name: &str, arguments: &serde_json::Value, result: &CallToolResult) -> Fault {
        let texts: Vec<_> = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
        let text = if texts.is_empty() { json!(result.structured_content).to_string() } else { texts.join("\n") };
        let Some(schema) = self.listed.read().get(name).cloned() else {
            return Fault::permanent(format_args!("the server has no tool `{name}`: {text}"));
        };
        let is_unfit = jsonschema::validator_for(&json!(*schema)).is_ok_and(|schema| !schema.is_valid(arguments));
        if is_unfit || text.starts_with("MCP error -32602") {
            Fault::permanent(format_args!("the input does not fit the tool: {text}"))
        } else {
            Fault::retryable(format_args!("the tool failed: {text}"))
        }
    }

    async fn fault(&self, error: ServiceError) -> Fault {
        match error {
            ServiceError::ResponseTooLarge { .. } => self.site.reply_too_large(),
            ServiceError::McpError(error) if error.code == TOO_LARGE => self.site.reply_too_large(),
            ServiceError::McpError(error) => {
                let message = format!("MCP error {}: {}", error.code.0, error.message);
                let lasts = [ErrorCode::METHOD_NOT_FOUND, ErrorCode::INVALID_PARAMS].contains(&error.code);
                if lasts { Fault::permanent(message) } else { Fault::retryable(message) }
            }
            broken => {
                self.session.doubt();
                let fault = match &broken {
                    ServiceError::TransportSend(error) => fault_in(error),
                    other => Fault::retryable(causes(other)),
                };
                self.session.explain(fault).await
            }
        }
    }
}

fn arguments(attempt: &Attempt) -> Result<JsonObject, Fault> {
    match attempt.input() {
        Value::Null => Ok(JsonObject::new()),
        Value::Object(members) => Ok(members.iter().map(|(key, member)| (key.to_string(), member.into())).collect()),
        other => Err(Fault::permanent(format_args!("a tool takes an object, not {}", other.type_name()))),
    }
}
