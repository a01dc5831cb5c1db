//! The tools that a model is given, over MCP or any other way.

mod call;
mod coordinate;

use protocol::{Member, MemberKind, api::Tool};
use serde_json::{Value, json};
use team::Team;

use crate::{auth::Session, error::ApiResult};

/// Every word here is in every model call of every agent, so there are as few as will do.
struct Definition {
    name: &'static str,
    description: &'static str,
    /// A name and a type. A name that ends in `?` is optional.
    parameters: &'static [(&'static str, Type)],
    only_reads: bool,
    is_for: fn(&Team, &Member) -> bool,
}

enum Type {
    Text,
    Texts,
    Number,
    Flag,
    Numbers,
    Object,
    /// Added by `sideband mcp`, and not shown to the model.
    Hidden,
    OneOf(&'static [&'static str]),
}

use Type::*;

const TEXT: (&str, Type) = ("text", Text);
const ASK: (&str, Type) = ("ask?", Flag);

const fn acts(
    name: &'static str,
    description: &'static str,
    parameters: &'static [(&'static str, Type)],
) -> Definition {
    Definition { name, description, parameters, only_reads: false, is_for: |_, _| true }
}

fn any_other(team: &Team, me: &Member, fits: impl Fn(&Member) -> bool) -> bool {
    team.roster().members.iter().any(|other| other.name != me.name && fits(other))
}

const TOOLS: &[Definition] = &[
    Definition {
        is_for: |_, me| me.supervisor.is_some(),
        ..acts("report", "Give your supervisor a result, blocker or question. ask: expect a reply.", &[TEXT, ASK])
    },
    Definition {
        is_for: |team, me| any_other(team, me, |other| team.is_above(me, other)),
        ..acts(
            "direct",
            "Give a goal or task to a member below you.",
            &[("to", Text), TEXT, ASK, ("if_version?", Number)],
        )
    },
    Definition {
        is_for: |_, me| !me.owners.is_empty(),
        ..acts("consult", "Ask or answer your human owner.", &[TEXT, ASK])
    },
    Definition {
        is_for: |team, me| me.kind == MemberKind::Human && any_other(team, me, |other| other.owners.contains(&me.name)),
        ..acts("pair", "Tell an agent that you own how to work.", &[("to", Text), TEXT, ASK])
    },
    Definition {
        is_for: |team, me| any_other(team, me, |other| !team.is_above(me, other) && !team.is_above(other, me)),
        ..acts("tell", "Ask or inform a peer. Never an order.", &[("to", Text), TEXT, ASK])
    },
    acts("reply", "Answer a message. Without text, acknowledge it.", &[("id", Number), ("text?", Text)]),
    Definition {
        is_for: |_, me| !me.channels.is_empty(),
        ..acts(
            "post",
            "Post to a shared channel.",
            &[("channel", Text), TEXT, ("type?", Text), ("to?", Texts), ("payload?", Object), ASK],
        )
    },
    acts(
        "alert",
        "Raise an alert, or resolve or escalate one.",
        &[
            ("text?", Text),
            ("severity?", OneOf(&["info", "warning", "critical"])),
            ("key?", Text),
            ("resolve?", Number),
            ("escalate?", Number),
        ],
    ),
    acts(
        "claim",
        "Lease paths or globs before editing; release them after.",
        &[
            ("paths", Texts),
            ("reason?", Text),
            ("seconds?", Number),
            ("shared?", Flag),
            ("queue?", Flag),
            ("release?", Flag),
            ("clone?", Hidden),
        ],
    ),
    acts(
        "task",
        "Act on a task. gate: ask a human's approval.",
        &[
            ("do", OneOf(&["take", "done", "drop", "accept", "reject", "cancel", "gate"])),
            ("id?", Number),
            ("text?", Text),
            ("json?", Object),
        ],
    ),
    Definition {
        is_for: |team, me| any_other(team, me, |other| team.is_above(me, other)),
        ..acts(
            "assign",
            "Add a task for a member, a capability or your pool; with id, change it.",
            &[
                ("text?", Text),
                ("id?", Number),
                ("to?", Text),
                ("capability?", Text),
                ("json?", Object),
                ("after?", Numbers),
                ("priority?", Number),
            ],
        )
    },
    Definition {
        is_for: |_, me| me.kind == MemberKind::Agent,
        ..acts("offer", "Announce a capability.", &[("name", Text), TEXT])
    },
    Definition {
        is_for: |_, me| me.kind == MemberKind::Human,
        ..acts("approve", "Approve or deny a gate.", &[("id", Number), ("deny?", Flag), ("text?", Text)])
    },
    Definition {
        is_for: |_, me| me.kind == MemberKind::Human,
        ..acts(
            "pause",
            "Pause or resume agents; with none named, all.",
            &[("to?", Texts), ("resume?", Flag), ("text?", Text)],
        )
    },
    acts("inbox", "Read your unread mail.", &[]),
    acts(
        "status",
        "State what your activity does not show. \"\" clears a field.",
        &[("goal?", Text), ("progress?", Text), ("blocker?", Text), ("finding?", Text)],
    ),
    Definition {
        only_reads: true,
        ..acts(
            "board",
            "Teammates' statuses, an agent's history, or a list.",
            &[("agent?", Text), ("list?", OneOf(&["tasks", "claims", "alerts", "capabilities"]))],
        )
    },
    acts(
        "watch",
        "Hear an agent's or group's status unasked.",
        &[("name", Text), ("tier?", OneOf(&["heartbeat", "milestone", "blocker", "off"]))],
    ),
    acts("remember", "Store a fact for the team.", &[TEXT]),
    Definition { only_reads: true, ..acts("recall", "Search the team's memory.", &[("query", Text)]) },
];

impl Definition {
    fn describe(&self) -> Tool {
        let schema = |kind: &Type| match kind {
            Text => json!({ "type": "string" }),
            Texts => json!({ "type": "array", "items": { "type": "string" } }),
            Number => json!({ "type": "integer" }),
            Flag => json!({ "type": "boolean" }),
            Numbers => json!({ "type": "array", "items": { "type": "integer" } }),
            Object | Hidden => json!({ "type": "object" }),
            OneOf(words) => json!({ "type": "string", "enum": words }),
        };
        let properties: Value = self
            .parameters
            .iter()
            .filter(|(_, kind)| !matches!(kind, Hidden))
            .map(|(name, kind)| (name.trim_end_matches('?'), schema(kind)))
            .collect();
        let required: Vec<_> =
            self.parameters.iter().map(|(name, _)| *name).filter(|name| !name.ends_with('?')).collect();
        let required = (!required.is_empty()).then(|| ("required", json!(required)));
        let input_schema = [("type", json!("object")), ("properties", properties)].into_iter().chain(required);
        // Without these, Codex asks its user before each call.
        let harmless = json!({ "destructiveHint": false, "openWorldHint": false });
        Tool {
            name: self.name.into(),
            description: self.description.into(),
            input_schema: input_schema.map(|(key, value)| (key.to_owned(), value)).collect(),
            annotations: if self.only_reads { json!({ "readOnlyHint": true }) } else { harmless },
        }
    }
}

impl Session {
    /// The tools that the member's position allows.
    pub fn tools(&self) -> ApiResult<Vec<Tool>> {
        let team = &self.view.replica().team;
        let me = team.member(&self.member)?;
        let allowed = TOOLS.iter().filter(|tool| (tool.only_reads || !self.read_only) && (tool.is_for)(team, me));
        Ok(allowed.map(Definition::describe).collect())
    }
}
