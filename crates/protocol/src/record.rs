use serde::{Serialize, de::DeserializeOwned};

use crate::*;

/// A type that is the whole value of a Kafka record.
pub trait Record: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The Avro record's full name, which is also its subject in the registry.
    const NAME: &str;
    /// The text of its file in `schemas/`.
    const SCHEMA: &str;
}

macro_rules! records {
    ($($name:ident),+) => {
        $(impl Record for $name {
            const NAME: &str = concat!("sideband.", stringify!($name));
            const SCHEMA: &str = include_str!(concat!("../../../schemas/", stringify!($name), ".avsc"));
        })+

        /// The name and schema of every [`Record`].
        pub const SCHEMAS: &[(&str, &str)] = &[$(($name::NAME, $name::SCHEMA)),+];

        #[cfg(test)]
        fn check_every_record() {
            $(tests::check::<$name>();)+
        }

        #[cfg(test)]
        fn read_every_frozen_record() {
            $(tests::read_frozen::<$name>();)+
        }
    };
}

records!(
    Command,
    Control,
    JournalRecord,
    Delivery,
    Receipt,
    Activity,
    Status,
    Summary,
    MemoryRequest,
    Capture,
    Encoded,
    MemoryAnswer,
    Listing,
    Beat,
    DeadLetter
);

#[cfg(test)]
mod tests;
