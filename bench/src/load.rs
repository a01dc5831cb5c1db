//! The load and the clock, which are the same for every path.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng, rngs::StdRng};

pub const MEMBERS: usize = 10;
const MESSAGE_BYTES: usize = 512;
pub const WARM_UP: usize = 2000;
/// Messages sent and not yet received, when measuring throughput.
const WINDOW: usize = 20_000;
const PATIENCE: Duration = Duration::from_secs(60);

/// Sends a text from the member whose turn it is to the next, without waiting for it to arrive.
type Sender = Box<dyn FnMut(usize, String) -> Result<()> + Send>;

/// When each message of a run arrived. A message's text starts with its number.
pub struct Arrivals {
    epoch: Instant,
    nanoseconds: Vec<AtomicU64>,
    count: AtomicUsize,
    repeats: AtomicUsize,
}

impl Arrivals {
    /// For a warm-up, and this many more.
    pub fn for_messages(count: usize) -> Arc<Self> {
        let nanoseconds = (0..WARM_UP + count).map(|_| AtomicU64::new(0)).collect();
        Arc::new(Self { epoch: Instant::now(), nanoseconds, count: 0.into(), repeats: 0.into() })
    }

    pub fn record(&self, text: &[u8]) {
        let number = text[..10].iter().fold(0, |number, digit| number * 10 + usize::from(digit - b'0'));
        let first = self.nanoseconds[number].swap(self.epoch.elapsed().as_nanos() as u64, SeqCst) == 0;
        if first { &self.count } else { &self.repeats }.fetch_add(1, SeqCst);
    }

    fn await_count(&self, count: usize) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while self.count.load(SeqCst) < count {
            ensure!(Instant::now() < deadline, "only {} of {count} messages arrived", self.count.load(SeqCst));
            sleep(Duration::from_millis(1));
        }
        ensure!(self.repeats.load(SeqCst) == 0, "a message arrived twice");
        Ok(())
    }
}

pub struct Load {
    send: Sender,
    arrivals: Arc<Arrivals>,
    texts: Vec<String>,
    pub sent: usize,
}

impl Load {
    pub fn new(send: Sender, arrivals: Arc<Arrivals>) -> Self {
        Self { send, arrivals, texts: texts(), sent: 0 }
    }

    /// Lets clients connect, and Java compile the paths that a measurement will take.
    pub fn warm_up(&mut self) -> Result<()> {
        // The last flood is still being written out, which would stall the journal's flushes.
        nix::unistd::sync();
        self.paced(WARM_UP, 1000).map(drop)
    }

    fn send_next(&mut self) -> Result<()> {
        let text = format!("{:010}{}", self.sent, self.texts[self.sent % self.texts.len()]);
        self.sent += 1;
        (self.send)(self.sent, text)
    }

    /// Sends at a fixed rate. Each latency, in milliseconds, runs from the intended time, so that a stall counts.
    pub fn paced(&mut self, count: usize, per_second: u32) -> Result<Vec<f64>> {
        let (first, start) = (self.sent, Instant::now());
        let due = |index: usize| start + Duration::from_secs(index as u64) / per_second;
        for index in 0..count {
            sleep(due(index).saturating_duration_since(Instant::now()));
            self.send_next()?;
        }
        self.arrivals.await_count(self.sent)?;
        let arrived = |index: usize| {
            self.arrivals.epoch + Duration::from_nanos(self.arrivals.nanoseconds[first + index].load(SeqCst))
        };
        Ok((0..count).map(|index| (arrived(index) - due(index)).as_secs_f64() * 1e3).collect())
    }

    /// Sends as fast as messages arrive, and returns once all have.
    pub fn flood(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            self.arrivals.await_count(self.sent.saturating_sub(WINDOW))?;
            self.send_next()?;
        }
        self.arrivals.await_count(self.sent)
    }
}

pub fn percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

/// What follows each message's number.
pub fn texts() -> Vec<String> {
    (0..101).map(|seed| format!(" {}", prose(seed, MESSAGE_BYTES - 11))).collect()
}

/// Words in no order, as a message between engineers might have them.
pub fn prose(seed: usize, bytes: usize) -> String {
    const WORDS: &str = "The order cursor page index on staging will retry when a schema changes, so cache it. Test and \
        review src/orders.rs before we deploy; its token lasts 30 minutes (see #412) but I have not seen that yet";
    let (words, mut random) = (Vec::from_iter(WORDS.split(' ')), StdRng::seed_from_u64(seed as u64));
    let mut text = String::new();
    while text.len() < bytes {
        text.extend([words[random.random_range(0..words.len())], " "]);
    }
    text.truncate(bytes);
    text
}
