//! Everyone's status, as far as a viewer may see it.

use std::collections::BTreeMap;

use protocol::{Member, MemberKind, Millis, Name, Status, api::BoardRow};

use crate::Team;

impl Team {
    /// `subject` may be a member as it once was, and may have left since.
    pub(crate) fn may_see_status(&self, viewer: &Member, subject: &Member) -> bool {
        let leaver = || self.hidden_leavers.iter().find(|leaver| leaver.name == subject.name);
        self.roster().member(&subject.name).or_else(leaver).is_none_or(|subject| self.roster().may_see(viewer, subject))
    }

    /// Every agent, and each human that has a status, as `viewer` may see them by the `present` rules. The admin sees all.
    /// `status_of` also gives the last sign of life.
    pub fn board<'a>(
        &self,
        present: &Team,
        viewer: Option<&Member>,
        status_of: impl Fn(&Name) -> Option<(&'a Status, Millis)>,
        now: Millis,
    ) -> Vec<BoardRow> {
        let may_see = |member: &Member| viewer.is_none_or(|viewer| present.may_see_status(viewer, member));
        let status = |member: &Member| match status_of(&member.name) {
            Some((status, _)) => Some(if may_see(member) { status.clone() } else { status.presence_only() }),
            None => (member.kind == MemberKind::Agent).then(|| Status {
                presence: self.presence(&member.name).unwrap_or_default(),
                ..Status::blank(member.name.clone())
            }),
        };
        let statuses: Vec<_> = self.roster().members.iter().filter_map(status).collect();
        let notices: Vec<_> =
            self.notices_for(viewer.map(|viewer| &viewer.name), now).map(|(notice, _)| notice).collect();
        let rows = self.outlooks(&statuses, now).into_iter().zip(statuses).map(|(outlook, status)| {
            let outlook = if self.member(&status.agent).is_ok_and(may_see) { outlook } else { Default::default() };
            let about = notices.iter().filter(|notice| notice.about == status.agent);
            let latest: BTreeMap<_, _> = about.map(|notice| (notice.trouble, notice.text.clone())).collect();
            BoardRow {
                seen_at: status_of(&status.agent).map_or(0, |(_, seen_at)| seen_at),
                awaited_by: outlook.awaited_by,
                bottleneck: outlook.bottleneck,
                notices: latest.into_values().collect(),
                paused_by: self.pause_of(&status.agent).map(|pause| pause.by.clone()),
                status,
            }
        });
        rows.collect()
    }
}
