//! Making Kafka's topics, users and ACLs match the team, and then saying so in the directory.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use bus::{Bus, ListedTeam, Writer};
use protocol::{ListedMember, Listing, Member, directory_topic};
use team::{Plan, Team};
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
};

/// Also mends what a deposed router, acting late on an older state, may have changed.
const RECHECK: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(1);

/// The owner's handle on the reconciling task.
pub struct Reconciler {
    team: ListedTeam,
    goal: watch::Sender<Arc<Goal>>,
    logins: mpsc::UnboundedSender<(String, String)>,
}

struct Goal {
    plan: Plan,
    /// These are only ever added: a service goes on reading the topics of a member that has left.
    of_services: Plan,
    ended_users: BTreeSet<String>,
    principals: BTreeSet<String>,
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
        let (mut of_services, stem) = (Plan::default(), &team.bus.settings().service_users);
        stem.iter().for_each(|stem| of_services.grant_services(stem, state.roster(), &team.topics));
        Arc::new(Self {
            of_services,
            principals: state.principals().clone(),
            plan: Plan::of_team(state, &team.topics),
            ended_users: state.ended_users().iter().filter(|user| team.topics.owns_user(user)).cloned().collect(),
            listing: Listing { team: team.name.clone(), seq: state.access_seq(), members },
        })
    }
}

impl Reconciler {
    pub fn start(team: &ListedTeam, state: &Team, tasks: &mut JoinSet<Result<()>>) -> Result<Self> {
        let (goal, goals) = watch::channel(Goal::of(team, state));
        let (logins, expected) = mpsc::unbounded_channel();
        tasks.spawn(run(team.clone(), team.bus.writer()?, goals, expected));
        Ok(Self { team: team.clone(), goal, logins })
    }

    /// Keeps a password until the journal has its user. If this router fails first, the user is never made, and its admin is told.
    pub fn expect_user(&self, user: &str, password: &str) {
        // The task ends only by failing, which the owner learns from the task itself.
        drop(self.logins.send((user.into(), password.into())));
    }

    pub fn follow(&self, state: &Team) {
        if self.goal.borrow().listing.seq != state.access_seq() {
            self.goal.send_replace(Goal::of(&self.team, state));
        }
    }
}

async fn run(
    team: ListedTeam,
    writer: Writer,
    mut goals: watch::Receiver<Arc<Goal>>,
    mut logins: mpsc::UnboundedReceiver<(String, String)>,
) -> Result<()> {
    let mut passwords = HashMap::new();
    loop {
        let goal = goals.borrow_and_update().clone();
        passwords.extend(std::iter::from_fn(|| logins.try_recv().ok()));
        for (user, password) in
            Vec::from_iter(passwords.extract_if(|user, _| goal.plan.grants.iter().any(|grant| grant.user == *user)))
        {
            if let Err(error) = team.bus.set_user(&user, Some(&password)).await {
                tracing::error!(user, error = format!("{error:#}"), "cannot make a Kafka user");
            }
        }
        // Mail among the present members goes on while Kafka refuses a change, so this is no reason to stand down.
        let outcome = reconcile(&team, &writer, &goal, goals.clone()).await;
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

/// Makes the topics or, where others do that, checks that they keep their records.
pub async fn provide_topics(bus: &Bus, plan: &Plan) -> Result<()> {
    if !bus.settings().provisions() {
        bus.check_topics(&plan.topics).await?;
    }
    bus.create_topics(&plan.topics).await
}

async fn reconcile(
    team: &ListedTeam,
    writer: &Writer,
    goal: &Goal,
    mut newer: watch::Receiver<Arc<Goal>>,
) -> Result<()> {
    // Topics can take minutes or be refused, and a revocation waits for neither.
    if team.bus.settings().provisions() {
        reconcile_access(team, goal).await?;
    }
    tokio::select! {
        biased;
        provided = provide_topics(&team.bus, &goal.plan) => provided?,
        Ok(()) = newer.changed() => return Ok(()),
    }
    if team.listing.borrow().seq < goal.listing.seq {
        writer.send(&directory_topic(&team.bus.settings().prefix), &goal.listing)?.offset().await?;
    }
    Ok(())
}

async fn reconcile_access(
    team: &ListedTeam,
    Goal { plan, of_services, ended_users, principals, .. }: &Goal,
) -> Result<()> {
    // Only users that this state knows are touched: to a deposed router, a newer credential must not look like a stray.
    let users: BTreeSet<_> = plan.grants.iter().map(|grant| &grant.user).chain(ended_users).chain(principals).collect();
    if users.is_empty() && of_services.grants.is_empty() {
        return Ok(());
    }
    let (bus, wanted) = (&team.bus, &plan.grants | &of_services.grants);
    let granted = bus.grants(team.topics.root()).await?;
    let unwanted = Vec::from_iter(granted.difference(&wanted).filter(|grant| users.contains(&grant.user)).cloned());
    let ending = Vec::from_iter(ended_users.iter().filter(|user| unwanted.iter().any(|grant| grant.user == **user)));
    // It is the ACLs that stop an open connection. A user that is left over without any can do nothing.
    bus.withdraw(unwanted).await?;
    for user in ending {
        bus.set_user(user, None).await?;
    }
    bus.grant(wanted.difference(&granted).cloned().collect()).await
}
