use std::fmt;

/// A place in a distributed trace, as W3C Trace Context has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trace {
    pub trace_id: u128,
    pub span_id: u64,
    flags: u8,
}

impl Trace {
    /// In HTTP and in Kafka.
    pub const HEADER: &str = "traceparent";

    /// Nothing for a header that is not valid, which the standard says to ignore.
    pub fn parse(header: &[u8]) -> Option<Self> {
        let mut parts = str::from_utf8(header).ok()?.trim().split('-');
        let mut number = |digits: usize| {
            let is_hex = |part: &&str| {
                part.len() == digits && part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            };
            u128::from_str_radix(parts.next().filter(is_hex)?, 16).ok()
        };
        let (version, trace_id, span_id, flags) = (number(2)?, number(32)?, number(16)? as u64, number(2)? as u8);
        // Only a later version may have more parts.
        let is_whole = version != 0xff && (version > 0 || parts.next().is_none());
        (is_whole && trace_id != 0 && span_id != 0).then_some(Self { trace_id, span_id, flags })
    }

    pub fn with_span(self, span_id: u64) -> Self {
        Self { span_id, ..self }
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_header_is_passed_on() {
        let valid = "00-0123456789abcdef0123456789abcdef-00000000000000a1-01";
        let parse = |header: &str| Trace::parse(header.as_bytes()).map(|trace| trace.to_string());
        assert_eq!([parse(valid), parse(&format!("07{}-more", &valid[2..]))], [Some(valid.into()), Some(valid.into())]);
        for invalid in
            [format!("{valid}-more"), valid.to_uppercase(), valid.replace("a1", "00"), format!("ff{}", &valid[2..])]
        {
            assert_eq!(parse(&invalid), None, "{invalid}");
        }
    }
}
