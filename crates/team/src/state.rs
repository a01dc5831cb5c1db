use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    sync::Arc,
};

use protocol::{
    Blocking, Capability, Cause, Credential, Deadlock, Followup, Invitation, Member, Millis, Muting, Name, Pause,
    Position, Refusal, Roster, Seq, Stage, Tier, Trouble, api::Progress,
};
use serde::{Deserialize, Serialize};

use crate::{
    Mail, alerts::Alerts, budgets::Budgets, claims::Claims, keys::Keys, loops::Loops, notices::Notices, pace::Pace,
    parts::Parts, presence::Presences, tasks::Tasks, unknown,
};

mod apply;

/// Everything that a team's journal says, up to one entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Team {
    seq: Seq,
    roster: Arc<Roster>,
    /// Each with those who were in charge of it when it left.
    retired: BTreeMap<Name, Vec<Name>>,
    /// Those whose status not everyone could see. It stays on shared topics after they leave.
    pub(crate) hidden_leavers: Vec<Member>,
    /// By the hash of the secret.
    credentials: HashMap<String, Credential>,
    invitations: HashMap<String, Invitation>,
    /// The Kafka users of credentials that have ended.
    ended_users: BTreeSet<String>,
    /// The Kafka principals that members have been mapped to, now or before.
    principals: BTreeSet<String>,
    /// Those that `revoke` has shut out, for as long as the team file goes on naming them.
    pub(crate) revoked_principals: BTreeSet<String>,
    access_seq: Seq,
    mail: Mail,
    pub(crate) notices: Notices,
    /// What each member has chosen with `watch`.
    pub(crate) watches: HashMap<Name, BTreeMap<Name, Option<Tier>>>,
    pub(crate) presences: Presences,
    pub(crate) post_counts: HashMap<Name, i64>,
    pub(crate) parts: Parts,
    pub(crate) alerts: Alerts,
    pub(crate) silences: Vec<Muting>,
    pub(crate) silenced_seq: Seq,
    /// By timer.
    pub(crate) rang_at: HashMap<Name, Millis>,
    pub(crate) budgets: Budgets,
    pub(crate) claims: Claims,
    pub(crate) tasks: Tasks,
    pub(crate) announced: HashMap<Name, Vec<Capability>>,
    /// Each trigger on statuses, with each member of whom its condition holds.
    pub(crate) holding: BTreeSet<(Name, Name)>,
    pub(crate) blocks: HashMap<Name, Blocking>,
    pub(crate) deadlocks: BTreeMap<Seq, Deadlock>,
    pub(crate) loops: Loops,
    pub(crate) pauses: HashMap<Name, Pause>,
    pub(crate) followups: VecDeque<Followup>,
    /// The last entry after which a claim or a task may be able to move.
    pub(crate) stirred_seq: Seq,
    /// The time of the last entry.
    pub(crate) changed_at: Millis,
    outboxes: HashMap<Name, Inlet>,
    control: Inlet,
}

/// How far one input topic has been handled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inlet {
    pub position: Position,
    pub keys: Keys,
    pub acted_at: Millis,
    pub pace: Pace,
}

impl From<Roster> for Team {
    fn from(roster: Roster) -> Self {
        Self { roster: roster.into(), ..Self::default() }
    }
}

impl Team {
    /// The last entry applied.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    /// The last entry that may have changed what the team needs from Kafka.
    pub fn access_seq(&self) -> Seq {
        self.access_seq
    }

    pub fn roster(&self) -> &Arc<Roster> {
        &self.roster
    }

    pub fn is_retired(&self, name: &str) -> bool {
        self.retired.contains_key(name)
    }

    /// Everyone who is or was a member.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.roster.members.iter().map(|member| &member.name).chain(self.retired.keys())
    }

    pub(crate) fn was_in_charge(&self, member: &Name, leaver: &Name) -> bool {
        self.retired.get(leaver).is_some_and(|in_charge| in_charge.contains(member))
    }

    pub fn credential(&self, hash: &str) -> Option<&Credential> {
        self.credentials.get(hash)
    }

    pub fn invitation(&self, hash: &str, now: Millis) -> Result<&Invitation, Refusal> {
        let spent =
            || Cause::Unauthenticated.because("the invitation was used, has expired or was revoked; ask for a new one");
        self.invitations.get(hash).filter(|invitation| now < invitation.expires_at).ok_or_else(spent)
    }

    pub fn credentials(&self) -> impl Iterator<Item = &Credential> {
        self.credentials.values()
    }

    /// Whether a command with this key would only get an earlier verdict.
    pub fn knows_key(&self, member: &Name, key: &str) -> bool {
        self.inlet(Some(member)).is_some_and(|inlet| inlet.keys.verdict(key).is_some())
    }

    /// Refuses a command that a gateway queued when it had seen entry `seen`, and that was then held up, as by a partition,
    /// for so long that a retry of it may have been accepted and forgotten since.
    pub fn check_timely(&self, member: &Name, key: &str, seen: Seq) -> Result<(), Refusal> {
        let is_late = self.inlet(Some(member)).is_some_and(|inlet| seen < inlet.keys.forgotten_through);
        if is_late && !self.knows_key(member, key) {
            return Err(
                Cause::Unknown.because("this copy of the command came too late to tell from a repeat, and was dropped")
            );
        }
        Ok(())
    }

    pub fn ended_users(&self) -> &BTreeSet<String> {
        &self.ended_users
    }

    pub fn principals(&self) -> &BTreeSet<String> {
        &self.principals
    }

    pub fn mail(&self) -> &Mail {
        &self.mail
    }

    /// Where to go on reading a member's outbox, or the control topic.
    pub fn position(&self, member: Option<&Name>) -> Position {
        self.inlet(member).map(|inlet| inlet.position).unwrap_or_default()
    }

    pub(crate) fn inlet(&self, member: Option<&Name>) -> Option<&Inlet> {
        member.map_or(Some(&self.control), |member| self.outboxes.get(member))
    }

    /// The time of a member's last command; 0 before any.
    pub(crate) fn acted_at(&self, member: &Name) -> Millis {
        self.outboxes.get(member).map_or(0, |inlet| inlet.acted_at)
    }

    /// Those of `names` that are still members, sorted and each once.
    pub(crate) fn remaining<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Vec<Name> {
        let remaining: BTreeSet<_> = names.into_iter().filter(|name| self.roster.member(name).is_some()).collect();
        remaining.into_iter().cloned().collect()
    }

    /// The member that someone meant by `typed`.
    pub fn member(&self, typed: &str) -> Result<&Member, Refusal> {
        let name = Name::fold(typed);
        self.roster.member(&name).ok_or_else(|| {
            Cause::NotFound.because(if self.is_retired(&name) {
                format!("{name} has left the team")
            } else {
                unknown("member", typed, self.roster.members.iter().map(|member| &member.name))
            })
        })
    }

    /// How far `sender`'s message has come with each recipient that still has a record of it.
    pub fn progress(&self, sender: &Name, id: Seq, now: Millis) -> Vec<Progress> {
        self.roster.members.iter().filter_map(|member| self.progress_with(&member.name, sender, id, now)).collect()
    }

    pub fn progress_with(&self, recipient: &Name, sender: &Name, id: Seq, now: Millis) -> Option<Progress> {
        let envelope = self.mail.envelope(recipient, id).filter(|envelope| envelope.from == *sender)?;
        let mut told = self.notices_for(Some(sender), now).filter(|(notice, _)| notice.about == *recipient);
        let told = told.find(|(notice, _)| notice.trouble == Trouble::Unread).map(|(notice, _)| notice.text.clone());
        let notice = told.or_else(|| self.cannot_be_woken(recipient)).filter(|_| envelope.stage == Stage::Stored);
        let ask = self.mail.ask(recipient, id);
        let chased = ask.filter(|ask| ask.chased > 0).map(|ask| if ask.chased == 1 { "reminded" } else { "escalated" });
        let notice = notice.or(chased.map(|chased| format!("overdue, and {chased}")));
        Some(Progress { member: recipient.clone(), stage: envelope.stage, missing: ask.is_some(), notice })
    }
}
