//! What a shared channel asks of a post.

use protocol::{
    Cause, Channel, Member, Message, Name, Verb,
    text::{clip, some},
};

use crate::{Team, decision::Outcome, schema};

impl Team {
    /// Checks a post, numbers it, and adds what its type requires of its targets. A reply has no type.
    pub(crate) fn apply_channel_rules(&self, from: &Member, post: &mut Message) -> Outcome {
        let Some(channel) = post.channel.as_ref().and_then(|name| self.roster().channel(name)) else { return Ok(()) };
        post.sequence = Some(self.post_counts.get(&channel.name).unwrap_or(&0) + 1);
        if post.verb == Verb::Reply {
            return Ok(());
        }
        check_poster(from, &channel.posters, || format!("to channel {}", channel.name))?;
        check_type(channel, post.event_type.as_deref())?;
        let Some(rule) = channel.rules.iter().find(|rule| Some(&rule.event_type) == post.event_type.as_ref()) else {
            return Ok(());
        };
        check_poster(from, &rule.posters, || rule.event_type.clone())?;
        if post.is_part() {
            return Ok(());
        }
        schema::check(rule.schema.as_ref(), post.payload.as_ref(), || format!("the payload of {}", rule.event_type))?;
        post.expects = post.expects.max(rule.requires);
        post.within_seconds = post.within_seconds.into_iter().chain(rule.within_seconds).min();
        Ok(())
    }
}

pub(crate) fn may_post(from: &Member, posters: &Option<Vec<Name>>) -> bool {
    posters.as_ref().is_none_or(|posters| from.is_among(posters))
}

fn check_poster(from: &Member, posters: &Option<Vec<Name>>, what: impl Fn() -> String) -> Outcome {
    match posters.as_ref().filter(|_| !may_post(from, posters)) {
        Some(posters) if posters.is_empty() => Err(Cause::Forbidden.because(format!("nobody may post {}", what()))),
        Some(posters) => Err(Cause::Forbidden.because(format!("only {} may post {}", some(posters, 10), what()))),
        None => Ok(()),
    }
}

fn check_type(channel: &Channel, event_type: Option<&str>) -> Outcome {
    if channel.events.is_empty() || channel.events.iter().any(|allowed| Some(&**allowed) == event_type) {
        return Ok(());
    }
    let given = event_type.map_or("a post with no type".into(), |given| format!("{:?}", clip(given, 80)));
    let (name, allowed) = (&channel.name, channel.events.join(", "));
    Err(Cause::Forbidden.because(format!("channel {name} takes only the event types {allowed}, not {given}")))
}
