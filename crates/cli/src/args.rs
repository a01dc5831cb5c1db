//! The commands. Scripts rely on their spellings.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use protocol::{Name, Seq, UnitId};

use crate::{
    admin::{DashboardArgs, MemberArgs, TokenArgs},
    claims::{ClaimArgs, ReleaseArgs},
    connect::{Dir, Scope},
    controls::{AlertCommand, CapabilityCommand, PauseArgs},
    doctor::DoctorArgs,
    hook::HookArgs,
    input,
    join::{InviteArgs, JoinArgs},
    log::LogArgs,
    mail::{Body, InboxArgs},
    memory::{MemoryCommand, RecallArgs, RememberArgs, ReuseArgs},
    objects::GetArgs,
    profile::TeamChoice,
    run::RunArgs,
    spawn::SpawnArgs,
    status::{HistoryArgs, StatusArgs},
    tasks::{Noted, TaskCommand},
    wait::Patience,
    watch::WatchArgs,
};

/// Messages, status and memory for teams of LLM agents.
#[derive(Parser)]
#[command(
    name = "sideband",
    version,
    after_help = "A member is identified by SIDEBAND_URL and SIDEBAND_TOKEN, or by the profile that `run` binds."
)]
pub struct Cli {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

// Deferred, since building every command's arguments would take half of a hook's time.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[cfg(feature = "server")]
    #[command(flatten)]
    Server(crate::server::ServerCommand),
    /// Write a team file to start from
    Init {
        #[arg(default_value = "team.yaml")]
        file: PathBuf,
    },
    /// Check every dependency, with the remedy for each that fails
    Doctor(DoctorArgs),
    /// Create or update a team
    #[command(subcommand)]
    Team(TeamCommand),
    /// Print a new token for a member
    Token(TokenArgs),
    /// End all of a member's tokens and Kafka credentials
    Revoke(MemberArgs),
    /// Print the address and secret of a webhook that the team file declares
    Webhook(MemberArgs),
    /// Print a one-time link that signs a human in to the dashboard
    Dashboard(DashboardArgs),
    /// Print a one-time link that lets a member join on any host
    Invite(InviteArgs),
    /// Use an invitation: save a private profile, and install the hooks and the MCP server
    Join(JoinArgs),
    /// Undo `join`
    Leave {
        /// Needed if this host has several profiles
        name: Option<Name>,
        #[command(flatten)]
        team: TeamChoice,
    },
    /// Launch an agent as a member that this host has joined as
    Run(RunArgs),
    /// Add an agent below me, and launch it
    Spawn(SpawnArgs),
    /// Remove a spawned agent below me, and end its process
    Retire { name: Name },
    /// What a harness calls between steps, with its JSON on stdin
    Hook(HookArgs),
    /// Serve my tools over MCP on stdio
    Mcp {
        /// Offer no tools under a human's identity
        #[arg(long)]
        agents_only: bool,
    },
    /// Give goals or tasks to a member below me
    Direct {
        name: String,
        #[command(flatten)]
        body: Body,
    },
    /// Give progress, results or a question to my supervisor
    Report {
        #[command(flatten)]
        body: Body,
    },
    /// As a human owner, tell my agent how to work
    Pair {
        name: String,
        #[command(flatten)]
        body: Body,
    },
    /// As an agent, ask or inform my human owners
    Consult {
        /// Only this owner
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        to: Vec<String>,
        #[command(flatten)]
        body: Body,
    },
    /// Ask or inform a member neither above nor below me
    Tell {
        name: String,
        #[command(flatten)]
        body: Body,
    },
    /// Answer a message that I received
    Reply {
        id: Seq,
        #[command(flatten)]
        body: Body,
    },
    /// Post to a shared channel
    Post {
        channel: String,
        /// The event's type
        #[arg(long = "type", value_name = "TYPE")]
        event_type: Option<String>,
        /// A member who gets it even without subscribing
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        to: Vec<String>,
        #[command(flatten)]
        body: Body,
    },
    /// There is none; it only says what to use instead
    #[command(hide = true)]
    Send {
        #[arg(allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
    /// Raise, resolve, escalate, silence or list alerts
    #[command(subcommand)]
    Alert(AlertCommand),
    /// Show my unread mail, most urgent first, and mark it as shown
    Inbox(InboxArgs),
    /// Acknowledge a message or an alert
    Ack { id: Seq },
    /// Show how far a message that I sent has come with each recipient
    Receipts { id: Seq },
    /// Block until my ask is answered, my claim granted or a task finished
    Wait {
        id: Seq,
        #[command(flatten)]
        patience: Patience,
    },
    /// Show who waits for whom
    Waits(Scope),
    /// Lease files or resources
    Claim(ClaimArgs),
    /// Give up claims, saying at which commit
    Release(ReleaseArgs),
    /// Show every claim
    Claims(Scope),
    /// Add, take, finish, accept or list tasks
    #[command(subcommand)]
    Task(TaskCommand),
    /// As a human, approve a gate
    Approve {
        #[command(flatten)]
        gate: Noted,
        /// Refuse it instead
        #[arg(long)]
        deny: bool,
    },
    /// Announce or discover what agents can do
    #[command(subcommand)]
    Capability(CapabilityCommand),
    /// Count an amount towards the team's budgets
    Spend {
        amount: f64,
        /// Such as tokens or usd
        unit: String,
    },
    /// As a human, have an agent's tool calls refused
    Pause(PauseArgs),
    /// Let a paused agent go on
    Resume(PauseArgs),
    /// Publish my status, or with no options show it
    Status(StatusArgs),
    /// Show everyone's status
    Board(Scope),
    /// Show how a member's status has changed
    History(HistoryArgs),
    /// Hear of a member's or a group's status unasked
    Watch(WatchArgs),
    /// Print my role, the roster and my open items, in at most 700 tokens
    Brief,
    /// Feed a transcript of Claude Code, Codex or Gemini CLI through as my activity
    Replay { file: PathBuf },
    /// Store something in the team's memory
    Remember(RememberArgs),
    /// Search the team's memory; with no query, list the newest
    Recall(RecallArgs),
    /// Show the stored answer to a question that means the same
    Reuse(ReuseArgs),
    /// Erase a memory of mine, or of a member in my charge
    Forget { id: UnitId },
    /// Show a memory with its provenance, or say whether it helped
    #[command(subcommand)]
    Memory(MemoryCommand),
    /// Store a text's vectors, and print a reference to recall with
    Encode {
        #[arg(allow_hyphen_values = true, value_parser = input::free_text)]
        text: String,
    },
    /// Store a file, or stdin for -, and print its reference
    Put { file: PathBuf },
    /// Write a stored object to stdout
    Get(GetArgs),
    /// Show the audit trail
    Log(LogArgs),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TeamCommand {
    /// Make the team match a file, retiring members that it no longer lists
    Apply {
        file: PathBuf,
        /// Only say who would be added and retired
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        dir: Dir,
    },
    /// Check a file, and print the topics and ACLs that its team needs
    Plan {
        file: PathBuf,
        /// The first part of every topic's name
        #[arg(long, env = "SIDEBAND_PREFIX", default_value = crate::admin::DEFAULT_PREFIX)]
        prefix: Name,
        /// Also the ACLs of the service users NAME-gateway and so on
        #[arg(long, env = "SIDEBAND_SERVICE_USERS", value_name = "NAME")]
        service_users: Option<Name>,
    },
}
