//! Members' statuses, followed only for a team whose commands or triggers depend on them.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use bus::{Board, ListedTeam};
use protocol::{Name, Occasion, Roster, Status};
use tokio::{
    sync::broadcast::{Receiver, error::TryRecvError},
    task::JoinSet,
};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Statuses {
    board: Option<(Arc<Board>, Receiver<Name>)>,
    /// The roster under which the changes so far were looked at.
    roster: Arc<Roster>,
}

impl Statuses {
    /// Makes them at least as new as what any member has seen.
    pub async fn catch_up(&mut self, team: &ListedTeam, tasks: &mut JoinSet<Result<()>>) -> Result<()> {
        if let Some((board, _)) = &self.board {
            return tokio::time::timeout(PATIENCE, board.catch_up()).await?;
        }
        let (board, following) = Board::open(team).await?;
        self.board = Some((board.clone(), board.changes()));
        tasks.spawn(following);
        Ok(())
    }

    pub fn of(&self, member: &Name) -> Option<Status> {
        self.board.as_ref()?.0.now().of.get(member).map(|summary| summary.status.clone())
    }

    /// The members whose status the triggers have yet to look at.
    pub async fn changed(
        &mut self,
        roster: &Arc<Roster>,
        team: &ListedTeam,
        tasks: &mut JoinSet<Result<()>>,
    ) -> Result<Vec<Name>> {
        if !roster.policy.triggers.iter().any(|trigger| trigger.on == Occasion::Status) {
            return Ok(Vec::new());
        }
        if self.board.is_none() {
            self.catch_up(team, tasks).await?;
        }
        let (mut changed, mut is_everyone) =
            (Vec::new(), !Arc::ptr_eq(&std::mem::replace(&mut self.roster, roster.clone()), roster));
        while let Some((_, changes)) = &mut self.board {
            match changes.try_recv() {
                Ok(member) => changed.push(member),
                Err(TryRecvError::Lagged(_)) => is_everyone = true,
                Err(_) => break,
            }
        }
        Ok(if is_everyone { roster.members.iter().map(|member| member.name.clone()).collect() } else { changed })
    }
}
