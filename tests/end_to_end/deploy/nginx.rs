//! Debian's nginx with the shipped files, and curl as its client.

use std::process::Command;

use gateway_tests::{Finished, Installation, Process, free_port, listening};
use serde_json::Value;

use super::shipped;

/// Curl's source address, which differs from the proxy's.
pub(super) const CLIENT: &str = "127.0.0.7";
const HOST: &str = "mcp.example.com";
/// Runs nginx as one process, so that killing it leaves no worker behind.
const MAIN: &str = "daemon off; master_process off; pid pid; error_log stderr; events {}
    http { access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path other;
    uwsgi_temp_path other; scgi_temp_path other; include conf.d/*.conf; }";

pub(super) struct Nginx {
    process: Process,
    pub(super) port: u16,
}

impl Nginx {
    pub(super) fn before(replicas: &[&str]) -> Self {
        let (port, own) = (free_port(), rcgen::generate_simple_self_signed([HOST.into()]).unwrap());
        let line = shipped("nginx/mcp-gateway/replicas.conf");
        let replicas: String =
            replicas.iter().map(|address| line.replace("127.0.0.1:8812", address)).collect();
        let files = Installation::of("nginx")
            .file("nginx.conf", MAIN)
            .file("conf.d/mcp-gateway.conf", shipped("nginx/conf.d/mcp-gateway.conf"))
            .file(
                "mcp-gateway/site.conf",
                shipped("nginx/mcp-gateway/site.conf").replace("443", &format!("127.0.0.1:{port}")),
            )
            .file("mcp-gateway/replicas.conf", replicas)
            .file("mcp-gateway/certificate.pem", own.cert.pem())
            .file("mcp-gateway/key.pem", own.signing_key.serialize_pem());
        Self::start(files, port)
    }

    /// A proxy with nothing but `proxy_pass`.
    pub(super) fn bare(gateway: &str) -> Self {
        let port = free_port();
        let site = format!(
            "server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://{gateway}; }} }}"
        );
        let files =
            Installation::of("nginx").file("nginx.conf", MAIN).file("conf.d/bare.conf", site);
        Self::start(files, port)
    }

    fn start(files: Installation, port: u16) -> Self {
        let mut command = Command::new("/usr/sbin/nginx");
        command
            .args(["-e", "stderr", "-p"])
            .arg(files.path(""))
            .arg("-c")
            .arg(files.path("nginx.conf"));
        Self { process: listening(files, &mut command, port), port }
    }

    /// Builds a curl command that prints the body, and then the status on its own line.
    pub(super) fn curl(&self, headers: &[&str], request: &Value) -> Command {
        let mut curl = Command::new("curl");
        curl.args([
            "-q",
            "-sS",
            "--no-buffer",
            "--noproxy",
            "*",
            "--max-time",
            "60",
            "--interface",
            CLIENT,
        ]);
        curl.args([
            "--resolve",
            &format!("{HOST}:{}:127.0.0.1", self.port),
            "--write-out",
            "\n%{http_code}",
        ]);
        curl.arg("--cacert").arg(self.process.path("mcp-gateway/certificate.pem"));
        curl.args(headers.iter().flat_map(|header| ["--header", header]));
        curl.args([
            "--json",
            &request.to_string(),
            &format!("https://{HOST}:{}/api/mcp/mcp", self.port),
        ]);
        curl
    }

    /// The status and the body.
    pub(super) fn post(&self, headers: &[&str], request: &Value) -> (u16, String) {
        let finished = Finished::of(&mut self.curl(headers, request));
        assert_eq!(finished.code, Some(0), "{finished:?} {}", self.process.log());
        let (body, status) = finished.stdout.rsplit_once('\n').unwrap();
        (status.parse().unwrap(), body.into())
    }
}
