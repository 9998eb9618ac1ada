//! A scale set's message queue.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Notify;

use super::faults::Distortion;
use super::scale_sets::Statistics;
use super::timers::Timer;
use super::{Outcome, Refusal, World};
use crate::{MessageEffect, MessageKind};

const ID_BASE: i64 = 100_000_000;
const MAX_BATCH: usize = 50;

#[derive(Default)]
pub(super) struct Queue {
    pub changed: Arc<Notify>,
    pending: VecDeque<Value>,
    /// Whether an envelope is owed, which it is even when its messages were cut.
    has_news: bool,
    /// The newest envelope's messages, which are sent again until it is acknowledged.
    in_flight: Option<Vec<Value>>,
    /// Ids belong to the scale set, and go on from one session to the next.
    envelopes: i64,
    /// Messages that wait for a later one to pass them.
    overtaken: Vec<Value>,
    last_statistics: Statistics,
}

impl Queue {
    pub fn send(&mut self, wakes_poll: bool, messages: impl IntoIterator<Item = Value>) {
        self.pending.extend(messages);
        self.pending.extend(self.overtaken.drain(..));
        self.has_news = true;
        if wakes_poll {
            self.changed.notify_waiters();
        }
    }

    pub fn release_overtaken(&mut self) {
        if !self.overtaken.is_empty() {
            self.pending.extend(self.overtaken.drain(..));
            self.has_news = true;
            self.changed.notify_waiters();
        }
    }

    pub fn unacknowledged(&self) -> usize {
        self.pending.len() + self.overtaken.len() + self.in_flight.as_ref().map_or(0, Vec::len)
    }

    fn newest_id(&self) -> i64 {
        ID_BASE + self.envelopes
    }

    /// The body of the envelope to send now. Envelopes up to `hidden` are discarded.
    fn next_body(&mut self, hidden: i64) -> Option<String> {
        loop {
            if self.in_flight.is_none() && self.has_news {
                self.in_flight = Some(self.pending.drain(..self.pending.len().min(MAX_BATCH)).collect());
                self.has_news = !self.pending.is_empty();
                self.envelopes += 1;
            }
            let messages = self.in_flight.as_ref()?;
            if self.newest_id() > hidden {
                return Some(json!(messages).to_string());
            }
            self.in_flight = None;
        }
    }
}

impl World {
    pub fn next_envelope(&mut self, id: i64, cursor: i64) -> Option<Value> {
        let set = self.sets.get_mut(&id)?;
        let body = set.queue.next_body(if self.settings.cursor_hides_messages { cursor } else { 0 })?;
        let statistics = match self.faults.for_statistics() {
            None => set.statistics(),
            Some(Distortion::Stale) => set.queue.last_statistics,
            Some(Distortion::Zero) => Statistics::default(),
        };
        set.queue.last_statistics = statistics;
        Some(json!({
            "messageId": set.queue.newest_id(), "messageType": "RunnerScaleSetJobMessages",
            "body": body, "statistics": statistics,
        }))
    }

    pub fn acknowledge(&mut self, id: i64, message_id: i64) -> Outcome<()> {
        let queue = &mut self.sets.get_mut(&id).ok_or_else(Refusal::bad_credentials)?.queue;
        if message_id <= ID_BASE || message_id > queue.newest_id() {
            return Err(Refusal::not_found().blaming("this scale set was sent no message with that id"));
        }
        if message_id == queue.newest_id() {
            queue.in_flight = None;
        }
        Ok(())
    }

    pub(super) fn send_message(&mut self, set: Option<i64>, kind: MessageKind, mut message: Value) {
        let Some(set) = set.and_then(|id| self.sets.get_mut(&id)) else { return };
        let (mut copies, mut reorder, mut delay) = (1, false, None);
        for effect in self.faults.for_message(kind) {
            match effect {
                MessageEffect::Repeat => copies += usize::from(copies > 0),
                MessageEffect::Cut => copies = 0,
                MessageEffect::Reorder => reorder = true,
                MessageEffect::Delay(duration) => delay = Some(duration),
                MessageEffect::Set { field, value } => {
                    if let Some(fields) = message.as_object_mut() {
                        fields.insert(field, value);
                    }
                }
            }
        }
        let messages = std::iter::repeat_n(message, copies);
        if let Some(delay) = delay {
            for message in messages {
                self.timers.start(delay, Timer::SendMessage { set: set.id, kind, message });
            }
        } else if reorder && set.queue.overtaken.is_empty() {
            set.queue.overtaken.extend(messages);
        } else {
            set.queue.send(self.faults.wakes_poll(kind), messages);
        }
    }
}
