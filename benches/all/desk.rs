//! One engine that is reached through Rust, HTTP and the command line.

use std::path::Path;

use caseload::server::{Client, Server, ServerConfig};
use caseload::workers::Workers;
use caseload::{Config, Engine};
use tempfile::TempDir;
use tokio::task::JoinHandle;

use crate::Result;
use crate::process::{TOKEN, caseload};
use crate::workload::scratch;

pub struct Desk {
    pub engine: Engine,
    pub client: Client,
    pub url: String,
    folder: TempDir,
    serving: JoinHandle<caseload::Result<()>>,
    _workers: Workers,
}

impl Desk {
    /// Its folder holds the config, for the commands that read it too.
    pub async fn open(config: &str) -> Result<Self> {
        let folder = scratch()?;
        let (config_file, mut listening) = (folder.path().join("caseload.toml"), ServerConfig::default());
        std::fs::write(&config_file, config)?;
        listening.listen = "127.0.0.1:0".to_owned();
        let engine = Engine::builder().data_dir(folder.path().join("data")).open().await?;
        let server = Server::new(engine.clone(), listening).admin_token(TOKEN).bind().await?;
        let url = server.url();
        let workers = Config::from_file(config_file)?.install(&engine, Some(url.clone())).await?;
        let (client, serving) = (Client::new(&url, TOKEN)?, tokio::spawn(server.run(std::future::pending())));
        Ok(Self { engine, client, url, folder, serving, _workers: workers })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs a `caseload` command that has to succeed, and gives what it printed.
    pub async fn command(&self, line: &str) -> Result<Vec<u8>> {
        let mut command = tokio::process::Command::from(caseload(self.folder()));
        let output = command.env("CASELOAD_URL", &self.url).args(line.split(' ')).output().await?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(format!("{line}: {}", String::from_utf8_lossy(&output.stderr)).into()),
        }
    }

    pub async fn close(&self) {
        self.serving.abort();
        self.engine.shutdown().await;
    }
}
