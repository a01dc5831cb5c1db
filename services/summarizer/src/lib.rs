//! The summarizer: turns each member's activity into its status.
//!
//! The board topic is its only state. A status's version is the position in that member's activity, so the two are
//! saved together, and a second summarizer, or one that starts again, writes the same statuses.

mod rules;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use bus::{Bus, Directory, ListedTeam, MemberInputs, Writer, all_written};
use protocol::{Activity, Name, Source, Status};
use tokio_util::sync::CancellationToken;

/// Summarizes for every team until `stop`.
pub async fn run(bus: Bus, stop: CancellationToken) -> Result<()> {
    Directory::open(&bus).await?.serve("summarizer", stop, summarize).await
}

async fn summarize(team: ListedTeam) -> Result<()> {
    let (topics, writer) = (&team.topics, team.bus.writer()?);
    let mut board = restore(&team, &writer).await?;
    let positions = board.values().map(|status| (topics.source(&status.agent, Source::Activity), status.position()));
    let mut activity = MemberInputs::<Activity>::new(&team, Source::Activity, positions.collect());

    while let Some(inputs) = activity.next(&writer).await? {
        metrics::counter!("sideband_activity_total").increment(inputs.len() as u64);
        let (mut acks, mut active) = (Vec::new(), BTreeSet::new());
        for input in inputs {
            let status = board.entry(input.member.clone()).or_insert_with(|| Status::blank(input.member.clone()));
            let changed = input.record.is_some_and(|activity| rules::absorb(status, &activity.step));
            (status.version, status.updated_at) = (input.position.next_offset, input.position.stored_at);
            if changed {
                let value = writer.encode(status)?;
                for stream in streams(&team, &input.member) {
                    acks.push(writer.send_bytes(&stream, Some(&input.member), &value)?);
                }
            }
            active.insert(input.member);
        }
        // The board moves the position, so it is written only once the streams have everything before it.
        all_written(acks).await?;
        let acks = active.iter().map(|member| writer.send_keyed(&topics.board(), member, &board[member]));
        all_written(acks.collect::<Result<_>>()?).await?;
    }
    Ok(())
}

/// Each member's latest status. Where an older one was written after it, it is written again, to outlive compaction.
async fn restore(team: &ListedTeam, writer: &Writer) -> Result<HashMap<Name, Status>> {
    let (mut board, mut last_written) = (HashMap::new(), HashMap::new());
    for status in team.bus.history::<Status>(&team.topics.board()).await?.0 {
        last_written.insert(status.agent.clone(), status.position());
        status.post_on(&mut board);
    }
    let buried = board.values().filter(|status| last_written[&status.agent] != status.position());
    let acks = buried.map(|status| writer.send_keyed(&team.topics.board(), &status.agent, status));
    all_written(acks.collect::<Result<_>>()?).await?;
    Ok(board)
}

/// The status streams that carry `member`'s changes.
fn streams(team: &ListedTeam, member: &Name) -> Vec<String> {
    let listing = team.listing.borrow();
    let listed = listing.members.binary_search_by(|listed| listed.name.cmp(member)).ok();
    let groups = listed.iter().flat_map(|index| &listing.members[*index].groups);
    let topics = &team.topics;
    groups.map(|group| topics.group_status(group)).chain([topics.agent_status(member), topics.all_status()]).collect()
}
