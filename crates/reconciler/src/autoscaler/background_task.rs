use std::sync::Arc;

use paddock_kube::Key;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use crate::classic::Classic;

/// Work beside an autoscaler's reconciler, which it wakes when it is done. Dropping it stops the work.
pub struct BackgroundTask<T>(Option<(oneshot::Receiver<T>, AbortOnDropHandle<()>)>);

impl<T> Default for BackgroundTask<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> BackgroundTask<T> {
    pub fn start(context: &Arc<Classic>, key: Key, work: impl Future<Output = T> + Send + 'static) -> Self {
        let (context, (sender, result)) = (Arc::clone(context), oneshot::channel());
        let task = tokio::spawn(async move {
            sender.send(work.await).ok();
            context.cluster.queues.autoscalers.wake(key);
        });
        Self(Some((result, AbortOnDropHandle::new(task))))
    }

    pub fn is_under_way(&self) -> bool {
        self.0.is_some()
    }

    /// The result, once.
    pub fn take(&mut self) -> Option<T> {
        let result = self.0.as_mut()?.0.try_recv();
        if !matches!(result, Err(oneshot::error::TryRecvError::Empty)) {
            self.0 = None;
        }
        result.ok()
    }
}
