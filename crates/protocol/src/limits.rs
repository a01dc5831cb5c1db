/// What a deployment refuses. Every service of one deployment needs the same values.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of one record from a member, or of one request to the gateway.
    pub command_bytes: usize,
    /// How deeply a message's JSON payload may nest.
    pub json_depth: usize,
    /// Members in one team.
    pub members: usize,
    /// The size of one stored object.
    pub object_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { command_bytes: 1 << 20, json_depth: 64, members: 1000, object_bytes: 1 << 30 }
    }
}

impl Limits {
    /// What `command_bytes` may be set to: clients count on the first, and one WebSocket frame holds no more.
    pub const COMMAND_BYTES: std::ops::RangeInclusive<usize> = 1 << 20..=8 << 20;

    /// The size of any record that a service writes. It leaves room for what services add to a command:
    /// recipients, senders of shown mail, and vectors.
    pub fn record_bytes(&self) -> usize {
        self.command_bytes + (15 << 20)
    }

    /// Why a command is refused for its size.
    pub fn too_large(&self) -> String {
        format!("the command is larger than max-command-bytes ({})", self.command_bytes)
    }

    pub fn object_too_large(&self) -> String {
        format!("the object is larger than max-object-bytes ({})", self.object_bytes)
    }
}
