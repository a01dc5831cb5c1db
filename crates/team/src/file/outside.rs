//! Keeping outside agents outside: they give tasks to those whose card names them, and have no other part in the team.

use protocol::{MemberKind, Name, Roster};

use super::{
    Invalid, at,
    syntax::{MemberEntry, Word},
};

pub fn check(entry: &MemberEntry, roster: &Roster) -> Result<(), Invalid> {
    let member = |typed: &Word| roster.member(&Name::fold(&typed.value));
    let is_outside = |typed: &Word| member(typed).is_some_and(|member| member.outside);
    if let Some(typed) = entry.card.iter().find(|typed| !is_outside(typed)) {
        return Err(at(typed.referenced, "a card names only agents with `outside: true`"));
    }
    if let Some(typed) = entry.supervisor.as_ref().filter(|typed| is_outside(typed)) {
        return Err(at(typed.referenced, "an outside agent supervises nobody; name it under `card` instead"));
    }
    let Some(outsider) = member(&entry.name).filter(|member| member.outside) else { return Ok(()) };
    if outsider.kind == MemberKind::Human {
        return Err(at(entry.name.referenced, "only an agent can be `outside`"));
    }
    let insiders_keys = [
        ("card", !outsider.card.is_empty()),
        ("capabilities", !outsider.capabilities.is_empty()),
        ("channels", !outsider.channels.is_empty()),
        ("groups", !outsider.groups.is_empty()),
        ("watches", !outsider.watches.is_empty()),
        ("kafka_principal", outsider.kafka_principal.is_some()),
    ];
    match insiders_keys.iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(at(entry.name.referenced, format!("an outside agent can have no `{key}`"))),
        None => Ok(()),
    }
}
