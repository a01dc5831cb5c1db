//! Presence: whether a member is there, and whether it is getting on.

use protocol::{
    Heartbeat, Life, Millis, Presence, Sighting, Sign, StatusField as Field, Step, Summary, Work,
    text::{clip, says_idle},
};

use super::{Fold, tools::BLOCKING_FAILURES};

/// How long a member that sends no heartbeats may be silent: as a rule, and during a tool call.
const QUIET: Millis = 10 * 60 * 1000;
const QUIET_IN_A_CALL: Millis = 2 * 60 * 60 * 1000;

/// What the router is told. An idle agent is idle to it, whatever holds it up.
pub fn sighting(Summary { status, life, position, .. }: &Summary) -> Sighting {
    let presence = if life.phase == Presence::Working { status.presence } else { life.phase };
    let says_so = [Field::Blockers, Field::ResourcesAwaited].iter().any(|field| status.stated.contains(field));
    let waits = says_so || (life.phase == Presence::Idle && life.has_finished);
    Sighting { member: status.agent.clone(), presence, wakeable: status.wakeable, position: *position, waits }
}

/// The next time at which silence would change the status.
pub fn next_timeout(Summary { life, work, .. }: &Summary) -> Option<Millis> {
    let offline_at = (life.phase != Presence::Offline).then(|| offline_at(life, work))?;
    Some(if life.listening_until > 0 { offline_at.min(life.listening_until) } else { offline_at })
}

fn offline_at(life: &Life, work: &Work) -> Millis {
    let quiet = if work.open_call.is_some() { QUIET_IN_A_CALL } else { QUIET };
    let silent_at = if life.alive_until > 0 { life.alive_until } else { life.seen_at + quiet };
    silent_at.max(life.listening_until)
}

impl Fold<'_> {
    pub(super) fn live(&mut self, step: &Step) {
        let phase = match step {
            Step::Gist(_) => return,
            Step::Silence(_) => return self.hear_silence(),
            Step::Heartbeat(heartbeat) => return self.hear_beat(heartbeat),
            Step::Finish(_) => Presence::Idle,
            Step::Status(update) => {
                let mut lines = [&update.current_goal, &update.progress, &update.current_action].into_iter().flatten();
                if lines.any(|line| says_idle(line)) { Presence::Idle } else { Presence::Working }
            }
            _ => Presence::Working,
        };
        if phase == Presence::Working {
            self.unsay_idle();
        }
        if !matches!(step, Step::Status(_)) {
            self.derive(Field::ResourcesAwaited, "");
        }
        self.life.has_finished = phase == Presence::Idle;
        self.see();
        self.enter(phase);
    }

    fn see(&mut self) {
        self.life.seen_at = self.now;
        if self.life.phase == Presence::Offline {
            self.life.alive_until = 0;
        } else if self.life.alive_until > 0 {
            self.life.alive_until = self.life.alive_until.max(self.now + Heartbeat::TIMEOUT.as_millis() as Millis);
        }
    }

    fn hear_beat(&mut self, Heartbeat { sign, lasts_ms, run_id }: &Heartbeat) {
        let run_id = clip(run_id, 128);
        let is_other_run = !run_id.is_empty() && run_id != self.status.run_id;
        let until = if *lasts_ms > 0 { self.now + Millis::from(*lasts_ms) } else { 0 };
        match sign {
            // The farewell of a run that another has replaced.
            Sign::Ended if is_other_run && !self.status.run_id.is_empty() => return,
            Sign::Ended => return self.enter(Presence::Offline),
            Sign::Listening => self.life.listening_until = until,
            Sign::Alive if until > 0 || is_other_run || self.life.phase == Presence::Offline => {
                self.life.alive_until = until
            }
            Sign::Alive => {}
        }
        self.life.seen_at = self.now;
        // A promise of heartbeats that was broken by an outage leaves the work as it was.
        let was_at_work = !is_other_run && self.work.open_call.is_some();
        if self.life.phase == Presence::Offline {
            self.enter(if was_at_work { Presence::Working } else { Presence::Idle });
        }
        if is_other_run {
            self.status.run_id = run_id;
        }
    }

    fn hear_silence(&mut self) {
        if self.now >= self.life.listening_until {
            self.life.listening_until = 0;
        }
        if self.now >= offline_at(self.life, self.work) {
            let open_call = self.work.open_call.take();
            self.enter(Presence::Offline);
            self.work.open_call = open_call;
        }
    }

    fn enter(&mut self, phase: Presence) {
        self.life.phase = phase;
        if phase == Presence::Offline {
            // A listener that outlives the agent then keeps it online only while it listens.
            (self.life.alive_until, self.life.listening_until) = (self.now, 0);
        }
        if phase != Presence::Working {
            self.work.open_call = None;
            self.derive(Field::ResourcesHeld, "");
            self.derive(Field::ResourcesAwaited, "");
        }
    }

    pub(super) fn settle_presence(&mut self) {
        let is_blocked = self.is_stated(Field::Blockers)
            || !self.status.resources_awaited.is_empty()
            || self.work.failures_in_a_row >= BLOCKING_FAILURES;
        self.status.presence = match self.life.phase {
            Presence::Offline => Presence::Offline,
            Presence::Working if self.is_looping() => Presence::Stuck,
            _ if is_blocked => Presence::Blocked,
            phase => phase,
        };
        self.status.wakeable = self.life.listening_until > 0;
    }
}
