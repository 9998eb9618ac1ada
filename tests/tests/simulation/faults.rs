//! What a seed makes the user, GitHub and the cluster do.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use kube::ResourceExt;
use paddock_api::names::annotation;
use paddock_sim::api_server::{ApiServer, Delivery, Error, Fate, Key, Request};
use paddock_sim::{Effect, Fault, MessageEffect};
use paddock_tests::Component;
use paddock_tests::simulation::usual_fate;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::world::{Image, MOST_RUNNERS, NAMESPACE, POOL, World};

/// The furthest that a watch falls behind.
pub const LONGEST_LAG: Duration = Duration::from_secs(30);
/// Kubernetes evicts the pods of a node that has been silent for this long.
const NODE_TOLERATED_FOR: Duration = Duration::from_mins(5);
/// A pod on a lost node stays five minutes longer, which must be within the hour that a pool has to converge.
const LONGEST_GRACE_SECONDS: i64 = 3000;

/// What the services meet at the API server.
#[derive(Default)]
pub struct ApiFaults {
    /// The chance, in percent, that a call fails, is slow or loses its answer.
    pub mishaps: u8,
    /// By resource, until when its watches deliver nothing.
    stalled: BTreeMap<&'static str, Instant>,
}

impl ApiFaults {
    pub fn install(server: &ApiServer) -> Arc<Mutex<Self>> {
        let faults = Arc::<Mutex<Self>>::default();
        let (of_calls, of_watches, started) = (faults.clone(), faults.clone(), Instant::now());
        server.on_request(move |request| of_calls.lock().fate(request));
        server.on_event(move |watch, write| {
            let stalled = of_watches.lock().stalled.get(watch.resource.as_str()).copied();
            let until = stalled.filter(|_| watch.user != "kubelet").unwrap_or(started);
            Delivery::After(until.saturating_duration_since(started + write.at))
        });
        faults
    }

    /// A lost Lease would only be one more crash, and a failed watch one more lag.
    fn fate(&self, request: &Request) -> Fate {
        let is_spared = request.user == "kubelet"
            || request.resource == "leases"
            || ["watch", "list"].contains(&request.verb.as_str());
        if is_spared || fastrand::u8(..100) >= self.mishaps {
            return usual_fate();
        }
        let delay = Duration::from_millis(fastrand::u64(..3000));
        pick([
            Fate::Fail(Error::new(500, "etcd is away")),
            Fate::LoseAnswer,
            Fate::Delay(delay),
            Fate::DelayAnswer(delay),
        ])
    }
}

fn pick<T, const N: usize>(choices: [T; N]) -> T {
    fastrand::choice(choices).unwrap()
}

impl World<'_> {
    /// Only while the API server and the services are `spared` must a finished pod go within seconds.
    pub async fn cause_a_fault(&mut self, spared: bool) -> Result<()> {
        if fastrand::u8(..3) == 0 {
            self.queue_jobs(fastrand::u32(1..3), pick([0, 1, 5, 20, 90, 200])).await?;
        }
        let room = if fastrand::u8(..4) == 0 { Some(fastrand::usize(2..6)) } else { None };
        match fastrand::u8(..26) {
            0..=2 => {
                self.max = fastrand::usize(..=MOST_RUNNERS);
                self.min = fastrand::usize(..=self.max.min(3));
                tracing::warn!(self.min, self.max, "the user changes the limits");
                self.apply()?;
            }
            3 | 4 => self.change_image(Image::Works, room)?,
            5 => self.change_image(
                pick([
                    Image::DiesWith(0),
                    Image::DiesWith(1),
                    Image::DiesWith(7),
                    Image::NeverStarts,
                    Image::NeverConnects,
                ]),
                room,
            )?,
            6..=9 => self.trouble_github().await?,
            10..=13 | 17..=22 if spared => self.trouble_github().await?,
            10 | 11 => {
                let mishaps = pick([0, 10, 40]);
                tracing::warn!(mishaps, "the API server's mishaps change");
                self.api_faults.lock().mishaps = mishaps;
                self.monitor.note_api_trouble();
            }
            12 | 13 => {
                let component = pick([Component::Controller, Component::Listener]);
                tracing::warn!(?component, "a service crashes");
                self.restart(component)?;
                self.monitor.note_api_trouble();
            }
            14..=16 => self.disrupt_a_pod()?,
            17..=21 => self.stall_a_watch(),
            22 => {
                tracing::warn!("the watches break, and must list again");
                self.simulation.api.compact();
                self.simulation.api.break_watches();
                self.monitor.note_api_trouble();
            }
            23 => {
                let rerun = fastrand::bool().then(|| json!({"workflows": ["other.yml"]}));
                let rollout = json!({"maxSurge": fastrand::u8(..4), "fallback": fastrand::u8(..4) > 0});
                self.edit_policy(&json!({"rollout": rollout, "rerun": rerun}))?;
            }
            24 => self.edit_policy(&json!({"suspend": fastrand::u8(..3) == 0}))?,
            _ => {
                let job = fastrand::choice(self.github().state().await?.jobs).map(|job| job.id);
                tracing::warn!(job, "the user cancels a job");
                self.github().cancel(job.as_slice()).await?;
            }
        }
        Ok(())
    }

    pub async fn end_faults(&mut self) -> Result<()> {
        tracing::warn!("the faults stop");
        self.api_faults.lock().mishaps = 0;
        self.monitor.note_api_trouble();
        self.github().clear_faults().await?;
        self.monitor.note_listing(true);
        self.edit_policy(&json!({"suspend": false}))?;
        (self.min, self.max) = (self.min.max(2), self.max.max(4));
        if self.image == Image::Works && self.room.is_none() {
            self.apply()
        } else {
            self.change_image(Image::Works, None)
        }
    }

    fn change_image(&mut self, image: Image, room: Option<usize>) -> Result<()> {
        tracing::warn!(?image, room, "the user changes the template");
        self.edit_template(image, room)
    }

    pub fn edit_policy(&self, spec: &Value) -> Result<()> {
        tracing::warn!(%spec, "the user changes the policy");
        Ok(self
            .simulation
            .api
            .patch(&Key::new("runnerpolicies", NAMESPACE, POOL), &json!({"spec": spec}))
            .map(drop)?)
    }

    /// Runners still reach GitHub, and take jobs.
    async fn trouble_github(&mut self) -> Result<()> {
        let (delay, times) = (Duration::from_secs(fastrand::u64(1..20)), Some(fastrand::u32(1..6)));
        let effect = pick([
            MessageEffect::Repeat,
            MessageEffect::Cut,
            MessageEffect::Reorder,
            MessageEffect::Delay(delay),
        ]);
        let fault = fastrand::bool().then(|| {
            pick([
                Fault::outage(Effect::status(503)),
                Fault::outage(Effect::Hang),
                Fault::Request { endpoint: None, effect: Effect::LoseReply, times },
                Fault::Request { endpoint: None, effect: Effect::Slow(delay), times },
                Fault::Message { kind: None, effect, times },
                Fault::HideRunners,
                Fault::LateCompletions,
                Fault::ExpireTokens,
            ])
        });
        tracing::warn!(?fault, "GitHub changes");
        self.github().clear_faults().await?;
        self.monitor.note_listing(!matches!(fault, Some(Fault::HideRunners)));
        match fault {
            Some(fault) => self.github().fault(fault).await,
            None => Ok(()),
        }
    }

    fn stall_a_watch(&mut self) {
        let [_, pools, runners] = self.mode.resources();
        let (resource, now) = (pick(["pods", "pods", runners, runners, pools]), Instant::now());
        let stalled = &mut self.api_faults.lock().stalled;
        // A watch catches up before it stalls again.
        if stalled.get(resource).is_none_or(|until| *until < now) {
            let lag = LONGEST_LAG.mul_f64(fastrand::f64());
            tracing::warn!(resource, ?lag, "a watch stalls");
            stalled.insert(resource, now + lag);
            self.monitor.note_api_trouble();
        }
    }

    fn disrupt_a_pod(&mut self) -> Result<()> {
        let Some(pod) = fastrand::choice(self.objects("pods")) else { return Ok(()) };
        let (api, key) = (self.simulation.api.clone(), Key::new("pods", NAMESPACE, &pod.name_any()));
        let annotate = |name: &str, value: &str| {
            api.patch(&key, &json!({"metadata": {"annotations": {name: value}}})).map(drop)
        };
        let delete = |seconds| {
            api.delete(&key, &DeleteOptions { grace_period_seconds: seconds, ..DeleteOptions::default() })
        };
        let how = pick([
            "node-lost",
            "evicted",
            "preempted",
            "frozen",
            "out-of-memory",
            "deleted",
            "deleted",
            "drained",
            "drained",
        ]);
        tracing::warn!(pod = key.name, how, "a pod is disrupted");
        match how {
            // This is what the eviction webhook writes, and it must cost no job.
            "drained" => {
                return Ok(annotate(annotation::EVICTION_REQUESTED, &paddock_clock::now().to_string())?);
            }
            "deleted" => delete(pick([None, Some(0), Some(LONGEST_GRACE_SECONDS)]))?,
            fate => annotate("sim.paddock.run/fate", fate)?,
        }
        self.monitor.excuse(&key.name);
        if how == "node-lost" {
            tokio::spawn(async move {
                tokio::time::sleep(NODE_TOLERATED_FOR).await;
                api.delete(&key, &DeleteOptions::default()).ok();
            });
        }
        Ok(())
    }
}
