//! A journal entry in words.

use protocol::{
    Claim, Entry, Event, Name, Revocation, Seq, Tier, Watching,
    api::{Happening, LogLine},
    text::{phrase, some, span},
};

pub fn lines(entry: &Entry) -> Vec<LogLine> {
    let line = |event, to: &[Name], text| {
        let (id, at, cause) = (entry.seq, entry.at, entry.cause);
        let from = entry.member.clone().or_else(|| (entry.offset == Entry::NO_INPUT).then(Name::system));
        LogLine { id, at, event, from, to: to.to_vec(), kind: None, text, message: None, cause }
    };
    let about = |event, member, text| line(event, std::slice::from_ref(member), text);
    if entry.is_retry() {
        return vec![line(Happening::Retry, &[], format!("same key as {}", entry.verdict.id))];
    }
    let mut lines = Vec::from_iter(
        entry.verdict.refusal.iter().map(|refusal| line(Happening::Refused, &[], refusal.message.clone())),
    );
    for event in &entry.events {
        lines.push(match event {
            Event::Sent(message) => {
                let line = line(Happening::Message, &message.to, message.text.clone());
                LogLine {
                    from: Some(message.from.clone()),
                    kind: Some(message.kind),
                    message: Some(message.clone()),
                    ..line
                }
            }
            Event::Advanced(advance) => {
                let ids: Vec<_> = advance.ids.iter().map(Seq::to_string).collect();
                about(Happening::Receipt, &advance.sender, format!("{} {}", advance.stage, ids.join(", ")))
            }
            Event::Applied(roster) => {
                let (members, channels) = (roster.members.len(), roster.channels.len());
                line(
                    Happening::Admin,
                    &[],
                    format!("applied a team file with {members} members and {channels} channels"),
                )
            }
            Event::Issued(credential) => about(Happening::Admin, &credential.member, "issued a token".into()),
            Event::Revoked(Revocation { member, only, except }) => {
                let what = match (only, except) {
                    (Some(_), _) => "gave up a token",
                    (_, Some(_)) => "revoked all older tokens",
                    _ => "revoked all tokens",
                };
                about(Happening::Admin, member, what.into())
            }
            Event::Invited(invitation) => about(
                Happening::Admin,
                &invitation.member,
                if invitation.signs_in { "made a sign-in link" } else { "made an invitation" }.into(),
            ),
            Event::Joined(member) => about(Happening::Admin, &member.name, format!("spawned as: {}", member.role)),
            Event::Left(departure) => about(Happening::Admin, &departure.member, "retired".into()),
            Event::Watched(Watching { target, tier, .. }) => {
                line(Happening::Admin, &[], format!("watches {target}: {}", tier.map_or("off", Tier::as_str)))
            }
            Event::Sighted(sighting) => about(Happening::Presence, &sighting.member, sighting.presence.to_string()),
            Event::Noticed(notice) => line(Happening::Notice, &notice.to, notice.text.clone()),
            Event::Alerted(alert) if alert.resolved => {
                line(Happening::Alert, &alert.to, format!("resolved alert {}", alert.id))
            }
            Event::Alerted(alert) if !alert.withheld.is_empty() => {
                line(Happening::Alert, &alert.withheld, alert.line().trim_end().into())
            }
            Event::Repeated(repeat) => {
                line(Happening::Alert, &repeat.to, format!("alert {} again: {}", repeat.alert, repeat.text))
            }
            Event::Silenced(silence) => line(
                Happening::Alert,
                &[],
                format!("silences {} for {}", phrase(&silence.keys, 200), span(silence.until - entry.at)),
            ),
            Event::Spent(spending) => {
                line(Happening::Admin, &[], format!("spent {} {}", spending.spend.amount, spending.spend.unit))
            }
            Event::Claimed(Claim { id, holder, paths, .. }) if paths.is_empty() => {
                about(Happening::Claim, holder, format!("claim {id} has ended"))
            }
            Event::Claimed(claim) => about(Happening::Claim, &claim.holder, team::describe_claim(claim, entry.at)),
            Event::HandedOver(last) => {
                line(Happening::Claim, &[], format!("released {} at {}", some(&last.paths, 5), last.commit))
            }
            Event::Tasked(task) => {
                let parties: Vec<_> = task.assignee.iter().chain([&task.supervisor]).cloned().collect();
                line(Happening::Task, &parties, task.line(300).trim_end().into())
            }
            Event::Announced(offering) => line(
                Happening::Admin,
                &[],
                format!("offers: {}", some(offering.capabilities.iter().map(|it| &it.name), 32)),
            ),
            Event::Blocked(block) if block.until <= entry.at => line(Happening::Wait, &[], "no longer blocks".into()),
            Event::Blocked(block) => line(
                Happening::Wait,
                &[],
                format!("blocks on {}", block.on.map_or("its mail".into(), |id| id.to_string())),
            ),
            Event::Paused(pause) => line(
                Happening::Pause,
                &pause.agents,
                format!("{} {}", if pause.paused { "paused" } else { "resumed" }, pause.reason),
            ),
            Event::Rang(ringing) if ringing.level > 0 && ringing.about.is_some() => line(
                Happening::Task,
                ringing.about.as_slice(),
                format!("the condition of trigger {} holds", ringing.rule),
            ),
            // What these bring about has lines of its own.
            Event::Redeemed(_)
            | Event::Heeded(_)
            | Event::Queued(_)
            | Event::FollowedUp(_)
            | Event::Chased(_)
            | Event::Alerted(_)
            | Event::Signalled(_)
            | Event::Rang(_)
            | Event::Deadlocked(_)
            | Event::Echoed(_) => continue,
            Event::Rejected(rejection) => about(Happening::Refused, &rejection.member, rejection.reason.clone()),
        });
    }
    lines
}
