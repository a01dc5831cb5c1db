//! Alerts once they are raised, capabilities, spending, and pausing.

use anyhow::Result;
use clap::{Args, Subcommand};
use protocol::{
    Action, AlertChange, AlertStep, Announce, Capability, Hush, PauseRequest, Payload, Seq, Spend,
    api::{ListQuery, Offer},
    text::seconds,
};

use crate::{
    connect::{self, Scope},
    input,
    mail::{self, AlertArgs},
    output::Output,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AlertCommand {
    /// State a fact that needs attention
    Raise(AlertArgs),
    /// Say that an alert no longer holds
    Resolve { id: Seq },
    /// Send an alert further up, as critical
    Escalate { id: Seq },
    /// Keep alerts from me, and from those in my charge, for a time
    Silence {
        /// A key, in which * stands for any text
        key: String,
        #[arg(long = "for", value_name = "DURATION", default_value = "1h", value_parser = seconds)]
        seconds: i32,
    },
    /// End my silence of a key
    Unsilence { key: String },
    /// Show the open alerts
    List(ListArgs),
}

#[derive(Args)]
pub struct ListArgs {
    /// Also the latest that are over
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    pub scope: Scope,
}

impl ListArgs {
    pub fn query(&self) -> ListQuery {
        ListQuery { team: self.scope.team.clone(), all: Some(self.all) }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CapabilityCommand {
    /// Announce something that I can do
    Add {
        name: String,
        /// What it does, by which a task finds it under another name
        #[arg(long, default_value = "")]
        description: String,
        /// A JSON Schema for a task's input
        #[arg(long, value_name = "JSON")]
        input_schema: Option<String>,
        /// A JSON Schema for its output
        #[arg(long, value_name = "JSON")]
        output_schema: Option<String>,
        /// Of one task, in any unit that the team shares
        #[arg(long, default_value_t = 1.0)]
        cost: f64,
    },
    /// Withdraw what I announced
    Remove { name: String },
    /// Show what each member offers
    List(Scope),
}

#[derive(Args)]
pub struct PauseArgs {
    #[arg(required_unless_present = "all", value_name = "NAME")]
    agents: Vec<String>,
    /// Every agent that I own or supervise
    #[arg(long, conflicts_with = "agents")]
    all: bool,
    /// What the agents are told
    #[arg(long, default_value = "", allow_hyphen_values = true, value_parser = input::free_text)]
    reason: String,
}

/// Carries out a command whose outcome is `done`, or else is all in its notice.
pub async fn act(action: Action, done: &str, out: Output) -> Result<()> {
    let accepted = connect::member()?.act(&action).await?;
    out.show(&accepted, || accepted.after(done.into()).trim_start().into())
}

pub async fn alert(command: AlertCommand, out: Output) -> Result<()> {
    let change = |alert, step| Action::ChangeAlert(AlertChange { alert, step });
    match command {
        AlertCommand::Raise(alert) => mail::raise(alert, out).await,
        AlertCommand::Resolve { id } => act(change(id, AlertStep::Resolve), "Resolved.", out).await,
        AlertCommand::Escalate { id } => act(change(id, AlertStep::Escalate), "Escalated.", out).await,
        AlertCommand::Silence { key, seconds } => {
            act(Action::Silence(Hush { keys: key, seconds }), "Silenced.", out).await
        }
        AlertCommand::Unsilence { key } => {
            act(Action::Silence(Hush { keys: key, seconds: 0 }), "The silence is over.", out).await
        }
        AlertCommand::List(list) => {
            out.list(&list.scope.dir.member_or_admin()?.alerts(&list.query()).await?, "There are no alerts.", |alert| {
                alert.line()
            })
        }
    }
}

pub async fn capability(command: CapabilityCommand, out: Output) -> Result<()> {
    match command {
        CapabilityCommand::Add { name, description, input_schema, output_schema, cost } => {
            let (input_schema, output_schema) = (input_schema.map(Payload), output_schema.map(Payload));
            let capabilities = vec![Capability { name, description, input_schema, output_schema, cost }];
            act(Action::Announce(Announce { capabilities, withdrawn: Vec::new() }), "Announced.", out).await
        }
        CapabilityCommand::Remove { name } => {
            act(Action::Announce(Announce { capabilities: Vec::new(), withdrawn: vec![name] }), "Withdrawn.", out).await
        }
        CapabilityCommand::List(scope) => out.list(
            &scope.dir.member_or_admin()?.capabilities(scope.team).await?,
            "Nobody offers anything.",
            Offer::line,
        ),
    }
}

pub async fn spend(amount: f64, unit: String, out: Output) -> Result<()> {
    anyhow::ensure!(amount.is_finite(), "the amount is not a number");
    act(Action::Spend(Spend { amount, unit }), "Counted.", out).await
}

pub async fn pause(PauseArgs { agents, reason, .. }: PauseArgs, paused: bool, out: Output) -> Result<()> {
    act(Action::Pause(PauseRequest { paused, agents, reason }), "", out).await
}
