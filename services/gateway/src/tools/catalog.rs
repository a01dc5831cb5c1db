//! Every tool's name, words and parameters.

use protocol::{Member, MemberKind};
use team::Team;

use super::{
    Definition, Parameters,
    Type::{self, *},
};

const TEXT: (&str, Type) = ("text", Text);
const ASK: (&str, Type) = ("ask?", Flag);

const fn acts(name: &'static str, description: &'static str, parameters: Parameters) -> Definition {
    Definition {
        name,
        description,
        parameters,
        rare: &[],
        advice: "",
        is_listed: true,
        only_reads: false,
        is_for: |_, _| true,
    }
}

const fn reads(name: &'static str, description: &'static str, parameters: Parameters) -> Definition {
    Definition { only_reads: true, ..acts(name, description, parameters) }
}

const fn unlisted(name: &'static str, description: &'static str, parameters: Parameters) -> Definition {
    Definition { is_listed: false, ..acts(name, description, parameters) }
}

const fn sends(name: &'static str, description: &'static str, parameters: Parameters) -> Definition {
    acts(name, description, parameters).also(
        "ack: expect an acknowledgement. seconds: until a reminder. summary: send the text as numbered parts, then this; \
         with part, only that one. if_version: only if the recipient's status has it.",
        &[("ack?", Flag), ("seconds?", Number), ("json?", Object), ("summary?", Text), ("part?", Number), ("if_version?", Number)],
    )
}

impl Definition {
    const fn also(self, advice: &'static str, rare: Parameters) -> Self {
        Self { advice, rare, ..self }
    }

    const fn only_for(self, is_for: fn(&Team, &Member) -> bool) -> Self {
        Self { is_for, ..self }
    }
}

fn any_other(team: &Team, me: &Member, fits: impl Fn(&Member) -> bool) -> bool {
    team.roster().members.iter().any(|other| other.name != me.name && fits(other))
}

fn supervises(team: &Team, me: &Member) -> bool {
    any_other(team, me, |other| team.is_above(me, other))
}

fn is_human(_: &Team, me: &Member) -> bool {
    me.kind == MemberKind::Human
}

pub(super) const TOOLS: &[Definition] = &[
    sends("report", "Give your supervisor a result, blocker or question. ask: expect a reply.", &[TEXT, ASK])
        .only_for(|_, me| me.supervisor.is_some()),
    sends("direct", "Give a goal to a member below you.", &[("to", Text), TEXT, ASK]).only_for(supervises),
    sends("consult", "Ask or answer your human owner.", &[TEXT, ASK]).only_for(|_, me| !me.owners.is_empty()),
    sends("pair", "Tell an agent that you own how to work.", &[("to", Text), TEXT, ASK])
        .only_for(|team, me| is_human(team, me) && any_other(team, me, |other| other.owners.contains(&me.name))),
    sends("tell", "Ask or inform a peer. Never an order.", &[("to", Text), TEXT, ASK])
        .only_for(|team, me| any_other(team, me, |other| !team.is_above(me, other) && !team.is_above(other, me))),
    sends("reply", "Answer a message. Without text, acknowledge it.", &[("id", Number), ("text?", Text)]),
    sends("post", "Post to a shared channel.", &[("channel", Text), TEXT, ("type?", Text), ("to?", Texts), ("payload?", Object), ASK])
        .only_for(|_, me| !me.channels.is_empty()),
    acts("alert", "Raise or resolve an alert.", &[("text?", Text), ("severity?", OneOf(&["info", "warning", "critical"])), ("resolve?", Number)]).also(
        "key: while it is open, the same key is only counted. escalate: an alert's id. ack: expect an acknowledgement within seconds.",
        &[("key?", Text), ("to?", Texts), ("escalate?", Number), ("ack?", Flag), ("seconds?", Number)],
    ),
    acts("claim", "Lease paths or globs before editing; release them after.", &[("paths", Texts), ("reason?", Text), ("release?", Flag)]).also(
        "seconds: for so long, and not while you live. queue: if it is held, join the queue, then `wait`. To release: id, one claim; agent, that of one in your charge.",
        &[("seconds?", Number), ("shared?", Flag), ("queue?", Flag), ("id?", Number), ("agent?", Text), ("clone?", Hidden)],
    ),
    acts(
        "task",
        "Act on a task. gate: ask a human's approval.",
        &[("do", OneOf(&["take", "done", "drop", "accept", "reject", "cancel", "gate", "show"])), ("id?", Number), ("text?", Text), ("json?", Object)],
    )
    .also("confidence: in a result, from 0 to 1.", &[("confidence?", Fraction)]),
    acts(
        "assign",
        "Add a task for a member, a capability or your pool.",
        &[("text?", Text), ("to?", Text), ("capability?", Text), ("json?", Object), ("after?", Numbers)],
    )
    .also(
        "id: change that task instead. gate: a human must approve it first. reuse: take its result from memory if it is there.",
        &[("id?", Number), ("priority?", Number), ("gate?", Flag), ("reuse?", Flag)],
    )
    .only_for(supervises),
    acts("approve", "Approve or deny a gate.", &[("id", Number), ("deny?", Flag), ("text?", Text)]).only_for(is_human),
    acts("pause", "Pause or resume agents; with none named, all.", &[("to?", Texts), ("resume?", Flag), ("text?", Text)]).only_for(is_human),
    acts("inbox", "Read your unread mail.", &[]),
    acts(
        "status",
        "State what your activity does not show. \"\" clears a field.",
        &[("goal?", Text), ("progress?", Text), ("blocker?", Text), ("finding?", Text)],
    ),
    reads(
        "board",
        "Teammates' statuses, an agent's history, or a list.",
        &[("agent?", Text), ("list?", OneOf(&["tasks", "claims", "alerts", "capabilities", "waits"]))],
    )
    .also("capability: its schemas. all: finished tasks and resolved alerts too.", &[("capability?", Text), ("all?", Flag)]),
    acts("watch", "Hear an agent's or group's status unasked.", &[("name", Text), ("tier?", OneOf(&["heartbeat", "milestone", "blocker", "off"]))]),
    acts("remember", "Store a fact, or a question's answer, for the team.", &[TEXT, ("question?", Text)]).also(
        "input: JSON that is part of the question. to: only for these members and groups; [] for yourself. seconds: until it expires. supersedes: the ids that it replaces.",
        &[("tags?", Texts), ("topic?", Text), ("summary?", Text), ("input?", Object), ("payload?", Object), ("based_on?", Texts), ("to?", Texts), ("seconds?", Number), ("supersedes?", Numbers)],
    ),
    reads("recall", "Search the team's memory.", &[("query?", Text)]).also(
        "agent: who wrote it. seconds: at most so old. ref: an encoded text, instead of a query.",
        &[("mode?", OneOf(&["all", "keyword", "meaning", "tag"])), ("tags?", Texts), ("topic?", Text), ("agent?", Text), ("seconds?", Number), ("limit?", Number), ("ref?", Text)],
    ),
    reads("reuse", "The stored answer to the same question.", &[("question", Text)]).also("input: JSON that is part of the question.", &[("input?", Object), ("topic?", Text)]),
    reads("get", "Read an sb: reference or a memory id.", &[("ref", Text), ("offset?", Number)]),
    acts(
        "more",
        "Explain a tool's further options; with arguments, call it. Also: wait, why, receipts, offer, silence, spend, rate, forget, put, encode.",
        &[("tool", Text), ("arguments?", Object)],
    ),
    unlisted("wait", "Block until your ask is answered, your claim granted or a task finished.", &[("id", Number), ("seconds?", Number)]),
    unlisted("why", "The chain of causes behind a message, task or alert.", &[("id", Number)]),
    unlisted("receipts", "Who has read, and who still owes an answer to, your message.", &[("id", Number)]),
    unlisted(
        "offer",
        "Announce a capability, or withdraw it.",
        &[("name", Text), ("text?", Text), ("input_schema?", Object), ("output_schema?", Object), ("cost?", Fraction), ("withdraw?", Flag)],
    ),
    unlisted("silence", "Keep alerts from you and those in your charge. * in key is any text; 0 seconds ends it.", &[("key", Text), ("seconds", Number)]),
    unlisted("spend", "Count an amount towards the team's budgets.", &[("amount", Fraction), ("unit", Text)]),
    unlisted("rate", "Say whether a memory helped or is wrong.", &[("id", Number), ("helpful", Flag)]),
    unlisted("forget", "Erase a memory.", &[("id", Number)]),
    unlisted("put", "Store a text, for a reference that those can read to whom you send it.", &[TEXT]),
    unlisted("encode", "Store a text's vectors, for a reference to recall with.", &[TEXT]),
];
