//! Passing a W3C trace on from record to record. Each service that handles one logs a span of its own.

use std::{ptr, slice};

use protocol::{Service, Trace};
use rdkafka::{
    bindings::{
        rd_kafka_header_get_last, rd_kafka_message_headers, rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR as FOUND,
    },
    message::BorrowedMessage,
};

tokio::task_local! {
    static CURRENT: Option<Trace>;
}

/// Begins a service's span below `parent`.
pub fn step(service: Service, parent: Option<Trace>) -> Option<Trace> {
    let parent = parent?;
    let own = parent.with_span(rand::random_range(1..=u64::MAX));
    let (trace_id, [span_id, parent_span_id]) =
        (format!("{:032x}", own.trace_id), [own, parent].map(|trace| format!("{:016x}", trace.span_id)));
    tracing::info!(step = service.as_str(), trace_id, span_id, parent_span_id, "traced");
    Some(own)
}

/// Every record that `work` writes carries `trace`.
pub fn within<T>(trace: Option<Trace>, work: impl FnOnce() -> T) -> T {
    CURRENT.sync_scope(trace, work)
}

/// Like [`within`], for work that waits.
pub fn during<F: Future>(trace: Option<Trace>, work: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(trace, work)
}

pub(crate) fn current() -> Option<Trace> {
    CURRENT.try_get().ok().flatten()
}

/// `rdkafka`'s own way to the headers panics on a name that is not UTF-8, which any member can write.
#[allow(unsafe_code)]
pub(crate) fn of(message: &BorrowedMessage<'_>) -> Option<Trace> {
    let (mut headers, mut value, mut size) = (ptr::null_mut(), ptr::null(), 0);
    // SAFETY: the headers and the value belong to the message, which outlives their use. Each is used only once found.
    unsafe {
        let is_found = rd_kafka_message_headers(message.ptr(), &mut headers) == FOUND
            && rd_kafka_header_get_last(headers, c"traceparent".as_ptr(), &mut value, &mut size) == FOUND;
        if is_found && !value.is_null() { Trace::parse(slice::from_raw_parts(value.cast(), size)) } else { None }
    }
}
