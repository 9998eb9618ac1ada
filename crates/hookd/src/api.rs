//! The methods of `paddock.hook.v1.HookService`.

use std::sync::Arc;

use connectrpc::{ConnectError, RequestContext, Response, ServiceRequest, ServiceResult};

use crate::gate::Call;
use crate::proto::paddock::hook::v1::{
    HookService, JobCompletedRequest, JobCompletedResponse, JobStartedRequest, JobStartedResponse,
    UpdateStatusRequest, UpdateStatusResponse,
};
use crate::refusal::Refusal;
use crate::report::{Moment, Report};
use crate::runner::{self, Recorded};

/// The methods alone. They refuse every call that has not come through the [gate](crate::gate).
pub(crate) fn router(client: kube::Client) -> axum::Router {
    connectrpc::Router::new().add_service(Arc::new(Hooks { client })).into_axum_router()
}

struct Hooks {
    client: kube::Client,
}

#[expect(refining_impl_trait, reason = "the generated trait allows any encodable reply")]
impl HookService for Hooks {
    async fn job_started(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, JobStartedRequest>,
    ) -> ServiceResult<JobStartedResponse> {
        let report = Report::new(Moment::Started, &request.to_owned_message().job, "");
        self.record(&context, &report).await?;
        Response::ok(JobStartedResponse::default())
    }

    async fn job_completed(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, JobCompletedRequest>,
    ) -> ServiceResult<JobCompletedResponse> {
        let report = Report::new(Moment::Completed, &request.to_owned_message().job, "");
        self.record(&context, &report).await?;
        Response::ok(JobCompletedResponse::default())
    }

    async fn update_status(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, UpdateStatusRequest>,
    ) -> ServiceResult<UpdateStatusResponse> {
        let UpdateStatusRequest { phase, message, job, .. } = request.to_owned_message();
        self.record(&context, &Report::new(Moment::of_phase(&phase, &job)?, &job, &message)).await?;
        Response::ok(UpdateStatusResponse::default())
    }
}

impl Hooks {
    async fn record(&self, context: &RequestContext, report: &Report) -> Result<(), ConnectError> {
        let call = context.extensions().get::<Arc<Call>>().ok_or(Refusal::TokenMissing)?;
        let result = runner::record(&self.client, &call.pod, report).await;
        let outcome = call.outcome.get_or_init(|| match result {
            Ok(Recorded::Now) => "recorded",
            Ok(Recorded::Before) => "repeated",
            Err(refusal) => refusal.outcome(),
        });
        let (namespace, pod) = (&call.pod.namespace, &call.pod.name);
        tracing::info!(%namespace, %pod, hook = ?report.moment, %outcome, "a job hook called");
        result?;
        Ok(())
    }
}
