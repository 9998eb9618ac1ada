//! The credential with which a pool's lost job is run again.

use paddock_api::{Problem, RunnerConfig};
use paddock_github::{EndedJob, RestClient, Scope};
use paddock_kube::Object;

use super::Reruns;
use crate::cluster::Context;
use crate::github::Request;
use crate::pool::newest;
use crate::top_level_pool::TopLevelPool;

pub struct Access {
    pub rest: RestClient,
    /// For a shared credential, the scope and the runner group that the pool was granted.
    grant: Option<(Scope, String)>,
}

impl Access {
    /// `None` if the pool has no runners yet.
    pub async fn of(context: &Reruns, pool: &TopLevelPool) -> Result<Option<Self>, Problem> {
        let set = match pool {
            TopLevelPool::ScaleSet(set) => set,
            TopLevelPool::Deployment(it) => {
                return Self::classic(context, it.namespace_str(), &it.spec.template.spec.config).await;
            }
            TopLevelPool::RunnerSet(it) => {
                return Self::classic(context, it.namespace_str(), &it.spec.config).await;
            }
        };
        let Some(inner) = newest(context.cluster().pools.owned_by(&**set)) else { return Ok(None) };
        let (github, namespace, spec) =
            (&context.scale_sets.github, set.namespace_str(), &inner.spec.ephemeral_runner_spec);
        let access = github.access(namespace, &spec.github, spec.runner_scale_set_id).await?;
        let rest = github.for_new_work(namespace, spec).await?.rest().await?;
        Ok(Some(Self { rest, grant: access.granted.map(|it| (access.url.scope().clone(), it.runner_group)) }))
    }

    async fn classic(
        context: &Reruns,
        namespace: &str,
        config: &RunnerConfig,
    ) -> Result<Option<Self>, Problem> {
        let request = Request::of(namespace, config)?;
        let connection = context.classic.github.serving(&request).await?;
        let grant = (connection.secret.namespace != namespace).then(|| (request.scope, config.group.clone()));
        Ok(Some(Self { rest: connection.rest.clone(), grant }))
    }

    /// A tenant can write any run into a status, so a shared credential reaches only where the pool's own runners do.
    pub fn reaches(&self, repository: &str) -> bool {
        let (owner, name) = repository.split_once('/').unwrap_or_default();
        let wanted = Scope::Repository { owner: owner.into(), name: name.into() };
        self.grant.as_ref().is_none_or(|(scope, _)| match scope {
            Scope::Enterprise(_) => true,
            Scope::Organization(organization) => organization.eq_ignore_ascii_case(owner),
            Scope::Repository { .. } => *scope == wanted,
        })
    }

    /// Whether the pool's own runners could have had this job.
    pub fn could_have_run(&self, job: &EndedJob) -> bool {
        self.grant.as_ref().is_none_or(|(scope, group)| {
            let group = Some(group.trim()).filter(|it| !it.is_empty()).unwrap_or("Default");
            matches!(scope, Scope::Repository { .. })
                || group.to_lowercase() == job.runner_group.to_lowercase()
        })
    }
}
