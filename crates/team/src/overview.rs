//! A team as one member may see it.

use std::{collections::BTreeMap, sync::Arc};

use protocol::{
    Alert, Channel, Deadlock, Member, Message, Millis, Name, Task,
    api::{AlertCard, BoardRow, Overview, Room, Seat, TaskCard},
    text::clip,
};

use crate::{Team, channels::may_post};

/// Of what is over, and of unread mail.
const LATEST: usize = 50;
const TASK_CHARS: usize = 300;
const MESSAGE_CHARS: usize = 2000;

pub struct Viewpoint<'a> {
    /// What is looked at, as it is or as it was.
    pub team: &'a Team,
    /// Says who may see what, also of the past.
    pub present: &'a Team,
    pub viewer: &'a Member,
    pub now: Millis,
    pub may_act: bool,
}

impl<'a> Viewpoint<'a> {
    pub fn overview(&self, name: Name, board: Vec<BoardRow>) -> Overview {
        let Self { team, present, viewer, now, .. } = *self;
        let (needs, covered) = self.needs(&board);
        let unread = team.mail().newest_unread(&viewer.name).filter(|message| !covered.contains(&message.id));
        let is_visible = |task: &&Arc<Task>| present.may_see_task(viewer, task);
        let finished = team.tasks.finished().filter(is_visible).take(LATEST);
        let channels = team.roster().channels.iter().filter(|channel| viewer.channels.contains(&channel.name));
        Overview {
            team: name,
            me: viewer.name.clone(),
            read_only: !self.may_act,
            seq: team.seq(),
            at: now,
            members: self.seats(),
            board: board.into_iter().map(|row| (row.status.agent.clone(), row)).collect(),
            channels: channels.map(|channel| (channel.name.clone(), self.room(channel))).collect(),
            needs,
            unread: unread.take(LATEST).map(|message| (message.id, shortened(message))).collect(),
            tasks: team
                .tasks
                .open()
                .filter(is_visible)
                .chain(finished)
                .map(|task| (task.id, self.task(task)))
                .collect(),
            claims: team.claims().map(|claim| (claim.id, claim.clone())).collect(),
            alerts: self.alerts().map(|alert| (alert.id, self.alert(alert))).collect(),
            deadlocks: self.deadlocks().map(|deadlock| (deadlock.id, deadlock)).collect(),
            waits: team.waits(now).into_iter().filter(|wait| present.may_see_wait(viewer, wait)).collect(),
            silences: team.silences.iter().filter(|own| own.by == viewer.name && now < own.until).cloned().collect(),
        }
    }

    fn seats(&self) -> BTreeMap<Name, Seat> {
        let Self { team, present, viewer, may_act, .. } = *self;
        let (members, mail) = (&team.roster().members, team.mail());
        let is_mine = |member: &Member| present.may_audit(viewer, &member.name);
        // Another's own count would tell when it talks to those outside the viewer's charge.
        let of_all_mine =
            members.iter().filter(|member| is_mine(member)).map(|member| mail.version(&member.name)).sum();
        let seat = |member: &Member| Seat {
            name: member.name.clone(),
            kind: member.kind,
            role: member.role.clone(),
            supervisor: member.supervisor.clone(),
            owners: member.owners.clone(),
            groups: member.groups.clone(),
            verbs: if may_act { team.verbs(viewer, member) } else { Vec::new() },
            in_my_charge: is_mine(member),
            may_pause: may_act && team.may_pause(viewer, member),
            status_visible: present.may_see_status(viewer, member),
            unread: is_mine(member).then(|| mail.unread_count(&member.name)),
            mail_version: if is_mine(member) { mail.version(&member.name) } else { of_all_mine },
        };
        members.iter().map(|member| (member.name.clone(), seat(member))).collect()
    }

    fn room(&self, channel: &Channel) -> Room {
        let Self { team, viewer, may_act, .. } = *self;
        let members = team.roster().members.iter().filter(|member| member.channels.contains(&channel.name));
        let is_mine = |event: &&String| {
            channel.rules.iter().all(|rule| rule.event_type != **event || may_post(viewer, &rule.posters))
        };
        let events: Option<Vec<_>> =
            (!channel.events.is_empty()).then(|| channel.events.iter().filter(is_mine).cloned().collect());
        Room {
            name: channel.name.clone(),
            description: channel.description.clone(),
            members: members.map(|member| member.name.clone()).collect(),
            may_post: may_act
                && may_post(viewer, &channel.posters)
                && events.as_ref().is_none_or(|events| !events.is_empty()),
            events,
            rules: channel.rules.clone(),
            posts: *team.post_counts.get(&channel.name).unwrap_or(&0),
            mail_version: team.mail().version(&channel.name),
        }
    }

    fn task(&self, task: &Task) -> TaskCard {
        let (goal, note) = (clip(&task.goal, TASK_CHARS), clip(&task.note, TASK_CHARS));
        let steps = if self.may_act { self.team.oversight(self.viewer, task) } else { Vec::new() };
        TaskCard { task: Task { goal, note, input: None, output: None, ..task.clone() }, steps }
    }

    pub(crate) fn alerts(&self) -> impl Iterator<Item = &'a Alert> {
        let visible = self.team.alerts(None).filter(|alert| self.present.may_see_alert(self.viewer, alert));
        let (mut resolved, open): (Vec<_>, Vec<_>) = visible.partition(|alert| alert.resolved);
        resolved.sort_by_key(|alert| -alert.last_at);
        open.into_iter().chain(resolved.into_iter().take(LATEST))
    }

    fn alert(&self, alert: &Alert) -> AlertCard {
        let Self { team, viewer, .. } = *self;
        let may_resolve = self.may_act && !alert.resolved;
        let was_sent =
            team.alerts.latest_message(alert.id, &viewer.name).is_some_and(|id| team.received(viewer, id).is_ok());
        AlertCard {
            may_acknowledge: may_resolve && alert.acknowledged_by.is_none() && was_sent,
            may_escalate: may_resolve && team.escalation(viewer, alert).is_some(),
            may_resolve,
            alert: alert.clone(),
        }
    }

    /// Whole for those who may read its alert, which names the cycle. Others get the waits that they may see.
    pub(crate) fn deadlocks(&self) -> impl Iterator<Item = Deadlock> {
        let Self { team, present, viewer, .. } = *self;
        team.deadlocks().filter_map(move |whole| {
            let mut deadlock = whole.clone();
            if !team.alerts.get(whole.id).is_some_and(|alert| present.may_see_alert(viewer, alert)) {
                deadlock.waits.retain(|wait| present.may_see_wait(viewer, wait));
                deadlock.crowd.retain(|member| present.is_in_charge(viewer, member));
                deadlock.freed.take_if(|wait| !present.may_see_wait(viewer, wait));
            }
            (!deadlock.waits.is_empty()).then_some(deadlock)
        })
    }
}

fn shortened(message: &Arc<Message>) -> Arc<Message> {
    let (start, payload) = (clip(&message.text, MESSAGE_CHARS), message.payload.as_ref());
    if start == message.text && payload.is_none_or(|json| json.0.len() <= MESSAGE_CHARS) {
        return message.clone();
    }
    let text = format!("{start}\n\n[Cut short. The audit trail has all of it, with any payload.]");
    Message { text, payload: None, ..Message::clone(message) }.into()
}
