//! Asks what the API server would make of a new object. kube's own `create` drops the warnings.

use http::{Request, header};
use http_body_util::BodyExt;
use kube::Client;
use kube::core::Status;
use serde_json::Value;

/// Posts `object` to `path`. Warnings come with a refusal too.
pub async fn dry_run(client: &Client, path: &str, object: &Value) -> (Vec<String>, kube::Result<()>) {
    let mut warnings = Vec::new();
    let outcome = async {
        let request = Request::post(format!("{path}?dryRun=All&fieldValidation=Warn"))
            .header(header::CONTENT_TYPE, "application/json")
            .body(object.to_string().into_bytes().into());
        let (response, body) = client.send(request.map_err(kube::Error::HttpError)?).await?.into_parts();
        let headers = response.headers.get_all(header::WARNING).into_iter();
        warnings.extend(headers.map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()));
        let body = body.collect().await?.to_bytes();
        if response.status.is_success() {
            return Ok(());
        }
        let unexplained =
            || Status::failure(response.status.as_str(), "").with_code(response.status.as_u16());
        Err(kube::Error::Api(serde_json::from_slice(&body).unwrap_or_else(|_| unexplained()).boxed()))
    };
    let outcome = outcome.await;
    (warnings, outcome)
}
