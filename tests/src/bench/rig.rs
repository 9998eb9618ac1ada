//! One contender on a fresh cluster, with a simulator of its own.
//!
//! Times and counts come from the API server's audit log, so watching costs the API server nothing.

use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use paddock_sim::{Effect, Fault, JobStatus, NewJobs};
use serde_json::Value;

use super::contender::{Installation, RUNNERS_NAMESPACE, SYSTEM, Setup};
use crate::cluster::{Api, Audit, Cluster, Nodes, Request};
use crate::process::{Process, Run};
use crate::wait::PATIENCE;
use crate::{GitHub, Usage, eventually};

const GITHUB_LATENCY: Duration = Duration::from_millis(100);
const READ_AUDIT_EVERY: Duration = Duration::from_millis(100);
/// For what is costly to ask.
const ASK_EVERY: Duration = Duration::from_secs(1);
const CLUSTER_PROCESSES: [&str; 4] = ["kube-apiserver", "etcd", "kube-controller-manager", "nodes"];

pub struct Rig {
    pub installation: Box<dyn Installation>,
    pub github: GitHub,
    /// The runners' namespace.
    pub api: Api,
    /// The audit log since [`Self::begin`].
    pub requests: Vec<Request>,
    audit: Audit,
    _manager: Process,
    cluster: Arc<Cluster>,
}

impl Rig {
    /// `values` are for Paddock's chart.
    pub fn start(setup: Setup, values: impl FnOnce(&GitHub) -> Value) -> Result<Self> {
        let cluster = Arc::new(Cluster::temporary(Nodes::Simulated)?);
        cluster.command("kubectl").args(["create", "--filename"]).arg(setup.crds()?).run()?;
        cluster.command("kubectl").args(["wait", "--for=condition=Established", "crds", "--all"]).run()?;
        // Its garbage collector would otherwise discover the new kinds in the middle of a measurement.
        let manager = cluster.restart_controller_manager()?;
        let api = cluster.api.create_namespace(RUNNERS_NAMESPACE)?;
        let github = GitHub::start(cluster.host_ip())?;
        let installation = setup.install(&cluster, &github, &values(&github))?;
        let audit = cluster.audit()?;
        Ok(Self { installation, github, api, requests: Vec::new(), audit, _manager: manager, cluster })
    }

    /// Returns their names, once each is polling for jobs and the cluster is at rest.
    pub fn serve(&mut self, sets: u32) -> Result<Vec<String>> {
        let names: Vec<_> = (0..sets).map(|number| format!("set-{number:03}")).collect();
        self.installation.add_scale_sets(&self.cluster, &self.github, &names)?;
        self.wait_for_silence(ASK_EVERY)?;
        self.wait_for("scale sets that poll", names.len(), ASK_EVERY / 2, |rig| {
            rig.installation.tend()?;
            Ok(rig.github.state()?.scale_sets.iter().filter(|set| set.capacity.is_some()).count())
        })?;
        self.wait_for_rest()?;
        Ok(names)
    }

    pub fn slow_github(&self) -> Result<()> {
        self.github.fault(Fault::outage(Effect::Slow(GITHUB_LATENCY)))
    }

    /// Forgets the requests so far, and returns the time.
    pub fn begin(&mut self) -> Result<Timestamp> {
        self.audit.read_on()?;
        self.requests.clear();
        Ok(Timestamp::now())
    }

    /// Queues jobs that run until they are released, and returns their IDs.
    pub fn queue(&mut self, sets: &[String], each: u32) -> Result<Vec<i64>> {
        let mut ids = Vec::new();
        for set in sets {
            let jobs = NewJobs::new("acme/web", &[set]).count(each).hold();
            ids.extend(self.github.steer(async |it| it.queue(jobs).await)?);
        }
        self.installation.jobs_were_queued(sets, each)?;
        Ok(ids)
    }

    pub fn release(&self, jobs: &[i64]) -> Result<()> {
        self.github.steer(async |it| it.release(jobs).await)
    }

    /// The contender's own.
    pub fn own_requests(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.requests.iter().filter(|it| it.user_namespace == SYSTEM)
    }

    /// Waits for so many pods whose names begin with `prefix`, and returns when the last came to exist.
    pub fn wait_for_pods(&mut self, prefix: &str, count: u32) -> Result<Timestamp> {
        let (mut created, mut seen, count) = (Vec::new(), 0, usize::try_from(count)?);
        let is_one = |it: &&Request| creates_a_pod(it) && it.name.starts_with(prefix);
        self.follow_audit("pods", count, |rig| {
            created.extend(rig.requests.iter().skip(seen).filter(is_one).map(|it| it.answered));
            seen = rig.requests.len();
            created.len()
        })?;
        Ok(created.into_iter().take(count).max().unwrap_or_default())
    }

    /// Waits until so many jobs have been taken by a runner, in all.
    pub fn wait_for_started_jobs(&mut self, count: usize) -> Result<()> {
        let pause = if count > 100 { ASK_EVERY } else { READ_AUDIT_EVERY };
        self.wait_for("started jobs", count, pause, |rig| {
            Ok(rig.github.state()?.jobs.iter().filter(|job| job.status != JobStatus::Queued).count())
        })
    }

    pub fn follow_audit(
        &mut self,
        what: &str,
        goal: usize,
        mut count: impl FnMut(&Self) -> usize,
    ) -> Result<()> {
        self.wait_for(what, goal, READ_AUDIT_EVERY, |rig| Ok(count(rig)))
    }

    /// Patience runs out only while the count stands still and no pod is made: a job may be last in a long queue.
    fn wait_for(
        &mut self,
        what: &str,
        goal: usize,
        pause: Duration,
        mut count: impl FnMut(&mut Self) -> Result<usize>,
    ) -> Result<()> {
        let (mut best, mut since) = (0, Instant::now());
        loop {
            let news = self.audit.read_on()?;
            let made_a_pod = news.iter().any(creates_a_pod);
            self.requests.extend(news);
            let reached = count(self)?;
            if reached >= goal {
                return Ok(());
            }
            if reached > best || made_a_pod {
                (best, since) = (reached.max(best), Instant::now());
            } else if since.elapsed() > ASK_EVERY * 5 {
                self.installation.tend()?;
                ensure!(since.elapsed() < *PATIENCE, "stuck at {reached} of {goal} {what}");
            }
            sleep(pause);
        }
    }

    /// Waits until the contender has written nothing for a while.
    pub fn wait_for_silence(&mut self, length: Duration) -> Result<()> {
        const GIVE_UP_AFTER: Duration = Duration::from_mins(15);
        let started = Timestamp::now();
        loop {
            self.requests.extend(self.audit.read_on()?);
            let last = self.own_requests().rfind(|it| it.is_work());
            if Timestamp::now() > last.map_or(started, |it| it.answered.max(started)) + length {
                return self.installation.tend();
            }
            ensure!(Timestamp::now() < started + GIVE_UP_AFTER, "it keeps writing, lately {last:?}");
            sleep(READ_AUDIT_EVERY);
        }
    }

    /// Waits for silence, and until the cluster's own processes are nearly idle.
    pub fn wait_for_rest(&mut self) -> Result<()> {
        eventually(|| {
            let (before, started) = (self.cluster_cpu()?, Instant::now());
            self.wait_for_silence(ASK_EVERY)?;
            let used = self.cluster_cpu()?.saturating_sub(before);
            ensure!(used < started.elapsed() / 4, "the cluster is busy");
            Ok(())
        })
    }

    fn cluster_cpu(&self) -> Result<Duration> {
        CLUSTER_PROCESSES.iter().map(|name| Ok(Usage::of(&self.cluster.logs(), name)?.cpu)).sum()
    }

    /// The contender's memory in MiB. Also says where that is.
    pub fn memory(&self) -> Result<f64> {
        let all = self.installation.usage()?;
        let mut parts = vec![format!("code {:.1}", all.memory_mib - all.data_mib)];
        let processes = self.installation.usage_by_process()?;
        parts.extend(processes.iter().map(|(name, usage)| format!("{name}'s data {:.1}", usage.data_mib)));
        eprintln!("  MiB of memory: {}", parts.join(", "));
        Ok(all.memory_mib)
    }

    pub fn profile(&self) -> Result<Profile> {
        let mut all = vec![("contender", self.installation.usage()?.cpu)];
        for name in CLUSTER_PROCESSES {
            all.push((name, Usage::of(&self.cluster.logs(), name)?.cpu));
        }
        all.push(("simulator and benchmark", Usage::of_this_process()?.cpu));
        Ok(Profile(all))
    }
}

/// A runner's only, since a listener of ARC's that fails is replaced without end.
fn creates_a_pod(it: &Request) -> bool {
    (it.status, it.verb.as_str(), it.resource.as_str()) == (201, "create", "pods")
        && it.namespace == RUNNERS_NAMESPACE
}

/// The CPU time of everything that runs.
pub struct Profile(Vec<(&'static str, Duration)>);

impl Profile {
    /// Says where the time has gone since.
    pub fn report(&self, what: &str, rig: &Rig) -> Result<()> {
        let used = rig.profile()?.0.into_iter().zip(&self.0).map(|((name, after), (_, before))| {
            format!("{name} {:.1}", after.saturating_sub(*before).as_secs_f64())
        });
        eprintln!("  CPU seconds of {what}: {}", used.collect::<Vec<_>>().join(", "));
        Ok(())
    }
}
