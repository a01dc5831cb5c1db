//! Reading claims, tasks, alerts and capabilities, and waiting for one to settle.

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use crate::{Capability, Name, Presence, Seq, text::phrase};

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ListQuery {
    /// For an admin of several teams.
    pub team: Option<Name>,
    /// Also the latest of those that are finished or resolved.
    pub all: Option<bool>,
}

/// One agent's capability.
#[derive(Debug, Serialize, ToSchema)]
pub struct Offer {
    pub agent: Name,
    #[serde(flatten)]
    pub capability: Capability,
    pub presence: Presence,
    /// The tasks that it has now.
    pub load: usize,
}

/// By hand, since `flatten` cannot read a schema as it was written.
impl<'de> Deserialize<'de> for Offer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Offerer {
            agent: Name,
            presence: Presence,
            load: usize,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let Offerer { agent, presence, load } = serde_json::from_str(json.get()).map_err(D::Error::custom)?;
        Ok(Self { agent, presence, load, capability: serde_json::from_str(json.get()).map_err(D::Error::custom)? })
    }
}

impl Offer {
    pub fn line(&self) -> String {
        let Self { agent, capability: Capability { name, description, cost, .. }, presence, load } = self;
        let about = if description.is_empty() { String::new() } else { format!(" {}", phrase(description, 160)) };
        format!("{agent} ({presence}, load {load}) offers {} at cost {cost}{about}\n", phrase(name, 128))
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct WaitQuery {
    /// Seconds to wait, up to 60; if absent, only look.
    pub wait: Option<f64>,
}

impl WaitQuery {
    pub const LONGEST: f64 = 60.0;
}

crate::words! {
    /// How an ask, a queued claim or a task stands for one who waits for it.
    Settlement {
        Open = "open",
        /// Answered by all, granted, or accepted.
        Fulfilled = "fulfilled",
        /// Cancelled or denied, or no longer queued.
        Ended = "ended",
        /// The wait is part of a deadlock, and the waiter has been told to go on.
        Deadlocked = "deadlocked",
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Awaited {
    pub id: Seq,
    pub settlement: Settlement,
    /// The same in words.
    pub text: String,
}

/// The files that a tool is about to edit.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Edits {
    /// Relative to the repository.
    pub files: Vec<String>,
    #[serde(default)]
    pub repository: String,
}

/// A warning that holds only for a clone without this commit.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Behind {
    pub commit: String,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WebhookRequest {
    pub name: Name,
    /// Needed only when there are several teams.
    pub team: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WebhookAccess {
    pub url: String,
    /// The key of its signatures, or its bearer token or password.
    pub secret: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Signalled {
    /// The entry of each alert that the delivery held.
    pub ids: Vec<Seq>,
}
