//! The server's end of the control API.

use anyhow::{Context, Result, ensure};
use axum::Json;
use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use http::StatusCode;

use super::Server;
use super::request::Call;
use crate::control::{Answer, Command};
use crate::world::{Credential, World};

pub(super) async fn handle(call: Call, body: Bytes) -> Response {
    if !call.bearer().is_ok_and(|token| token == call.server.control_token) {
        return (StatusCode::UNAUTHORIZED, "use the token that the simulator was started with")
            .into_response();
    }
    let command = serde_json::from_slice(&body).map_err(Into::into);
    match command.and_then(|command| obey(&call.server, command)) {
        Ok(answer) => Json(answer).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, format!("{error:#}")).into_response(),
    }
}

pub(super) fn obey(server: &Server, command: Command) -> Result<Answer> {
    let mut world = server.world.lock();
    match command {
        Command::State => return Ok(Answer::State(world.state().into())),
        Command::Queue(jobs) => return world.queue_jobs(jobs).map(Answer::Jobs),
        Command::Release(jobs) => jobs.into_iter().try_for_each(|id| world.release_job(id))?,
        Command::Cancel(jobs) => jobs.into_iter().try_for_each(|id| world.cancel_job(id))?,
        Command::Rerun(run) => {
            return world
                .rerun_failed_jobs(run)
                .map(Answer::Jobs)
                .ok()
                .context("there is no such run that has ended and not passed");
        }
        Command::Fault(fault) => world.inject(fault)?,
        Command::ClearFaults => world.clear_faults(),
        Command::Configure(settings) => world.settings = settings,
        Command::SetWebhook(webhook) => world.webhooks.aim(webhook)?,
        Command::SetGroup(group) => world.set_group(group),
        Command::AddToken(token) => world.credentials.add_token(&token),
        Command::RevokeToken(token) => revoke(&mut world, &Credential::Personal(token))?,
        Command::AddApp(app) => world.credentials.add_app(app)?,
        Command::RevokeApp(id) => revoke(&mut world, &Credential::App(id))?,
        Command::AddVaultClient(client) => world.credentials.add_vault_client(client)?,
        Command::SetVaultSecret { name, value } => world.vault_secrets.extend([(name.to_lowercase(), value)]),
    }
    Ok(Answer::Done)
}

fn revoke(world: &mut World, credential: &Credential) -> Result<()> {
    ensure!(world.credentials.revoke(credential), "there is no such credential to revoke");
    world.wake_listeners();
    Ok(())
}
