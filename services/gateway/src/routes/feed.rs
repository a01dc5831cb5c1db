//! The statuses and notices that a WebSocket pushes.

use std::{collections::HashMap, sync::Arc};

use protocol::{Member, Name, Roster, Seq, api::ServerFrame};
use tokio::sync::broadcast;

use crate::auth::Session;

pub struct Feed {
    session: Session,
    changes: broadcast::Receiver<Name>,
    roster: Arc<Roster>,
    /// The version last pushed for each member, and whether it was the whole status.
    pushed: HashMap<Name, (i64, bool)>,
    last_notice: Seq,
}

impl Feed {
    pub fn new(session: &Session) -> Self {
        let (roster, pushed, last_notice) = Default::default();
        Self { session: session.clone(), changes: session.view.board.changes(), roster, pushed, last_notice }
    }

    /// What the journal has brought: a changed roster, and notices.
    pub fn team_news(&mut self) -> Vec<ServerFrame> {
        let (view, mut frames) = (self.session.view.clone(), Vec::new());
        let roster = view.replica().team.roster().clone();
        if !Arc::ptr_eq(&roster, &self.roster) {
            self.roster = roster.clone();
            frames.extend(self.statuses(&roster.members));
            frames.push(ServerFrame::Members(roster.members.iter().map(|member| member.name.clone()).collect()));
        }
        for (notice, is_shown) in view.replica().team.notices_for(Some(&self.session.member), bus::now()) {
            if !is_shown && notice.id > self.last_notice {
                self.last_notice = notice.id;
                frames.push(ServerFrame::Notice(notice.clone()));
            }
        }
        frames
    }

    /// Waits for a status to change. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Vec<ServerFrame> {
        let changed = self.changes.recv().await;
        // First, so that who may see what is never judged on an old roster.
        let mut frames = self.team_news();
        let roster = self.roster.clone();
        frames.extend(match changed {
            Ok(member) => self.statuses(roster.member(&member)),
            Err(_fell_behind) => self.statuses(&roster.members),
        });
        frames
    }

    fn statuses<'a>(&mut self, members: impl IntoIterator<Item = &'a Member>) -> Vec<ServerFrame> {
        let (summaries, mut frames) = (self.session.view.board.now(), Vec::new());
        let Some(viewer) = self.roster.member(&self.session.member) else { return frames };
        for member in members {
            let Some(status) = summaries.of.get(&member.name).map(|summary| &summary.status) else { continue };
            let now @ (_, may_see) = (status.version, self.roster.may_see(viewer, member));
            if self.pushed.insert(member.name.clone(), now) != Some(now) {
                let visible = if may_see { status.clone() } else { status.presence_only() };
                frames.push(ServerFrame::Status(visible.into()));
            }
        }
        frames
    }
}
