//! Runs the binary.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tempfile::TempDir;

use super::*;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_toxiagent");

/// A server in a folder of its own. Most tests have one proxy, named `p`.
pub(crate) struct Toxiagent {
    pub(crate) child: Child,
    pub(crate) dir: TempDir,
    pub(crate) admin: String,
    /// Where clients connect in place of a proxy's own address, by the proxy's name.
    pub(crate) fronts: HashMap<String, String>,
}

/// The binary, with none of the caller's proxies, tokens or log levels.
pub(crate) fn command(dir: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().current_dir(dir).args(arguments);
    command
}

/// The exit code, and all that was printed.
pub(crate) async fn run(command: Command) -> (i32, String) {
    let output = soon(
        tokio::process::Command::from(command)
            .kill_on_drop(true)
            .output(),
    )
    .await
    .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

pub(crate) fn folder_with(config: impl AsRef<[u8]>) -> TempDir {
    let dir = TempDir::new().unwrap();
    std::fs::write(dir.path().join("proxies.yaml"), config).unwrap();
    dir
}

impl Toxiagent {
    pub(crate) async fn to(upstream: &str) -> Self {
        Self::start(&format!("proxies: [{{name: p, upstream: '{upstream}'}}]")).await
    }

    pub(crate) async fn start(config: &str) -> Self {
        Self::start_in(folder_with(config), |_| {}).await
    }

    pub(crate) async fn start_in(dir: TempDir, adjust: impl FnOnce(&mut Command)) -> Self {
        let mut command = command(
            dir.path(),
            &["serve", "--admin", "127.0.0.1:0", "--workers", "2"],
        );
        adjust(&mut command);
        Self::spawn(dir, command).await
    }

    pub(crate) async fn spawn(dir: TempDir, mut command: Command) -> Self {
        let log = File::options()
            .create(true)
            .append(true)
            .open(dir.path().join("log"))
            .unwrap();
        let child = command
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let mut server = Self {
            child,
            dir,
            admin: String::new(),
            fronts: HashMap::new(),
        };
        let address =
            regex::Regex::new(r#"(?:admin API: http://|"admin":")([\d.]+:\d+)["\n]"#).unwrap();
        eventually("the start", async || {
            assert!(
                server.child.try_wait().unwrap().is_none(),
                "{}",
                server.log()
            );
            address.is_match(&server.log())
        })
        .await;
        server.admin = address.captures(&server.log()).unwrap()[1].to_owned();
        server
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Standard output and standard error.
    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }

    pub(crate) async fn logs(&self, text: &str) {
        eventually(text, async || self.log().contains(text)).await;
    }

    /// `route` is a method and a path.
    pub(crate) async fn api(&self, route: &str, body: Value) -> Reply {
        call(
            &self.admin,
            route,
            &[],
            if body.is_null() {
                String::new()
            } else {
                body.to_string()
            },
        )
        .await
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.api(&format!("GET {path}"), Value::Null)
            .await
            .expect(200)
            .json()
    }

    pub(crate) async fn cli(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = command(self.dir.path(), arguments);
        command.env("TOXIAGENT_ADMIN", &self.admin);
        run(command).await
    }

    pub(crate) async fn address_of(&self, proxy: &str) -> String {
        match self.fronts.get(proxy) {
            Some(front) => front.clone(),
            None => fields(&self.get(&format!("/proxies/{proxy}")).await, "listen"),
        }
    }

    pub(crate) async fn address(&self) -> String {
        self.address_of("p").await
    }

    pub(crate) async fn add(&self, toxic: Value) {
        self.api("POST /proxies/p/toxics", toxic).await.expect(200);
    }

    pub(crate) async fn remove(&self, toxic: &str) {
        self.api(&format!("DELETE /proxies/p/toxics/{toxic}"), Value::Null)
            .await
            .expect(204);
    }

    /// Makes this the only toxic.
    pub(crate) async fn only(&self, toxic: Value) {
        self.api("POST /reset", Value::Null).await.expect(204);
        self.add(toxic).await;
    }

    pub(crate) async fn wait_for_hit(&self, toxic: &str) {
        eventually("a hit", async || {
            self.get(&format!("/proxies/p/toxics/{toxic}")).await["stats"]["injected"] != 0
        })
        .await;
    }

    pub(crate) async fn send(&self, route: &str, body: impl Into<bytes::Bytes>) -> Reply {
        call(&self.address().await, route, &[], body).await
    }

    pub(crate) async fn chat(&self, streaming: bool) -> Reply {
        self.send(CHAT, chat("What is 12 times 4?", streaming))
            .await
    }

    /// Takes the one exchange since the last call out of the journal.
    pub(crate) async fn exchange(&self) -> Value {
        eventually("an exchange", async || {
            self.get("/journal").await != json!([])
        })
        .await;
        let journal = self.get("/journal").await;
        self.api("DELETE /journal", Value::Null).await.expect(204);
        assert_eq!(journal.as_array().unwrap().len(), 1, "{journal}");
        journal[0].clone()
    }

    pub(crate) async fn metrics(&self) -> String {
        self.api("GET /metrics", Value::Null)
            .await
            .expect(200)
            .text()
    }

    /// The sum of the series that have this name, and these labels among others.
    pub(crate) async fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let wanted = |line: &&str| {
            line.split(['{', ' ']).next() == Some(name)
                && labels.iter().all(|label| line.contains(label))
        };
        self.metrics()
            .await
            .lines()
            .filter(wanted)
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// `field` is `VmRSS` for now, or `VmHWM` for the peak.
    #[cfg(target_os = "linux")]
    pub(crate) fn mebibytes(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        let kibibytes: u64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
        kibibytes / 1024
    }

    pub(crate) fn terminate(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -TERM {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub(crate) async fn exit_code(&mut self) -> Option<i32> {
        eventually("the exit", async || {
            self.child.try_wait().unwrap().is_some()
        })
        .await;
        self.child.wait().unwrap().code()
    }
}

impl Drop for Toxiagent {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        assert!(
            std::thread::panicking() || !self.log().contains("panicked"),
            "{}",
            self.log()
        );
    }
}
