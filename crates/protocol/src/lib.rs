//! What Sideband's parts say to each other: [`Name`]s, [`Topics`], and the records on those topics.
//!
//! Each [`Record`] is defined by a file in `schemas/`. The same types are the gateway's JSON, together with
//! the few in [`api`] that never reach Kafka. Nothing here does I/O.

mod activity;
mod alert;
pub mod api;
mod claim;
mod command;
mod control;
mod encoded;
mod journal;
mod limits;
mod mail;
mod memory;
mod name;
mod operations;
mod parts;
mod payload;
mod policy;
mod position;
mod record;
mod reference;
mod roster;
mod status;
mod task;
mod tensor;
pub mod text;
mod topics;
mod trace;
mod unit;
mod waiting;

pub use activity::*;
pub use alert::*;
pub use claim::*;
pub use command::*;
pub use control::*;
pub use encoded::*;
pub use journal::*;
pub use limits::Limits;
pub use mail::*;
pub use memory::*;
pub use name::{InvalidName, Name};
pub use operations::*;
pub use parts::in_parts;
pub use payload::Payload;
pub use policy::*;
pub use position::Position;
pub use record::{Record, SCHEMAS};
pub use reference::Reference;
pub use roster::*;
pub use status::*;
pub use task::*;
pub use tensor::{Dtype, Tensor};
pub use topics::{Service, Source, Topics, directory_topic, services_group};
pub use trace::Trace;
pub use unit::*;
pub use waiting::*;

/// A journal entry's sequence number, from 1. A message's id is that of the entry that accepted it.
pub type Seq = i64;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// Declares an enum that is one lowercase word in Avro, in JSON and on the command line.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:tt,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(typed: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(typed));
                found.copied().ok_or_else(|| format!("expected one of {}", [$($word),+].join(", ")))
            }
        }
    };
}
