//! The topics whose records a team's router decides.

use anyhow::Result;
use bus::{ListedTeam, Reader};
use protocol::{Command, Control, Name, Position, Seq, Source};
use team::Team;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

pub struct Inputs {
    pub outboxes: Reader<Command>,
    pub control: Reader<Control>,
}

/// Inputs that are being opened in the background.
pub struct Opening {
    /// The entry after which they begin. They are right only for a state that is still there.
    pub seq: Seq,
    task: AbortOnDropHandle<Result<Inputs>>,
}

impl Opening {
    pub fn start(team: &ListedTeam, state: &Team) -> Self {
        let (mut outboxes, mut control) = (team.bus.input_reader(), team.bus.reader());
        let (of_outboxes, of_control) = (outbox_positions(team, state), control_positions(team, state));
        let open = async move {
            tokio::try_join!(outboxes.resume(of_outboxes), control.resume(of_control))?;
            Ok(Inputs { outboxes, control })
        };
        Self { seq: state.seq(), task: AbortOnDropHandle::new(tokio::spawn(open.in_current_span())) }
    }

    pub async fn finish(self) -> Result<Inputs> {
        self.task.await?
    }
}

pub fn outbox_positions(team: &ListedTeam, state: &Team) -> Vec<(String, Position)> {
    let position = |name| (team.topics.source(name, Source::Outbox), state.position(Some(name)));
    team.listing.borrow().members.iter().map(|member| position(&member.name)).collect()
}

pub fn control_positions(team: &ListedTeam, state: &Team) -> [(String, Position); 2] {
    [(team.topics.control(), state.position(None)), (team.topics.reports(), state.position(Some(&Name::system())))]
}
