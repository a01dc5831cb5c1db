//! Making Kafka's topics, users and ACLs match the team, and then saying so in the directory.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::Result;
use bus::{ListedTeam, Writer};
use protocol::{ListedMember, Listing, Member, directory_topic};
use team::{Plan, Team};
use tokio::{sync::watch, task::JoinSet};

/// Also mends what a deposed router, acting late on an older state, may have changed.
const RECHECK: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(1);

/// The owner's handle on the reconciling task.
pub struct Reconciler {
    team: ListedTeam,
    goal: watch::Sender<Arc<Goal>>,
}

struct Goal {
    plan: Plan,
    ended_users: BTreeSet<String>,
    listing: Listing,
}

impl Goal {
    fn of(team: &ListedTeam, state: &Team) -> Arc<Self> {
        let listed = |member: &Member| ListedMember {
            name: member.name.clone(),
            groups: member.groups.clone(),
            above: state.roster().above(member).map(|above| above.name.clone()).collect(),
            owners: member.owners.clone(),
            visible_to: member.visible_to.clone(),
        };
        let members = state.roster().members.iter().map(listed).collect();
        Arc::new(Self {
            plan: Plan::of_team(state, &team.topics),
            ended_users: state.ended_users().clone(),
            listing: Listing { team: team.name.clone(), seq: state.access_seq(), members },
        })
    }
}

impl Reconciler {
    pub fn start(team: &ListedTeam, state: &Team, tasks: &mut JoinSet<Result<()>>) -> Result<Self> {
        let (goal, goals) = watch::channel(Goal::of(team, state));
        tasks.spawn(run(team.clone(), team.bus.writer()?, goals));
        Ok(Self { team: team.clone(), goal })
    }

    pub fn follow(&self, state: &Team) {
        if self.goal.borrow().listing.seq != state.access_seq() {
            self.goal.send_replace(Goal::of(&self.team, state));
        }
    }
}

async fn run(team: ListedTeam, writer: Writer, mut goals: watch::Receiver<Arc<Goal>>) -> Result<()> {
    loop {
        let goal = goals.borrow_and_update().clone();
        // Mail among the present members goes on while Kafka refuses a change, so this is no reason to stand down.
        let outcome = reconcile(&team, &writer, &goal).await;
        let pause = outcome.map_or_else(
            |error| {
                tracing::error!(error = format!("{error:#}"), "cannot bring topics and ACLs up to date");
                RETRY
            },
            |()| RECHECK,
        );
        writer.check()?;
        tokio::time::timeout(pause, goals.changed()).await.unwrap_or(Ok(()))?;
    }
}

async fn reconcile(team: &ListedTeam, writer: &Writer, goal: &Goal) -> Result<()> {
    let Goal { plan, ended_users, listing } = goal;
    let bus = &team.bus;
    bus.create_topics(&plan.topics).await?;
    // Only users that this state knows are touched: to a deposed router, a newer credential must not look like a stray.
    let users: BTreeSet<_> = plan.grants.iter().map(|grant| &grant.user).chain(ended_users).collect();
    if !users.is_empty() {
        let mut granted = bus.grants(team.topics.root()).await?;
        granted.retain(|grant| users.contains(&grant.user));
        for user in ended_users.iter().filter(|user| granted.iter().any(|grant| grant.user == **user)) {
            bus.set_user(user, None).await?;
        }
        bus.withdraw(granted.difference(&plan.grants).cloned().collect()).await?;
        bus.grant(plan.grants.difference(&granted).cloned().collect()).await?;
    }
    if team.listing.borrow().seq < listing.seq {
        writer.send(&directory_topic(&bus.settings().prefix), listing)?.offset().await?;
    }
    Ok(())
}
