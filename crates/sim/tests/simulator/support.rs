//! A bare client, written from the protocol and sharing nothing with the simulator.

use std::time::Duration;

use paddock_sim::{Control, Job, JobStatus, NewJobs, Options, Settings, Simulator, StandIn};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder};
use serde_json::{Value, json};

pub const SETS: &str = "runtime/runnerscalesets";
pub const RUNNERS: &str = "distributedtask/pools/0/agents";

pub fn client() -> ClientBuilder {
    Client::builder().no_proxy().tls_certs_only([]).user_agent("test")
}

/// The status, and the body as JSON or null.
pub async fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
pub fn assert_refused((status, body): (u16, Value), expected: u16, class: &str) {
    assert_eq!(status, expected, "{body}");
    assert!(text(&body["typeName"]).contains(class), "{body}");
}

/// The job messages in an envelope.
pub fn messages(envelope: &Value) -> Vec<Value> {
    serde_json::from_str(text(&envelope["body"])).unwrap()
}

pub fn kinds(envelope: &Value) -> Vec<String> {
    messages(envelope).iter().map(|message| text(&message["messageType"]).to_owned()).collect()
}

/// A simulator, signed in to as organisation `acme`, with scale set 1, named `linux`.
pub struct GitHub {
    pub sim: Simulator,
    pub http: Client,
    pub admin: Value,
}

impl GitHub {
    pub async fn start() -> Self {
        Self::with(Settings::default()).await
    }

    pub async fn with(settings: Settings) -> Self {
        let settings = Settings { poll_hold: Duration::from_millis(200), ..settings };
        let sim = Simulator::start(Options { settings, ..Options::default() }).await.unwrap();
        let url = sim.url().to_owned();
        Self::sign_in(sim, client().build().unwrap(), &url).await
    }

    pub async fn sign_in(sim: Simulator, http: Client, url: &str) -> Self {
        let mut github = Self { sim, http, admin: Value::Null };
        github.admin = github.admin_connection(url, "acme").await;
        let labels = json!([{ "type": "System", "name": "linux" }, { "type": "System", "name": "big" }]);
        let set = json!({ "name": "linux", "runnerGroupId": 1, "labels": labels, "RunnerSetting": { "disableUpdate": true } });
        assert_eq!(github.post(SETS, &set).await.1["id"], 1);
        github
    }

    pub async fn admin_connection(&self, url: &str, org: &str) -> Value {
        let path = format!("{url}/api/v3/orgs/{org}/actions/runners/registration-token");
        let (status, registration) = send(self.http.post(path).bearer_auth(self.sim.token())).await;
        assert_eq!(status, 201);
        let request = self
            .http
            .post(format!("{url}/api/v3/actions/runner-registration"))
            .header("authorization", format!("RemoteAuth {}", text(&registration["token"])))
            .json(&json!({ "url": format!("{url}/{org}"), "runner_event": "register" }));
        send(request).await.1
    }

    pub fn control(&self) -> &Control {
        self.sim.control()
    }

    /// Joins by concatenation, as upstream clients do, which leaves a `//`.
    pub fn service_url(&self, path: &str) -> String {
        format!("{}/_apis/{path}", text(&self.admin["url"]))
    }

    pub fn request_as(&self, token: &Value, method: Method, path: &str) -> RequestBuilder {
        let request =
            self.http.request(method, self.service_url(path)).query(&[("api-version", "6.0-preview")]);
        request.header("content-type", "application/json").bearer_auth(text(token))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.request_as(&self.admin["token"], method, path)
    }

    pub async fn call(&self, method: Method, path: &str) -> (u16, Value) {
        send(self.request(method, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        send(self.request(Method::POST, path).json(body)).await
    }

    pub async fn create_session(&self) -> (u16, Value) {
        self.post(&format!("{SETS}/1/sessions"), &json!({ "ownerName": "test" })).await
    }

    pub async fn refresh(&self, session: &Value) -> (u16, Value) {
        self.call(Method::PATCH, &format!("{SETS}/1/sessions/{}", text(&session["sessionId"]))).await
    }

    /// Opens a session and announces a capacity, after which jobs are assigned.
    pub async fn listen(&self, capacity: u32) -> Value {
        let (_, session) = self.create_session().await;
        assert_eq!(send(self.poll(&session, capacity)).await.0, 202);
        session
    }

    pub fn poll(&self, session: &Value, capacity: u32) -> RequestBuilder {
        self.http
            .get(text(&session["messageQueueUrl"]))
            .bearer_auth(text(&session["messageQueueAccessToken"]))
            .header("accept", "application/json; api-version=6.0-preview")
            .header("x-scalesetmaxcapacity", capacity)
    }

    /// Waits for an envelope and acknowledges it.
    pub async fn receive(&self, session: &Value, capacity: u32) -> Value {
        for _ in 0..600 {
            let (status, envelope) = send(self.poll(session, capacity)).await;
            if status != 202 {
                let url =
                    text(&session["messageQueueUrl"]).replace('?', &format!("/{}?", envelope["messageId"]));
                let request = self.http.delete(url).bearer_auth(text(&session["messageQueueAccessToken"]));
                assert_eq!(send(request.header("content-type", "application/json")).await.0, 204);
                return envelope;
            }
        }
        unreachable!("no envelope came")
    }

    pub fn register(&self, name: &str) -> RequestBuilder {
        let body = json!({ "name": name, "workFolder": "" });
        self.request(Method::POST, &format!("{SETS}/1/generatejitconfig")).json(&body)
    }

    pub async fn jit_config(&self, name: &str) -> String {
        text(&send(self.register(name)).await.1["encodedJITConfig"]).to_owned()
    }

    /// Queues a job and starts runner 1 for it.
    pub async fn run(&self, job: NewJobs, env: &[(&str, &str)]) -> StandIn {
        self.listen(10).await;
        self.control().queue(job).await.unwrap();
        StandIn::start(&self.jit_config("runner-1").await, env).unwrap()
    }

    pub fn rest_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/v3/{path}", self.sim.url())).bearer_auth(self.sim.token())
    }

    pub async fn rest(&self, method: Method, path: &str) -> (u16, Value) {
        send(self.rest_request(method, path)).await
    }

    pub async fn registration_token(&self, scope: &str) -> String {
        let (_, reply) =
            self.rest(Method::POST, &format!("{scope}/actions/runners/registration-token")).await;
        text(&reply["token"]).to_owned()
    }

    /// `scope` is as in the paths of the REST API.
    pub async fn start_classic(&self, scope: &str, name: &str, env: &[(&str, &str)]) -> StandIn {
        let token = self.registration_token(scope).await;
        let scope = match scope.split_once('/').unwrap() {
            ("orgs", name) => ("RUNNER_ORG", name),
            ("repos", name) => ("RUNNER_REPO", name),
            (_, name) => ("RUNNER_ENTERPRISE", name),
        };
        let base = [("GITHUB_URL", self.sim.url()), scope, ("RUNNER_NAME", name), ("RUNNER_TOKEN", &token)];
        StandIn::classic(&[&base, env].concat()).unwrap()
    }

    /// Returns once the classic runner is connected.
    pub async fn classic_in(&self, scope: &str, name: &str, env: &[(&str, &str)]) -> StandIn {
        let runner = self.start_classic(scope, name, env).await;
        self.control().wait_for("the runner", |_| runner.log().contains("Listening for Jobs")).await.unwrap();
        runner
    }

    pub async fn classic(&self, name: &str, env: &[(&str, &str)]) -> StandIn {
        self.classic_in("orgs/acme", name, env).await
    }

    /// Waits until job 1 has this status.
    pub async fn job(&self, status: JobStatus) -> Job {
        let state = self.control().wait_for("the job's status", |state| state.jobs[0].status == status).await;
        state.unwrap().jobs.remove(0)
    }
}

pub fn job() -> NewJobs {
    NewJobs::new("acme/web", &["linux"])
}
