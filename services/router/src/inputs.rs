//! The topics whose records a team's router decides.

use anyhow::Result;
use bus::{ListedTeam, Reader};
use protocol::{Command, Control, Name, Position, Seq, Source};
use team::Team;

pub struct Inputs {
    pub outboxes: Reader<Command>,
    pub control: Reader<Control>,
    /// The entry after which they begin. They are right only for a state that is still there.
    pub seq: Seq,
}

impl Inputs {
    pub async fn open(team: &ListedTeam, state: &Team) -> Result<Self> {
        let (mut outboxes, mut control) = (team.bus.input_reader(), team.bus.reader());
        tokio::try_join!(
            outboxes.resume(outbox_positions(team, state)),
            control.resume(control_positions(team, state))
        )?;
        Ok(Self { outboxes, control, seq: state.seq() })
    }
}

pub fn outbox_positions(team: &ListedTeam, state: &Team) -> Vec<(String, Position)> {
    let position = |name| (team.topics.source(name, Source::Outbox), state.position(Some(name)));
    team.listing.borrow().members.iter().map(|member| position(&member.name)).collect()
}

pub fn control_positions(team: &ListedTeam, state: &Team) -> [(String, Position); 2] {
    [(team.topics.control(), state.position(None)), (team.topics.reports(), state.position(Some(&Name::system())))]
}
