use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock, Mutex},
};

use bus::Bus;
use client::Client;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

use crate::{Process, Run, binary, bus_settings, properties, sideband};

/// A stack in a folder of its own, stopped and deleted when this is dropped or this process ends in any way.
pub struct Stack {
    /// For the stack's folder and a test's other files.
    pub scratch: PathBuf,
    /// It has a space, a comma and Chinese in its path, as a user's may.
    pub dir: PathBuf,
    janitor: Child,
}

struct Lease(&'static Stack);

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.admin(&["down"]).output());
    }
}

impl Stack {
    /// A stack that is not yet up.
    pub fn prepare() -> Self {
        let scratch = tempfile::Builder::new().prefix("sideband-").tempdir().unwrap().keep();
        let dir = scratch.join("my stack, 团队");
        // It acts when its stdin closes, which also happens if the tests are killed.
        let mut janitor = sideband(Path::new("sh"));
        janitor.args(["-c", r#"read -r _; "$0" down --dir "$1"; rm -rf "$2""#]).args([&binary(), &dir, &scratch]);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Self { scratch, dir, janitor: janitor.spawn().unwrap() }
    }

    pub fn start(options: &[&str]) -> Self {
        let stack = Self::prepare();
        stack.up(options);
        stack
    }

    /// The stack for tests that only need teams of their own. Even an idle team costs time, so a stack takes only so many
    /// tests, and is stopped after the last of them.
    pub fn shared() -> &'static Self {
        const TESTS_EACH: usize = 16;
        static NEWEST: Mutex<Vec<Arc<Lease>>> = Mutex::new(Vec::new());
        thread_local!(static OWN: Arc<Lease> = {
            let mut leases = NEWEST.lock().unwrap();
            leases.pop().unwrap_or_else(|| {
                let lease = Arc::new(Lease(Box::leak(Box::new(Stack::start(&[])))));
                leases.resize(TESTS_EACH - 1, lease.clone());
                lease
            })
        });
        OWN.with(|lease| lease.0)
    }

    pub fn up(&self, options: &[&str]) {
        let mut up = self.admin(&["up", "--detach"]);
        if !self.dir.join("ports.json").exists() {
            up.args(["--port", &Self::unused_port().to_string()]);
        }
        up.args(options).ok();
    }

    /// A port for a gateway, below those that stacks choose for themselves and different on each call.
    pub fn unused_port() -> u16 {
        use std::sync::atomic::{AtomicU16, Ordering};
        static NEXT: LazyLock<AtomicU16> =
            LazyLock::new(|| AtomicU16::new(10_000 + (std::process::id() % 90) as u16 * 100));
        let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
        ports.find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
    }

    /// A command with this stack's `--dir`.
    pub fn admin(&self, arguments: &[&str]) -> Command {
        let mut command = sideband(&binary());
        command.args(arguments).arg("--dir").arg(&self.dir);
        command
    }

    pub fn serve(&self, arguments: &[&str]) -> Process {
        Process::spawn(&mut self.admin(&[&["serve"], arguments].concat()))
    }

    /// One of the settings that the stack runs with.
    pub fn setting(&self, key: &str) -> String {
        let settings: Value = serde_json::from_slice(&fs::read(self.dir.join("services.json")).unwrap()).unwrap();
        settings[key].as_str().unwrap().to_owned()
    }

    pub fn url(&self) -> String {
        self.setting("gateway_url")
    }

    pub fn admin_client(&self) -> Client {
        Client::new(&self.url(), &self.setting("admin_token")).unwrap()
    }

    /// What the services connect with.
    pub fn bus_settings(&self) -> bus::Settings {
        let kafka = properties(&fs::read_to_string(self.setting("kafka_config")).unwrap());
        bus_settings(kafka, self.url() + "/registry", self.setting("registry_login"))
    }

    pub async fn bus(&self) -> Bus {
        Bus::attach(self.bus_settings()).await.unwrap()
    }

    /// The id of `sideband`, `kafka` or `postgres`.
    pub fn pid(&self, process: &str) -> i32 {
        fs::read_to_string(self.dir.join(format!("{process}.pid"))).unwrap().trim().parse().unwrap()
    }

    pub fn signal(&self, process: &str, signal: Signal) {
        kill(Pid::from_raw(self.pid(process)), signal).unwrap();
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.scratch.join(name);
        fs::write(&path, content).unwrap();
        path.into_os_string().into_string().unwrap()
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the stack's log:\n{}", fs::read_to_string(self.dir.join("sideband.log")).unwrap_or_default());
        }
        // Waiting closes its stdin.
        let _ = self.janitor.wait();
    }
}
