//! Deciding a member's message.

use protocol::{Cause, Draft, Expects, Member, Message, Name, Refusal, Stage, Verb, text::is_chatter};

use crate::{
    decision::{Decision, Outcome},
    draft,
};

impl Decision<'_> {
    pub(crate) fn send_draft(&mut self, from: &Member, draft: Draft) -> Outcome {
        draft::check(&draft, self.context.limits)?;
        if from.outside {
            self.team.check_unpaused(from)?;
        }
        let route = self.team.route(from, &draft)?;
        if let Some(expected) = draft.if_version {
            self.check_version(if route.targets.is_empty() { &route.to } else { &route.targets }, expected)?;
        }
        let mut message = Message {
            expects: draft.expects,
            reply_to: draft.reply_to,
            task: draft.reply_to.and_then(|id| self.team.card_task_of(from, id)),
            channel: route.channel,
            event_type: draft.event_type,
            target_agents: route.targets,
            payload: draft.payload,
            severity: draft.severity,
            alert_key: draft.alert_key,
            part: draft.part,
            reference: draft.reference,
            within_seconds: draft.within_seconds,
            ..Message::new(route.kind, draft.verb, from.name.clone(), route.to, draft.text)
        };
        self.team.check_heard_outside(&message)?;
        self.team.apply_channel_rules(from, &mut message)?;
        self.team.parts.check(&message)?;
        message.waking = self.can_wait(from, &message).then_some(false);
        self.cause = draft.reply_to.or(self.cause);
        self.check_loop(from, &message)?;

        // A reply in parts answers only with its summary.
        let answered = draft.reply_to.filter(|_| !message.is_part());
        if draft.verb == Verb::Alert {
            self.raise_own(message)
        } else {
            self.send(message)
        }
        self.advance(from, answered, Stage::Answered);
        Ok(())
    }

    /// A part waits for its summary, and a "thanks" that nobody waits for is worth no model call.
    fn can_wait(&self, from: &Member, message: &Message) -> bool {
        let is_awaited = || message.reply_to.is_some_and(|id| self.team.mail().ask(&from.name, id).is_some());
        let is_bare = message.expects == Expects::Nothing && message.payload.is_none() && message.verb != Verb::Alert;
        message
            .part
            .as_ref()
            .map_or_else(|| is_bare && is_chatter(&message.text) && !is_awaited(), |part| part.number.is_some())
    }

    fn check_version(&self, to: &[Name], expected: i64) -> Outcome {
        let [recipient] = to else {
            return Err(Cause::Invalid.because("if_version needs a message with exactly one recipient or target"));
        };
        let version = (self.context.status)(recipient).map_or(0, |status| status.version);
        if version == expected { Ok(()) } else { Err(Refusal::outdated(recipient, expected, version)) }
    }
}
