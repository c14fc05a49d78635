//! Answers each method.

use serde_json::{Map, Value};

use super::error::RpcError;
use super::message::{Id, Request};
use super::revision::Revision;
use super::{Exchange, Response, results};
use crate::json::Document;
use crate::pipeline::Call;
use crate::tool::Progress;

impl Exchange<'_> {
    pub(super) async fn request(&self, request: Request) -> Response {
        let refuse = |error| self.reject(Some(&request.id), request.tool(), error);
        match request.method.as_str() {
            "initialize" | "ping" | "tools/list" | "tools/call" if request.params.is_none() => {
                refuse(RpcError::invalid_params("`params` must be an object"))
            }
            "initialize" => {
                let revision =
                    Revision::negotiate(request.param("protocolVersion").and_then(Value::as_str));
                self.reply(&request.id, Ok(results::initialized(&self.pipeline.catalog, revision)))
            }
            "ping" => self.reply(&request.id, Ok("{}".into())),
            "tools/list" if request.param("cursor").is_some_and(|cursor| !cursor.is_null()) => {
                refuse(RpcError::invalid_params("unknown cursor; list without one"))
            }
            "tools/list" => {
                let listed = self.pipeline.list(self.sender).map_err(RpcError::from);
                let tools = listed.and_then(|listing| {
                    results::listed_tools(listing).map_err(RpcError::rate_limited)
                });
                self.reply(&request.id, tools.map(|tools| results::tool_list(&tools)))
            }
            "tools/call" => match request.tool() {
                None => refuse(RpcError::invalid_params("`name` must be a string")),
                Some(_)
                    if request
                        .param("arguments")
                        .is_some_and(|arguments| !arguments.is_object()) =>
                {
                    refuse(RpcError::invalid_params("`arguments` must be an object"))
                }
                Some(name) => self.call(name.into(), request).await,
            },
            _ => refuse(RpcError::method_not_found()),
        }
    }

    async fn call(&self, name: String, request: Request) -> Response {
        let sent = request.params.and_then(|mut params| params.remove("arguments"));
        let mut arguments = Document::from(sent.unwrap_or_else(|| Map::new().into()));
        arguments.repeated = request.repeated_argument;

        let answer = self
            .pipeline
            .call(self.sender, Call { name, arguments, progress: Progress::default() })
            .await;
        let result = answer
            .map_err(RpcError::from)
            .and_then(|answer| results::call_result(answer).ok_or_else(RpcError::unknown_tool));
        self.reply(&request.id, result.map(|result| result.to_json()))
    }

    fn reply(&self, id: &Id, result: Result<String, RpcError>) -> Response {
        match result {
            Ok(result) => {
                Response::Answered(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#))
            }
            Err(error) => self.error(Some(id), &error),
        }
    }
}
