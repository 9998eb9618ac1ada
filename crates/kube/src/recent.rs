//! An answer that many pools need, asked for once and shared while it is recent.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;

pub struct Recent<Q, A>(Mutex<HashMap<Q, Asked<A>>>);

struct Asked<A> {
    at: Instant,
    max_age: Duration,
    answer: Arc<OnceCell<A>>,
}

impl<Q, A> Default for Recent<Q, A> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Q: Eq + Hash, A: Clone> Recent<Q, A> {
    /// Runs `ask` unless the question was put within `max_age`. An answer that is on its way is waited for.
    pub async fn get(&self, question: Q, max_age: Duration, ask: impl Future<Output = A>) -> A {
        self.cell(question, max_age).get_or_init(|| ask).await.clone()
    }

    /// The same, but a failure is not remembered.
    pub async fn try_get<E, F>(&self, question: Q, max_age: Duration, ask: impl FnOnce() -> F) -> Result<A, E>
    where
        F: Future<Output = Result<A, E>>,
    {
        self.cell(question, max_age).get_or_try_init(ask).await.cloned()
    }

    fn cell(&self, question: Q, max_age: Duration) -> Arc<OnceCell<A>> {
        let mut all = self.0.lock();
        if all.get(&question).is_none_or(|asked| asked.at.elapsed() >= max_age) {
            all.retain(|other, asked| *other != question && asked.at.elapsed() < asked.max_age);
        }
        let first = || Asked { at: Instant::now(), max_age, answer: Arc::default() };
        Arc::clone(&all.entry(question).or_insert_with(first).answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_question_is_asked_again_only_once_its_answer_is_old() {
        let (recent, long) = (Recent::default(), Duration::MAX);
        let slowly = async |answer| {
            tokio::task::yield_now().await;
            answer
        };
        assert_eq!(tokio::join!(recent.get("a", long, slowly(1)), recent.get("a", long, slowly(2))), (1, 1));
        assert_eq!(recent.get("b", long, slowly(3)).await, 3);
        assert_eq!(recent.get("a", Duration::ZERO, slowly(4)).await, 4);
    }
}
