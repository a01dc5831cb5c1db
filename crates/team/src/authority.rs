//! The authority table: who may say what to whom, and on which channel it arrives.

use std::collections::BTreeSet;

use protocol::{Cause, Channel, Draft, Kind, Member, MemberKind, Name, Refusal, Seq, Severity, Verb};

use crate::{
    Team,
    mail::{ANSWERABLE, Envelope},
    unknown,
};

/// Where an allowed message goes.
pub(crate) struct Route {
    pub kind: Kind,
    pub to: Vec<Name>,
    pub channel: Option<Name>,
    pub targets: Vec<Name>,
}

impl Route {
    fn private(kind: Kind, to: &[&Member]) -> Self {
        Self { kind, to: names(to), channel: None, targets: Vec::new() }
    }
}

fn names(members: &[&Member]) -> Vec<Name> {
    members.iter().map(|member| member.name.clone()).collect()
}

/// The verbs that depend on how two members relate, and the kind on which each arrives.
const RELATIONSHIPS: [(Verb, Kind); 5] = [
    (Verb::Direct, Kind::Upstream),
    (Verb::Report, Kind::Downstream),
    (Verb::Pair, Kind::Lateral),
    (Verb::Consult, Kind::Lateral),
    (Verb::Tell, Kind::Peer),
];

impl Team {
    /// Whether `senior` supervises `junior`, directly or through others.
    pub fn is_above(&self, senior: &Member, junior: &Member) -> bool {
        self.roster().above(junior).any(|above| above.name == senior.name)
    }

    /// Whether `from` may give `to` orders and tasks: it is above it, or is an outside agent that its card names.
    pub(crate) fn may_direct(&self, from: &Member, to: &Member) -> bool {
        !to.outside && (self.is_above(from, to) || to.card.contains(&from.name))
    }

    /// Whether `viewer` may audit what `subject` sends and receives: itself, or a human in charge of it.
    pub fn may_audit(&self, viewer: &Member, subject: &Name) -> bool {
        let is_its = || self.is_in_charge(viewer, subject) || self.was_in_charge(&viewer.name, subject);
        viewer.name == *subject || (viewer.kind == MemberKind::Human && is_its())
    }

    /// Whether `member` is `subject`, supervises it or owns it.
    pub fn is_in_charge(&self, member: &Member, subject: &Name) -> bool {
        let is_over = |subject: &Member| self.is_above(member, subject) || subject.owners.contains(&member.name);
        member.name == *subject || self.roster().member(subject).is_some_and(is_over)
    }

    /// Who is told when `member` needs a human: the nearest above it, or else its owners, or else the team's heads.
    pub(crate) fn humans_over(&self, member: &Member) -> Vec<Name> {
        match self.roster().above(member).find(|above| above.kind == MemberKind::Human) {
            Some(human) => vec![human.name.clone()],
            None if member.owners.is_empty() => self.heads(),
            None => member.owners.clone(),
        }
    }

    /// The humans with no human above them. Every team has one.
    pub(crate) fn heads(&self) -> Vec<Name> {
        let (roster, is_human) = (self.roster(), |member: &Member| member.kind == MemberKind::Human);
        let heads = roster.members.iter().filter(|member| is_human(member) && !roster.above(member).any(is_human));
        heads.map(|member| member.name.clone()).collect()
    }

    /// Why `from` may not use `verb` towards `to`, if it may not.
    fn objection(&self, verb: Verb, from: &Member, to: &Member) -> Option<String> {
        let (sender, recipient) = (&from.name, &to.name);
        match verb {
            _ if sender == recipient => Some("that is the sender itself".into()),
            _ if to.outside => Some(format!("{recipient} is an outside agent, and hears only a `reply` to its task")),
            Verb::Direct if !self.may_direct(from, to) => Some(format!("{sender} does not supervise {recipient}")),
            Verb::Report if from.supervisor.as_ref() != Some(recipient) => {
                Some(format!("{recipient} is not the direct supervisor of {sender}"))
            }
            Verb::Pair if !to.owners.contains(sender) => Some(format!("{sender} is not a human owner of {recipient}")),
            Verb::Consult if !from.owners.contains(recipient) => {
                Some(format!("{recipient} is not a human owner of {sender}"))
            }
            Verb::Tell if self.is_above(from, to) => Some(format!("{recipient} is below {sender}, not a peer")),
            Verb::Tell if self.is_above(to, from) => Some(format!("{recipient} is above {sender}, not a peer")),
            _ => None,
        }
    }

    pub(crate) fn verbs(&self, from: &Member, to: &Member) -> Vec<Verb> {
        RELATIONSHIPS.iter().map(|(verb, _)| *verb).filter(|verb| self.objection(*verb, from, to).is_none()).collect()
    }

    /// What `from` can do instead.
    fn alternative(&self, from: &Member, to: &Member) -> String {
        let verbs: Vec<_> = self.verbs(from, to).iter().map(|verb| format!("`{verb}`")).collect();
        match &from.supervisor {
            _ if !verbs.is_empty() => format!("; use {}", verbs.join(" or ")),
            Some(supervisor) if from.name != to.name => format!("; use `report`, which goes to {supervisor}"),
            _ => String::new(),
        }
    }

    pub(crate) fn route(&self, from: &Member, draft: &Draft) -> Result<Route, Refusal> {
        let verb = draft.verb;
        let named: BTreeSet<_> = draft.to.iter().map(|typed| Name::fold(typed)).collect();
        let named = named.iter().map(|name| self.member(name)).collect::<Result<Vec<_>, _>>()?;
        match (verb, draft.reply_to, &draft.channel) {
            (Verb::Reply, Some(id), _) if named.is_empty() => return self.route_reply(from, id),
            (Verb::Reply, ..) => return Err(Cause::Invalid.because("`reply` takes a message id and no recipient")),
            (Verb::Post, _, Some(channel)) => return route_post(from, self.channel(from, channel)?, &named),
            (Verb::Post, _, None) => return Err(Cause::Invalid.because("`post` takes a channel")),
            (Verb::Direct | Verb::Pair | Verb::Tell, ..) if named.len() != 1 => {
                return Err(Cause::Invalid.because(format!("`{verb}` takes exactly one recipient")));
            }
            (Verb::Alert, ..) if named.is_empty() => {
                let (key, severity) =
                    (draft.alert_key.as_deref().unwrap_or_default(), draft.severity.unwrap_or(Severity::Warning));
                if let Some(to) = self.routed(&from.name, key, severity) {
                    return Ok(Route { to, ..Route::private(Kind::Alert, &[]) });
                }
            }
            _ => {}
        }

        let to = if named.is_empty() { self.usual_recipients(verb, from)? } else { named };
        let Some((_, kind)) = RELATIONSHIPS.iter().find(|(related, _)| *related == verb) else {
            return Ok(Route::private(Kind::Alert, &to));
        };
        for recipient in &to {
            if let Some(objection) = self.objection(verb, from, recipient) {
                let (name, instead) = (&recipient.name, self.alternative(from, recipient));
                return Err(Cause::Forbidden.because(format!("cannot `{verb}` to {name}: {objection}{instead}")));
            }
        }
        Ok(Route::private(*kind, &to))
    }

    /// Who gets a `report`, `consult` or `alert` that names nobody.
    fn usual_recipients(&self, verb: Verb, from: &Member) -> Result<Vec<&Member>, Refusal> {
        let (usual, lack) = match (verb, from.kind) {
            (Verb::Consult, MemberKind::Human) => (&[][..], "is a human and has no owner; use `pair` with an agent"),
            (Verb::Consult, _) => (&from.owners[..], "has no human owner; use `report` or `tell`"),
            (Verb::Alert, _) => (from.supervisor.as_slice(), "has no supervisor; name a recipient"),
            _ => (from.supervisor.as_slice(), "has no supervisor; use `direct` or `tell`"),
        };
        if usual.is_empty() {
            return Err(Cause::Forbidden.because(format!("cannot `{verb}`: {} {lack}", from.name)));
        }
        usual.iter().map(|name| self.member(name)).collect()
    }

    /// A message that `member` was sent, and can therefore answer or acknowledge.
    pub(crate) fn received(&self, member: &Member, id: Seq) -> Result<Envelope, Refusal> {
        self.mail().envelope(&member.name, id).ok_or_else(|| {
            let name = &member.name;
            Cause::NotFound.because(format!("message {id} is not among {name}'s unread mail or last {ANSWERABLE} read"))
        })
    }

    fn route_reply(&self, from: &Member, id: Seq) -> Result<Route, Refusal> {
        if let Some(worker) = self.card_worker(from, id) {
            return self.route(from, &Draft::new(Verb::Direct, "").to(&**worker));
        }
        let original = self.received(from, id)?;
        if original.kind == Kind::Alert {
            let instead = format!("use `ack {id}`, `alert resolve {id}` or `alert escalate {id}`");
            return Err(Cause::Forbidden.because(format!("{id} is an alert, which is never answered; {instead}")));
        }
        let author = self.member(&original.from)?;
        if let Some(channel) = &original.channel {
            return route_post(from, self.channel(from, channel)?, &[author]);
        }
        let (original_verb, mirror) = match (original.kind, author.kind) {
            (Kind::Upstream, _) => (Verb::Direct, Kind::Downstream),
            (Kind::Downstream, _) => (Verb::Direct, Kind::Upstream),
            (Kind::Lateral, MemberKind::Human) => (Verb::Pair, Kind::Lateral),
            (Kind::Lateral, MemberKind::Agent) => (Verb::Consult, Kind::Lateral),
            (Kind::Peer | Kind::Alert | Kind::Channel, _) => (Verb::Tell, Kind::Peer),
        };
        // The relationship must still hold: a former supervisor cannot give orders by answering an old report.
        let (one, other) = if mirror == Kind::Upstream { (from, author) } else { (author, from) };
        match self.objection(original_verb, one, other) {
            None => Ok(Route::private(mirror, &[author])),
            Some(objection) => {
                let instead = self.alternative(from, author);
                Err(Cause::Forbidden.because(format!("cannot `reply` to {id} any more: {objection}{instead}")))
            }
        }
    }

    fn channel(&self, member: &Member, typed: &str) -> Result<&Channel, Refusal> {
        let channels = self.roster().channels.iter().map(|channel| &channel.name);
        let channel = self.roster().channel(&Name::fold(typed));
        let channel = channel.ok_or_else(|| Cause::NotFound.because(unknown("channel", typed, channels)))?;
        check_membership(member, channel)?;
        Ok(channel)
    }
}

fn check_membership(member: &Member, channel: &Channel) -> Result<(), Refusal> {
    if member.channels.contains(&channel.name) {
        return Ok(());
    }
    let (member, channel) = (&member.name, &channel.name);
    Err(Cause::Forbidden.because(format!("{member} is not a member of channel {channel}; the team file can add it")))
}

fn route_post(from: &Member, channel: &Channel, targets: &[&Member]) -> Result<Route, Refusal> {
    targets.iter().try_for_each(|target| check_membership(target, channel))?;
    let targets = names(targets);
    let to: BTreeSet<_> = channel.subscribers.iter().chain(&targets).filter(|name| **name != from.name).collect();
    let to = to.into_iter().cloned().collect();
    Ok(Route { kind: Kind::Channel, to, channel: Some(channel.name.clone()), targets })
}
