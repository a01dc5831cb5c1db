//! The `sideband` binary: the command line for members and admins, and every service.

mod admin;
mod args;
mod checkout;
mod claims;
mod connect;
mod controls;
mod doctor;
mod harness;
mod hook;
mod input;
mod install;
mod join;
mod log;
mod mail;
mod memory;
mod objects;
mod output;
mod profile;
mod run;
#[cfg(feature = "server")]
mod server;
mod spawn;
mod status;
mod tasks;
mod tools;
mod wait;
mod watch;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use tokio::runtime::Builder;

use crate::{
    args::{Cli, Command, TeamCommand},
    output::Output,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Cli { json, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        // To a harness, the usual status of 2 says to block the agent.
        Err(error) if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|verb| verb == "hook") => {
            eprint!("{error}");
            return ExitCode::FAILURE;
        }
        Err(error) => error.exit(),
    };
    let out = Output { json };
    // A short command should not pay for starting threads.
    #[cfg(feature = "server")]
    let serves = matches!(command, Command::Server(_));
    #[cfg(not(feature = "server"))]
    let serves = false;
    let uses_kafka = serves || matches!(command, Command::Doctor(_));
    let mut runtime = if serves { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let outcome = runtime.enable_all().build().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(command, out));
        runtime.shutdown_background();
        outcome
    });
    let code = outcome.map_or_else(|error| out.fail(&error), |()| ExitCode::SUCCESS);
    if uses_kafka {
        exit_at_once(code);
    }
    code
}

/// Kafka's clients close on threads of their own, and crash if the C libraries' exit handlers run beside them.
#[allow(unsafe_code)]
fn exit_at_once(code: ExitCode) -> ! {
    drop(std::io::Write::flush(&mut std::io::stdout()));
    // SAFETY: it only ends the process.
    unsafe { nix::libc::_exit((code != ExitCode::SUCCESS).into()) }
}

async fn run(command: Command, out: Output) -> Result<()> {
    use protocol::{Draft, TaskStep, Verb};
    let draft = |verb| Draft::new(verb, "");
    match command {
        #[cfg(feature = "server")]
        Command::Server(command) => command.run(out).await,
        Command::Init { file } => admin::init(&file, out),

        Command::Doctor(args) => doctor::run(args, out).await,
        Command::Team(TeamCommand::Apply { file, dry_run, dir }) => admin::apply(&file, dry_run, &dir, out).await,
        Command::Team(TeamCommand::Plan { file, prefix, service_users }) => {
            admin::plan(&file, &prefix, service_users.as_ref(), out)
        }
        Command::Token(args) => admin::token(args, out).await,
        Command::Revoke(who) => admin::revoke(who, out).await,
        Command::Dashboard(args) => admin::dashboard(args, out).await,
        Command::Invite(args) => join::invite(args, out).await,
        Command::Join(args) => join::join(args, out).await,
        Command::Leave { name, team } => join::leave(name, team, out).await,
        Command::Run(args) => run::run(args).await,
        Command::Spawn(args) => spawn::spawn(args, out).await,
        Command::Retire { name } => spawn::retire(name, out).await,
        Command::Hook(args) => hook::run(args).await,
        Command::Mcp { agents_only } => tools::serve(agents_only).await,
        Command::Direct { name, body } => mail::send(draft(Verb::Direct).to(name), body, out).await,
        Command::Report { body } => mail::send(draft(Verb::Report), body, out).await,
        Command::Pair { name, body } => mail::send(draft(Verb::Pair).to(name), body, out).await,
        Command::Consult { to, body } => mail::send(Draft { to, ..draft(Verb::Consult) }, body, out).await,
        Command::Tell { name, body } => mail::send(draft(Verb::Tell).to(name), body, out).await,
        Command::Reply { id, body } => mail::send(Draft::reply(id, ""), body, out).await,
        Command::Post { channel, event_type, to, body } => {
            mail::send(Draft { event_type, to, ..Draft::post(channel, "") }, body, out).await
        }
        Command::Send { .. } => {
            bail!("the verb picks the channel: use direct, report, tell, pair, consult, post or reply")
        }
        Command::Alert(command) => controls::alert(command, out).await,
        Command::Webhook(args) => admin::webhook(args, out).await,
        Command::Wait { id, patience } => wait::wait(id, patience, out).await,
        Command::Waits(scope) => wait::list(scope, out).await,
        Command::Claim(args) => claims::claim(args, out).await,
        Command::Release(args) => claims::release(args, out).await,
        Command::Claims(scope) => claims::list(scope, out).await,
        Command::Task(command) => tasks::run(command, out).await,
        Command::Approve { gate, deny } => {
            tasks::apply(gate.change(if deny { TaskStep::Deny } else { TaskStep::Approve })?, out).await
        }
        Command::Capability(command) => controls::capability(command, out).await,
        Command::Spend { amount, unit } => controls::spend(amount, unit, out).await,
        Command::Pause(args) => controls::pause(args, true, out).await,
        Command::Resume(args) => controls::pause(args, false, out).await,
        Command::Inbox(args) => mail::inbox(args, out).await,
        Command::Ack { id } => mail::acknowledge(id, out).await,
        Command::Receipts { id } => mail::receipts(id, out).await,
        Command::Status(args) => status::publish(args, out).await,
        Command::Board(scope) => status::board(scope, out).await,
        Command::History(args) => status::history(args, out).await,
        Command::Watch(args) => watch::run(args, out).await,
        Command::Brief => status::brief(out).await,
        Command::Replay { file } => status::replay(&file, out).await,
        Command::Remember(args) => memory::remember(args, out).await,
        Command::Recall(args) => memory::recall(args, out).await,
        Command::Reuse(args) => memory::reuse(args, out).await,
        Command::Forget { id } => memory::forget(id, out).await,
        Command::Memory(command) => memory::tend(command, out).await,
        Command::Encode { text } => memory::encode(&text, out).await,
        Command::Put { file } => objects::put(&file, out).await,
        Command::Get(args) => objects::get(args).await,
        Command::Log(args) => log::run(args, out).await,
    }
}
